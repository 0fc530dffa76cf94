"""One large body at a time, beside plain nginx."""

import os
import uuid

from rig import peers
from rig.load import wait_for_rest
from rig.node import Node
from rig.process import MIB, require, run
from rig.rounds import compare, interleave, row
from rig.stage import require_disk
from rig.upstream import BulkUpstream

# By default nginx reads an answer 4 KiB at a time, and puts on disk what the client cannot take.
STREAMING = "proxy_buffering off; proxy_buffer_size 256k; proxy_buffers 4 256k;"


def _curl(system, expected_status, *arguments):
    """Returns the bytes that came back, and the seconds that it all took."""
    report = "%{http_code} %{size_download} %{time_total}"
    command = ["curl", "--disable", "--silent", "--show-error", "--output", os.devnull]
    status, size, seconds = run(*command, "-w", report, *arguments, f"{system.url}/blob").split()
    require(int(status) == expected_status, f"the status was {status}, not {expected_status}")
    wait_for_rest(system)
    return int(size), float(seconds)


class Download:
    def __init__(self, system, upstream):
        self.system, self.upstream = system, upstream

    def warm_up(self):
        self.measure(None)

    def measure(self, _seconds):
        size, seconds = _curl(self.system, 200)
        require(size == self.upstream.size, f"{size} of {self.upstream.size} bytes came")
        return {"rate": size / MIB / seconds}


class Upload:
    def __init__(self, system, upstream, file):
        self.system, self.upstream, self.file = system, upstream, file

    def warm_up(self):
        self.measure(None)

    def measure(self, _seconds):
        self.key = uuid.uuid4()
        return {"rate": self.upstream.size / MIB / self.send(arrivals=[self.upstream.size])}

    def send(self, arrivals):
        self.upstream.uploads.clear()
        key = f"Idempotency-Key: {self.key}"
        _, seconds = _curl(self.system, 201, "--upload-file", self.file, "--header", key)
        arrived = self.upstream.uploads
        require(arrived == arrivals, f"the upstream got bodies of {arrived} bytes, not {arrivals}")
        return seconds


def _prepare(stage):
    mib = stage.options.mib
    require_disk(stage.root, 3 * mib * MIB)
    upstream = BulkUpstream(stage, mib * MIB)
    systems = {"picket": Node(stage, upstream), "nginx": peers.plain_nginx(stage, upstream)}
    return upstream, systems, f"{mib // 1024} GiB" if mib % 1024 == 0 else f"{mib} MiB"


def download(stage):
    """a large download"""
    upstream, systems, size = _prepare(stage)
    systems["nginx, tuned to stream"] = peers.plain_nginx(stage, upstream, tuning=STREAMING)
    samples = interleave(stage, {name: Download(s, upstream) for name, s in systems.items()})
    label = f"Download of {size}"
    return [
        compare(samples, label, "picket", "nginx", unit="MiB/s", target=0.8),
        compare(samples, label, "picket", "nginx, tuned to stream", unit="MiB/s"),
    ]


def upload(stage):
    """a large upload with a key; nginx also puts it on disk first, but does not hash it"""
    upstream, systems, size = _prepare(stage)
    file, block = stage.root / "upload", upstream.block.read_bytes()
    with file.open("wb") as out:
        out.writelines(block for _ in range(stage.options.mib))
        out.flush()
        os.fsync(out.fileno())
    uploads = {name: Upload(system, upstream, file) for name, system in systems.items()}
    samples = interleave(stage, uploads)
    uploads["picket"].send(arrivals=[])
    return [
        compare(samples, f"Keyed upload of {size}", "picket", "nginx", unit="MiB/s"),
        row(f"Peak memory, keyed upload of {size}", "MiB", [systems["picket"].process.peak_mib()]),
    ]

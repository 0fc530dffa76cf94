"""The folder and the processes of one scenario, all of which are gone when it ends."""

import contextlib
import dataclasses
import itertools
import pathlib
import shutil
import signal
import tempfile

from rig.process import Process, require, run

INTERRUPTS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


@dataclasses.dataclass
class System:
    """Something to measure: its address, and every process whose CPU time counts against it."""

    url: str
    processes: list
    launcher: tuple = ()  # a command under which wrk must run to reach it

    @property
    def port(self):
        return int(self.url.rpartition(":")[2])

    def cpu_seconds(self):
        return sum(process.cpu_seconds() for process in self.processes)


def require_disk(folder, size):
    """A sync costs nothing in memory, so a folder there would make durable writes look fast."""
    kind = run("stat", "--file-system", "--format=%T", folder).strip()
    require(kind not in ("tmpfs", "ramfs"), f"{folder} is in memory, not on a disk")
    free = shutil.disk_usage(folder).free
    require(free >= size, f"{folder} has {free / 1e9:.1f} GB free, and {size / 1e9:.1f} are needed")


class Stage(contextlib.ExitStack):
    def __init__(self, options):
        super().__init__()
        require_disk(options.data, 2e9)
        self.options = options
        self.root = pathlib.Path(tempfile.mkdtemp(prefix="picket-bench-", dir=options.data))
        self.callback(shutil.rmtree, self.root)
        self._numbers = itertools.count(1)

    def __exit__(self, *exception):
        # Ctrl-C waits until everything has been stopped.
        signal.pthread_sigmask(signal.SIG_BLOCK, INTERRUPTS)
        try:
            return super().__exit__(*exception)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, INTERRUPTS)

    def crowd(self, size):
        """How many of something a scenario has: `size`, or a tenth of it under --quick."""
        return size // 10 if self.options.quick else size

    def folder(self, name):
        folder = self.root / f"{name}-{next(self._numbers)}"
        folder.mkdir()
        return folder

    def start(self, command, folder, env, is_ready, **options):
        process = Process(command, folder, env, **options)
        self.callback(process.stop)
        process.wait_until(is_ready)
        return process

    def certificate(self):
        """The files of a self-signed certificate for 127.0.0.1, and of its key."""
        folder = self.folder("tls")
        cert, key = folder / "cert.pem", folder / "key.pem"
        kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        names = ["-subj", "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.1"]
        run("openssl", "req", "-x509", *kind, *names, "-keyout", key, "-out", cert)
        return cert, key

"""What it costs or gains to change one of picket's settings."""

import time

from rig import peers
from rig.load import Load, wait_for_rest
from rig.node import Node
from rig.postgres import Postgres
from rig.process import require
from rig.rounds import compare, interleave, row
from rig.upstream import Upstream
from scenarios.traffic import PEER

KEEP_SECONDS = 1


def postgres(stage):
    """writes with the ledger in PostgreSQL"""
    upstream = Upstream(stage)
    server = Postgres(stage)
    node = Node(stage, upstream, ledger=server.url())
    node.processes.append(server.process)
    loads = {"picket": Load(node, upstream), PEER: Load(peers.lua_redis(stage, upstream), upstream)}
    samples = interleave(stage, loads)
    return [
        compare(samples, "Writes, PostgreSQL ledger", "picket", PEER, target=1.2),
        compare(samples, "CPU per write, PostgreSQL included", "picket", PEER, "cpu", "µs"),
    ]


class ExpiringLoad(Load):
    """Writes for as long as a key is kept before it measures, so keys expire from the start."""

    def measure(self, seconds):
        self.run(KEEP_SECONDS)
        # Only long enough for the requests that wrk left behind to reach the upstream.
        arrived = None
        while arrived != (arrived := self.upstream.count()):
            time.sleep(0.1)
        figures = super().measure(seconds)
        time.sleep(KEEP_SECONDS)
        wait_for_rest(self.system)
        return figures


def expiry(stage):
    """writes while as many keys expire"""
    upstream, keep = Upstream(stage), f"{KEEP_SECONDS}s"
    node = Node(stage, upstream, defaults={"keep_key": keep, "keep_response": keep})
    loads = {
        "picket": ExpiringLoad(node, upstream),
        "no expiry": Load(Node(stage, upstream), upstream),
    }
    samples = interleave(stage, loads)
    # A ledger that grows as if nothing expired shows that expiry did not keep up.
    ours, theirs = ([load.system.ledger_bytes() / load.start] for load in loads.values())
    return [
        compare(samples, "Writes while keys expire", "picket", "no expiry"),
        compare(samples, "Write p99 while keys expire", "picket", "no expiry", "p99", "ms"),
        row("Ledger size per write while keys expire", "bytes", ours, "no expiry", theirs),
    ]


def _writes_and_passes(stage, upstream, systems, **more_passes):
    written = {name: Load(system, upstream) for name, system in systems.items()}
    passed = {name: Load(s, upstream, "pass") for name, s in {**systems, **more_passes}.items()}
    return interleave(stage, written), interleave(stage, passed)


def access_log(stage):
    """writes and pass-through with the access log in a file"""
    upstream = Upstream(stage)
    node = Node(stage, upstream, access_log="access.log")
    systems = {"picket": node, "no log": Node(stage, upstream)}
    written, passed = _writes_and_passes(stage, upstream, systems)
    node.process.stop()
    with (node.folder / "access.log").open("rb") as log:
        lines = sum(1 for _ in log)
    answered = sum(written["picket"]["count"] + passed["picket"]["count"])
    require(lines >= answered, f"the access log has {lines} lines for {answered} requests")
    return [
        compare(written, "Writes, access log on", "picket", "no log"),
        compare(passed, "Pass-through, access log on", "picket", "no log"),
    ]


def tls(stage):
    """writes over TLS 1.3, on connections that stay open"""
    upstream, certificate = Upstream(stage), stage.certificate()
    systems = {
        "picket": Node(stage, upstream, certificate),
        f"{PEER}, TLS": peers.lua_redis(stage, upstream, certificate),
        "no TLS": Node(stage, upstream),
    }
    samples = interleave(stage, {name: Load(system, upstream) for name, system in systems.items()})
    return [compare(samples, "Writes over TLS", "picket", other) for other in list(systems)[1:]]


def threads(stage):
    """writes and pass-through with threads = 2"""
    upstream, nginx = Upstream(stage), "nginx, 2 workers"
    systems = {"picket": Node(stage, upstream, threads=2), "default threads": Node(stage, upstream)}
    more = {nginx: peers.plain_nginx(stage, upstream, workers=2)}
    written, passed = _writes_and_passes(stage, upstream, systems, **more)
    return [
        compare(written, "Writes, threads = 2", "picket", "default threads"),
        compare(passed, "Pass-through, threads = 2", "picket", "default threads"),
        compare(passed, "Pass-through, threads = 2", "picket", nginx),
    ]

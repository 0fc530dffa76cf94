"""What one verdict on 100,000 unknown operations costs a client that only writes."""

import concurrent.futures
import contextlib
import time

from rig.board import Api
from rig.load import Load, wait_for_rest
from rig.process import require
from rig.rounds import compare, interleave, row
from scenarios.neighbours import Bystander, OneNode, TwoNodes


def _resolve(node, size):
    """Returns when it has ended, and how many operations it resolved a second."""
    began = time.monotonic()
    with Api(node) as api:
        api.timeout = 1800
        counts = api.call("/v1/operations/resolve", status=502, outcome="applied", note="bench")
    require(counts == {"matched": size, "resolved": size}, f"of {size} operations: {counts}")
    return time.monotonic(), size / (time.monotonic() - began)


def _beside_verdict(site):
    size = site.stage.crowd(100_000)

    @contextlib.contextmanager
    def verdict():
        figures = {}
        with concurrent.futures.ThreadPoolExecutor(1) as thread:
            call = thread.submit(_resolve, site.node, size)
            yield figures
            measured_at = time.monotonic()
            ended_at, figures["resolved"] = call.result()
        require(ended_at > measured_at, "the verdict ended before the writes; use fewer --seconds")

    class Beside(Bystander):
        def measure(self, seconds):
            Load(site.node, site.upstream, "lost", fence="lost/", fences=size).send(size)
            wait_for_rest(site.everything)
            return super().measure(seconds)

    loads = {
        "beside": Beside(site, verdict),
        "alone": Bystander(site, lambda: contextlib.nullcontext({})),
    }
    samples = interleave(site.stage, loads)
    require(not any(samples["beside"]["refused"]), "writes were refused")
    label = f"verdict on {size:,} operations, {site.store}"
    return [
        compare(samples, f"Writes beside a {label}", "beside", "alone", target=0.5),
        row(f"A {label}", "operations/s", samples["beside"]["resolved"]),
        row(f"Peak memory in a {label}", "MiB", [site.node.process.peak_mib()], target=256),
    ]


def on_sqlite(stage):
    """writes beside one verdict on 100,000 unknown operations"""
    return _beside_verdict(OneNode(stage))


def at_another_node(stage):
    """`bulk-verdict` at another node, with PostgreSQL 1 ms away"""
    return _beside_verdict(TwoNodes(stage))

"""What `picket run --proxy` costs its command."""

import json
import statistics
import time

from rig.client import fetch
from rig.load import CONNECTIONS, Load
from rig.node import Node
from rig.process import require, run
from rig.rounds import compare, interleave, row
from rig.stage import System
from rig.upstream import Upstream

ORIGIN = "https://shop.test:8443"
STARTS = 10


def _node_with_origin(stage, upstream):
    return Node(stage, upstream, origin=[{"url": ORIGIN, "upstream": upstream.url}])


def _run(node, *options):
    claim = ("--api", node.api().url, "--task", "forwarded", "--release", "--wait", "30s")
    return (node.binary, "run", *claim, *options, "--")


def writes(stage):
    """writes through the forwarder of picket run, beside writes that are sent to the node"""
    upstream = Upstream(stage)
    node = _node_with_origin(stage, upstream)
    request = json.dumps({"task": "direct", "owner": "bench", "ttl_ms": 3_600_000})
    status, claim = fetch(node.api_port, "/v1/claims", request)
    require(status == 201, f"the claim was answered {status}")
    claimed = {"fence": "direct", "token": json.loads(claim)["token"]}
    # wrk knows no proxies, so only --isolate leads it to the forwarder.
    launcher = _run(node, "--proxy", node.url, "--isolate")
    systems = {
        "sent to the node": node,
        "the forwarder": System(node.url, node.processes, launcher),
        "the forwarder, with TLS": System(ORIGIN, node.processes, launcher),
    }
    base, *forwarded = systems
    one, many = (
        interleave(
            stage,
            {name: Load(s, upstream, connections=count, **claimed) for name, s in systems.items()},
        )
        for count in (1, CONNECTIONS)
    )
    return [
        *(compare(one, f"Write p50 through {n}", n, base, "p50", "ms", 1.5) for n in forwarded),
        *(compare(many, f"Writes through {n}", n, base) for n in forwarded),
    ]


class Starts:
    """The time from starting `run` until its command runs, the claim included."""

    def __init__(self, command):
        self.command = command

    def once(self):
        began = time.time_ns()
        return (int(run(*self.command, "date", "+%s%N")) - began) / 1e6

    warm_up = once

    def measure(self, _):
        return {"ms": statistics.median(self.once() for _ in range(STARTS))}


def start(stage):
    """how soon picket run --isolate starts its command"""
    node = _node_with_origin(stage, Upstream(stage))
    isolated = Starts(_run(node, "--proxy", node.url, "--isolate"))
    samples = interleave(stage, {"isolated": isolated, "no forwarder": Starts(_run(node))})
    label = "Start of a command under run --isolate"
    return [
        row(label, "ms", samples["isolated"]["ms"], target=100),
        compare(samples, label, "isolated", "no forwarder", "ms", "ms"),
    ]

"""Taking and giving up locks, beside etcd. Both are called with JSON over HTTP/1.1.

etcd's own clients use gRPC, which spares it the translation that it does here.
"""

import json

from rig import load, peers
from rig.client import fetch
from rig.node import Node
from rig.process import require
from rig.rounds import compare, interleave
from rig.upstream import Upstream


class Cycles:
    """lua/cycles.lua explains the options."""

    def __init__(self, system, **options):
        self.system, self.options = system, options

    def warm_up(self):
        self.measure(1)

    def measure(self, seconds):
        before = self.system.cpu_seconds()
        series = load.new_series()
        report = load.wrk(self.system, "cycles.lua", seconds, series=series, **self.options)
        return load.figures(report, load.wait_for_rest(self.system) - before)


def claims(stage):
    """claim-and-complete cycles, beside etcd's lease and lock"""
    etcd, lease = peers.etcd(stage), 1
    status, body = fetch(etcd.port, "/v3/lease/grant", json.dumps({"ID": lease, "TTL": 86400}))
    require(status == 200, f"etcd granted no lease: {body}")
    cycles = {
        "picket": Cycles(Node(stage, Upstream(stage)).api(), kind="picket"),
        "etcd: lease, lock, revoke": Cycles(etcd, kind="etcd"),
        "etcd: lock, unlock": Cycles(etcd, kind="etcd-session", lease=lease),
    }
    samples = interleave(stage, cycles)
    return [compare(samples, "Claim and complete", "picket", other) for other in list(cycles)[1:]]

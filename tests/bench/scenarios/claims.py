"""Taking and giving up locks.

etcd is called like picket, with JSON over HTTP/1.1. Its own clients use gRPC, which spares it the
translation that it does here.
"""

import json
import time

from rig import load, peers
from rig.board import Api, Line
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


class Handovers:
    """A task goes round a line of waiters. Each releases it at once, and joins the line again."""

    def __init__(self, stage, upstream, waiters):
        self.node = Node(stage, upstream)
        self.holder = stage.enter_context(Api(self.node))
        self.token = self.holder.claim(task="turn")["token"]
        self.line = stage.enter_context(Line(self.node, waiters, task="turn"))

    def warm_up(self):
        self.measure(0.2)

    def measure(self, seconds):
        before, end, count = self.node.cpu_seconds(), time.monotonic() + seconds, 0
        while time.monotonic() < end:
            self._hand_over()
            count += 1
        cpu_seconds = self.node.cpu_seconds() - before
        self.line.require_waiting()
        return {"count": count, "cpu": cpu_seconds / count * 1e6}

    def _hand_over(self):
        self.holder.call("/v1/claims/release", task="turn", token=self.token)
        winner, claim = self.line.next_grant()
        require(claim["token"] > self.token, f"token {claim['token']} followed {self.token}")
        self.line.join(self.holder)
        self.holder, self.token = winner, claim["token"]


def handover(stage):
    """CPU for passing a task on, with 2,000 waiters for it and with 100"""
    upstream, sizes = Upstream(stage), (stage.crowd(2000), stage.crowd(100))
    lines = {f"{size:,} waiters": Handovers(stage, upstream, size) for size in sizes}
    many, few = lines
    samples = interleave(stage, lines)
    return [compare(samples, f"CPU per handover, {many}", many, few, "cpu", "µs", target=2)]

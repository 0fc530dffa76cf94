"""What a step costs a write."""

import dataclasses
import itertools

from rig.board import Api
from rig.load import CONNECTIONS, Load
from rig.node import Node
from rig.rounds import compare, interleave
from rig.upstream import Upstream

ROUTES = [
    {"path": "/stepped", "step": "pay"},
    {"path": "/recorded", "read": True, "record": True},
]
_tasks = itertools.count()


@dataclasses.dataclass
class UnderClaims:
    """Each round has a task of its own, as wrk leaves writes unheard when its time is up."""

    load: Load
    earlier: int = 0

    def under_new_claim(self):
        with Api(self.load.system) as api:
            claim = api.claim(task=f"task/{next(_tasks)}")
        return dataclasses.replace(self.load, fence=claim["task"], token=claim["token"])

    def warm_up(self):
        self.under_new_claim().warm_up()

    def measure(self, seconds):
        load = self.under_new_claim()
        for path in ("/recorded", "/stepped") if self.earlier else ():
            dataclasses.replace(load, path=path, connections=CONNECTIONS).send(self.earlier)
        return load.measure(seconds)


def writes(stage):
    """writes of a step, in a new task and in one with a long past, beside keyed writes"""
    upstream = Upstream(stage)
    node = Node(stage, upstream, route=ROUTES)
    long_past = "a step, after 10,000 writes and 10,000 reads"

    def measure(connections):
        keyed = Load(node, upstream, connections=connections, distinct=1)
        stepped = dataclasses.replace(keyed, path="/stepped")
        contestants = {
            "a keyed write": UnderClaims(keyed),
            "a step": UnderClaims(stepped),
            long_past: UnderClaims(stepped, 10_000),
        }
        return interleave(stage, contestants)

    one, many = measure(1), measure(CONNECTIONS)
    return [
        compare(samples, f"{label}: {name}", name, "a keyed write", figure, unit, 1.5)
        for name in ("a step", long_past)
        for samples, label, figure, unit in (
            (one, "Write p50, one connection", "p50", "ms"),
            (many, f"CPU per write, {CONNECTIONS} connections", "cpu", "µs"),
        )
    ]

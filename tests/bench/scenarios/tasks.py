"""What the number of tasks costs a claim and a summary."""

import time

from rig.board import LONG_MS, Api, add_tasks, side_by_side
from rig.client import fetch
from rig.load import wait_for_rest
from rig.node import Node
from rig.postgres import Postgres
from rig.process import require
from rig.rounds import compare, interleave
from rig.upstream import Upstream

MOST_BLOCKED = 2000  # each takes nine calls


def _block(node, count):
    """Each claim's write is lost, until the pool has only blocked tasks."""

    def get_stuck(_):
        with Api(node) as api:
            for _ in range(3):
                claim = api.claim(pool="p", wait_ms=10_000)
                fence = {"Fencing-Name": claim["task"], "Fencing-Token": claim["token"]}
                fetch(node.port, "/lost", "{}", fence)
                api.call("/v1/claims/release", task=claim["task"], token=claim["token"])

    with Api(node) as api:
        add_tasks(api, "blocked/", count)
    side_by_side(get_stuck, range(count), threads=16)


class Board:
    """A tenth of its tasks are ready. The rest would come first, but are blocked or delayed."""

    def __init__(self, node, size):
        self.node, self.size = node, size
        self.blocked = min(size // 10, MOST_BLOCKED)
        _block(node, self.blocked)
        with Api(node) as api:
            add_tasks(
                api, "delayed/", size - self.blocked - size // 10, delay_ms=LONG_MS, priority=1
            )
            add_tasks(api, "ready/", size // 10)
        wait_for_rest(node)

    def warm_up(self):
        self.measure(0.2)

    def measure(self, seconds):
        with Api(self.node) as api:
            actions = {"claim": self._claim, "summary": self._summarize}
            return {name: self._time(each, api, seconds / 2) for name, each in actions.items()}

    @staticmethod
    def _time(action, api, seconds):
        began, count = time.monotonic(), 0
        while time.monotonic() < began + seconds:
            action(api)
            count += 1
        return (time.monotonic() - began) / count * 1e6

    @staticmethod
    def _claim(api):
        claim = api.claim(pool="p")
        require(claim["task"].startswith("ready/"), f"the pool gave {claim['task']}")
        api.call("/v1/claims/release", task=claim["task"], token=claim["token"])

    def _summarize(self, api):
        summary = api.call("/v1/tasks/summary?pool=p")
        is_right = (summary["open"], summary["blocked"]) == (self.size, self.blocked)
        require(is_right, f"{self.size} tasks are summarized as {summary}")


def _scale(stage, store, start_node):
    sizes = stage.crowd(stage.crowd(1_000_000)), 1000
    boards = {f"{size:,} tasks": Board(start_node(), size) for size in sizes}
    many, few = boards
    samples = interleave(stage, boards)
    return [
        compare(samples, f"{label}, {many}, {store}", many, few, figure, "µs", target=2)
        for label, figure in (("A pool's claim and release", "claim"), ("A summary", "summary"))
    ]


def scale(stage):
    """a pool's claim and its summary, with a million open tasks and with a thousand"""
    upstream = Upstream(stage)
    return _scale(stage, "SQLite", lambda: Node(stage, upstream, defaults={"settle": "0s"}))


def scale_on_postgres(stage):
    """`tasks` on PostgreSQL"""
    upstream = Upstream(stage)

    def start_node():
        return Node(stage, upstream, ledger=Postgres(stage).url(), defaults={"settle": "0s"})

    return _scale(stage, "PostgreSQL", start_node)

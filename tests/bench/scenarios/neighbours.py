"""What other clients' waiting, claiming, listing or backing up costs a client that only writes.

On SQLite all use one node. On PostgreSQL, a round trip of 1 ms away, the writer has another node.
"""

import concurrent.futures
import contextlib
import itertools
import subprocess
import threading

from rig.board import PAYLOAD_BYTES, Api, Line, add_large_tasks, add_tasks, side_by_side
from rig.client import fetch
from rig.distant import DistantPostgres
from rig.load import Load, wait_for_rest
from rig.node import Node
from rig.process import MIB, require
from rig.rounds import compare, interleave, row
from rig.stage import System
from rig.upstream import Upstream

# With the default, unknown writes would stop holding their tasks back during a long run.
SETTINGS = {"defaults": {"settle": "24h"}}
CLAIMANTS = 4
UNKNOWN_WRITES = 1000


class OneNode:
    """`writer` is the writer's node, and `node` is its neighbours'."""

    store = "SQLite"

    def __init__(self, stage):
        self.stage, self.upstream = stage, Upstream(stage)
        self.everything = self.writer = self.node = Node(stage, self.upstream, **SETTINGS)

    def far_away(self):
        return contextlib.nullcontext({})


class TwoNodes:
    store = "PostgreSQL"

    def __init__(self, stage):
        self.stage, self.upstream = stage, Upstream(stage)
        self.server = DistantPostgres(stage, milliseconds=1)
        self.writer = self.server.node(self.upstream, "postgres", **SETTINGS)
        self.node = self.server.node(self.upstream, "postgres", **SETTINGS)
        self.everything = System(
            None, [self.writer.process, self.node.process, self.server.process]
        )

    def far_away(self):
        return self.server.far_away()


class Bystander(Load):
    """Writes within `neighbours()`, a context that gives figures. Refused writes do not count."""

    def __init__(self, site, neighbours):
        super().__init__(site.writer, site.upstream)
        self.site, self.neighbours = site, neighbours

    def measure(self, seconds):
        arrivals = self.upstream.count()
        with self.neighbours() as theirs, self.site.far_away() as relayed:
            report = self.run(seconds, may_fail=True)
        wait_for_rest(self.site.everything)
        written, refused = max(report["count"] - report["failed"], 0), report["failed"]
        self._require_arrivals(arrivals, written, unanswered=self.connections + refused)
        rate = written / report["microseconds"] * 1e6
        return {"rate": rate, "refused": refused, **theirs, **relayed}


def _beside(site, what, neighbours):
    wait_for_rest(site.everything)
    alone = Bystander(site, lambda: contextlib.nullcontext({}))
    samples = interleave(site.stage, {"beside": Bystander(site, neighbours), "alone": alone})
    require(all(samples["alone"]["rate"]), "nothing was written, even alone")
    require(not any(samples["alone"]["refused"]), "writes were refused, even alone")
    label, refused = f"beside {what}, {site.store}", samples["beside"]["refused"]
    rows = [
        compare(samples, f"Writes {label}", "beside", "alone", target=0.5),
        row(f"Peak memory {label}", "MiB", [site.node.process.peak_mib()], target=256),
    ]
    return rows + ([row(f"Refused {label}", "writes", refused)] if any(refused) else [])


@contextlib.contextmanager
def _again_and_again(node, action, clients=1):
    """Each client repeats `action(api)` with no pause, and ends the one that it has begun."""
    is_over, figures = threading.Event(), {}

    def repeat():
        with Api(node) as api:
            for count in itertools.count(1):
                action(api)
                if is_over.is_set():
                    return count

    with concurrent.futures.ThreadPoolExecutor(clients) as threads:
        counts = [threads.submit(repeat) for _ in range(clients)]
        try:
            yield figures
        finally:
            is_over.set()
    figures["calls"] = sum(count.result() for count in counts)


def _waiters(site):
    size, rounds = site.stage.crowd(5000), itertools.count()

    @contextlib.contextmanager
    def wait():
        pool = f"idle-{next(rounds)}"
        with Line(site.node, size, pool=pool) as line, Api(site.writer) as api:
            yield {}
            line.require_waiting()
            api.call("/v1/tasks", 201, task=pool, pool=pool)
            require(line.next_grant()[1]["task"] == pool, "a waiter got the wrong task")

    return _beside(site, f"{size:,} idle waiters", wait)


def _draining(site, tasks):
    size = site.stage.crowd(tasks)

    def strand(number):
        task = f"draining/{number}"
        with Api(site.node) as api:
            api.call("/v1/tasks", 201, task=task, pool="draining")
            token = api.claim(task=task)["token"]
            fence = {"Fencing-Name": task, "Fencing-Token": token}
            status, _ = fetch(site.node.port, "/lost", "{}", fence)
            card = api.call("/v1/claims/release", task=task, token=token)
        is_draining = status == 502 and card["state"] == "open" and card["unresolved"]
        require(is_draining, f"after a write that got {status}, this does not drain: {card}")

    def claim(api):
        api.claim(expected=204, pool="draining")

    side_by_side(strand, range(size), threads=16)
    what = f"claims on {size:,} draining tasks"
    return _beside(site, what, lambda: _again_and_again(site.node, claim, CLAIMANTS))


def _lists(site, tasks):
    size = site.stage.crowd(tasks)
    with Api(site.node) as api:
        for task in (f"heavy/{number}" for number in range(size)):
            token = api.claim(task=task)["token"]
            Load(site.node, site.upstream, "lost", fence=task, token=token).send(UNKNOWN_WRITES)

    def list_all(api):
        found = [len(task["unresolved"]) for task in api.tasks()]
        require(found == [UNKNOWN_WRITES] * size, f"the tasks' unknown writes number {found}")

    return _beside(site, "heavy lists", lambda: _again_and_again(site.node, list_all))


def _bulk_tasks(site):
    size = site.stage.crowd(100_000)
    with Api(site.node) as api:
        add_tasks(api, "bulk/", size)

    def cancel_and_reopen(api):
        done = api.call("/v1/tasks/cancel", prefix="bulk/", note="bench")
        done |= api.call("/v1/tasks/reopen", prefix="bulk/", state="cancelled", note="bench")
        require(done == {"cancelled": size, "reopened": size}, f"of {size} tasks: {done}")

    what = f"cancelling and reopening {size:,} tasks"
    return _beside(site, what, lambda: _again_and_again(site.node, cancel_and_reopen))


def _backups(site, magic, open_backup):
    """`open_backup(api)` is a context that gives a stream, which must start with `magic`."""
    size = site.stage.crowd(100)
    add_large_tasks(site.node, size)

    def back_up(api):
        with open_backup(api) as stream:
            require((start := stream.read(len(magic))) == magic, f"a backup starts with {start}")
            length = sum(map(len, iter(lambda: stream.read(MIB), b"")))
        require(length > size * PAYLOAD_BYTES, f"a backup has only {length} bytes")

    return _beside(site, "backups", lambda: _again_and_again(site.node, back_up))


def waiters(stage):
    """writes beside 5,000 claimants that wait on an empty pool"""
    return _waiters(OneNode(stage))


def draining(stage):
    """writes beside four claimants that poll a pool whose 4,000 tasks all drain"""
    return _draining(OneNode(stage), tasks=4000)


def lists(stage):
    """writes beside a client that lists 100 tasks with 1,000 unknown writes each"""
    return _lists(OneNode(stage), tasks=100)


def backup(stage):
    """writes beside one backup of the ledger after another"""

    def download(api):
        api.begin("/v1/backup")
        return api.getresponse()

    return _backups(OneNode(stage), b"SQLite format 3", download)


def bulk_tasks(stage):
    """writes beside calls that cancel and reopen 100,000 tasks"""
    return _bulk_tasks(OneNode(stage))


def bulk_tasks_at_another_node(stage):
    """`bulk-tasks` at another node, with PostgreSQL 1 ms away"""
    return _bulk_tasks(TwoNodes(stage))


def waiters_at_another_node(stage):
    """`waiters` at another node, with PostgreSQL 1 ms away"""
    return _waiters(TwoNodes(stage))


def draining_at_another_node(stage):
    """`draining` at another node, with 1,000 tasks and PostgreSQL 1 ms away"""
    return _draining(TwoNodes(stage), tasks=1000)


def lists_at_another_node(stage):
    """`lists` at another node, with 20 tasks and PostgreSQL 1 ms away"""
    return _lists(TwoNodes(stage), tasks=20)


def dump(stage):
    """writes beside one pg_dump after another, with PostgreSQL 1 ms away"""
    site = TwoNodes(stage)
    command, env = site.server.client("pg_dump")

    @contextlib.contextmanager
    def pg_dump(_api):
        arguments = [*command, "--format=custom", "--compress=0"]
        with subprocess.Popen(arguments, env=env, stdout=subprocess.PIPE) as process:
            yield process.stdout
        require(process.returncode == 0, "pg_dump failed")

    return _backups(site, b"PGDMP", pg_dump)

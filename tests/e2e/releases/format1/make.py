#!/usr/bin/python3
"""Has picket 0.1.0 write this folder's ledgers, and records what it showed of them.

    mkdir /tmp/release && git archive e8f5832 | tar -x -C /tmp/release
    /tmp/release/deploy/install-deps.sh build test
    cmake -S /tmp/release -B /tmp/release/build && cmake --build /tmp/release/build --parallel
    tests/e2e/releases/format1/make.py /tmp/release/build/picket

    killed.db.gz, killed.db-wal.gz   a SQLite ledger, as SIGKILL left it
    backup.db.gz                     `picket backup` of it, a moment before
    sqlite.json.gz                   the claims, the first answers and the API's lists of both
    dump.sql.gz, postgres.json.gz    the same story on PostgreSQL

Run it only to add a case, and never with a later binary: these files stand for users' ledgers.
"""

import contextlib
import gzip
import json
import os
import pathlib
import re
import shutil
import signal
import sqlite3
import sys
import tempfile

HERE = pathlib.Path(__file__).resolve().parent
if len(sys.argv) != 2:
    sys.exit(__doc__)
os.environ["PICKET_BINARY"] = sys.argv[1]
sys.path.insert(0, str(HERE.parents[1]))

from harness import Node, eventually, run_picket  # noqa: E402
from harness.board import Board, ok  # noqa: E402
from harness.postgres import Postgres  # noqa: E402
from releases.format1 import writes  # noqa: E402
from releases.format1.writes import AWKWARD, CUT, HOLD, MADE, REFUSE, WRITES, exact  # noqa: E402

MONTH = 30 * 86_400_000
EVENTS = set(
    "claim takeover release complete lease_expired task_failed reopen raise reset refusal unknown"
    " resolution possible_duplicate restore".split()
)
NOT_REPLAYED = {"connection", "content-length", "date", "set-cookie", "transfer-encoding"}


class Story:
    """Puts every kind of record into a node's ledger, and notes in `record` what the node said."""

    def __init__(self, node, upstream):
        self.node, self.upstream = node, upstream
        self.operator, self.worker = Board(node, writes.OPERATOR), Board(node, writes.WORKER)
        self.claims, self.answers = {}, {}
        self.record = {"claims": self.claims, "answers": self.answers}
        self.pages = dict.fromkeys(["/changed/1", "/changed/found"], AWKWARD)  # what probes find
        self.step = None
        self.held = {}
        upstream.handler = self.handle

    def handle(self, call):
        if call.request.method == "GET":
            page = self.pages.get(call.request.target)
            call.release(200 if page else 404, page or "", writes.JSON)
        elif self.step == CUT:
            call.cut()
        elif self.step == HOLD:
            self.held[call.request["Idempotency-Key"]] = call
        else:
            call.finish(self.step)

    def note(self, name, answer):
        names = {name.lower() for name, _ in answer.headers} - NOT_REPLAYED
        self.answers[name] = {
            "operation": answer["Picket-Operation"],
            "status": answer.status,
            "headers": {name: answer.values(name) for name in sorted(names)},
            "body": answer.body.decode("latin-1"),
        }

    def send(self, name):
        for self.step in WRITES[name].steps:
            if self.step == REFUSE:
                self.upstream.refuse()
            answer = WRITES[name].send(self.node, self.claims)
            assert answer.error in (None, "outcome_unknown", "upstream_unreachable"), answer.body
            if self.step == REFUSE:
                self.upstream.listen()
        self.note(name, answer)

    def hold(self, name):
        self.step = HOLD
        pending = WRITES[name].begin(self.node, self.claims)
        eventually(lambda: name in self.held, f"{name} at the upstream")
        return pending

    def post(self, board, path, member, **fields):
        """With AWKWARD as `member`, in its own spelling."""
        body = json.dumps(fields)[:-1].encode() + b', "%s": %s}' % (member.encode(), AWKWARD)
        assert self.node.api.post(path, body, board.headers).status < 300

    def claim(self, name, task=None, **fields):
        claim = self.worker.claim(task or name, **{"ttl_ms": MONTH, "wait_ms": 5000, **fields})
        self.claims[name] = {"task": claim["task"], "token": claim["token"]}
        return self.claims[name]

    def operation(self, name):
        path = f"/v1/operations/{self.answers[name]['operation']}"
        return exact(self.operator.get(path).body)

    def items(self, what):
        page = exact(self.operator.get(f"/v1/{what}", limit=1000).body)
        assert page["next"] is None
        return page["items"]

    def before_a_restore(self):
        self.send("before-restore")
        self.claim("revoked")

    def tasks(self):
        worker, operator = self.worker, self.operator
        for task in "open", "claimed", "completed":
            self.post(operator, "/v1/tasks", "payload", task=task, pool=task)
        for task in "second", "first":
            operator.add(task, pool="line")
        self.claim("claimed", key="live-receipt")
        ok(worker.use(self.claim("released", key="ended-receipt"), "release", error="no\tluck"))
        worker.expire(self.claim("expired"))

        self.claim("overtaken", "taken-over")
        self.send("old-holder")
        worker.expire(self.claims["overtaken"])
        ok(worker.use(self.claim("taken-over", owner="bob"), "release"))
        assert worker.write(self.claims["overtaken"]).error == "stale_token"

        claim = self.claim("completed")
        self.send("step")
        self.post(worker, "/v1/claims/complete", "result", **claim)

        for task in "failed", "reopened":
            operator.add(task, payload="é", max_claims=1)
            ok(worker.use(self.claim(task), "release", error="broken"))
        ok(operator.post("/v1/tasks/reopen", task="reopened", note="mended"))

    def fences(self):
        for fence, lowered in ("raised", None), ("reset", 40), ("forgotten", 0):
            ok(self.operator.post("/v1/fences/raise", fence=fence, token=900))
            if lowered is not None:
                ok(self.operator.post("/v1/fences/reset", fence=fence, token=lowered, note="typo"))

    def operations(self):
        for write in writes.AT_ONCE:
            self.send(write.name)
        response = {"status": 201, "headers": {"X-Found": "by hand"}, "body": "or_8 é"}
        for name, verdict in {
            "applied": {"outcome": "applied"},
            "applied-with-response": {"outcome": "applied", "response": response},
            "not-applied": {"outcome": "not_applied"},
        }.items():
            path = f"/v1/operations/{self.answers[name]['operation']}/resolve"
            ok(self.operator.post(path, note='the "log" says\tso', **verdict))
        for target in "/exists/found", "/match/found", "/changed/found":
            self.pages[target] = writes.ORDER

        def are_resolved():
            ok(self.operator.post("/v1/reconcile"))
            return all(self.operation(write.name)["resolution"] for write in writes.RESOLVED)

        eventually(are_resolved)
        for write in writes.RESOLVED:
            if write.retry == "replayed":
                self.note(write.name, write.send(self.node, self.claims))
        eventually(lambda: self.operation("expired-response")["response"] is None)

    def late_answer(self, meanwhile):
        pending = self.hold("late")
        meanwhile()
        self.held["late"].finish(MADE)
        self.note("late", pending.response())

    def up_to_the_kill(self, events):
        """Leaves two writes in flight. Lists would empty the journal, so the last ones follow."""
        self.tasks()
        self.fences()
        self.operations()
        claim = self.claim("draining")
        self.pending = [self.hold("in-flight-task")]
        ok(self.worker.use(claim, "release"))
        changed = self.hold("journal-changed")
        eventually(lambda: {event["kind"] for event in self.items("events")} == events)
        self.record["tasks"] = self.items("tasks")
        ids = [operation["id"] for operation in self.items("operations")]
        cards = {id: exact(self.operator.get(f"/v1/operations/{id}").body) for id in ids}

        self.held["journal-changed"].finish(MADE)
        self.note("journal-changed", changed.response())
        self.send("journal-completed")
        self.pending.append(self.hold("journal-in-flight"))
        last = int(self.answers["journal-completed"]["operation"].removeprefix("op_"))
        self.answers["journal-in-flight"] = {"operation": f"op_{last + 1}"}
        for name in "journal-changed", "journal-completed", "journal-in-flight":
            cards[self.answers[name]["operation"]] = self.operation(name)
        (card,) = (card for card in cards.values() if card["key"] == "in-flight-task")
        self.answers["in-flight-task"] = {"operation": card["id"]}
        self.record["operations"] = list(cards.values())
        self.record |= {what: self.items(what) for what in ("fences", "events", "findings")}
        assert self.answers.keys() == WRITES.keys()


@contextlib.contextmanager
def story_in(folder, **flags):
    with writes.original_upstream() as upstream:
        node = Node(writes.SETTINGS, folder=folder, upstream=upstream.url, **flags)
        try:
            yield Story(node.start(), upstream)
        finally:
            if node.process:
                node.kill()


def must(done):
    assert done.returncode == 0, done.stderr


def is_caught_in_the_act(folder):
    """Whether the last writes are only in the journal, and the journal only in the log."""

    def look(*names):
        with tempfile.TemporaryDirectory() as copy:
            for name in names:
                shutil.copy(folder / name, copy)
            with contextlib.closing(sqlite3.connect(f"{copy}/picket.db")) as database:
                query = "SELECT key, state FROM operations WHERE key LIKE 'journal-%'"
                (size,) = database.execute("SELECT journal_bytes FROM ledger").fetchone()
                rows = database.execute("SELECT bytes FROM journal ORDER BY id")
                journal = b"".join(row for (row,) in rows)[:size]
                return database.execute(query).fetchall(), journal

    filed, journal = look("picket.db", "picket.db-wal")
    return (
        filed == [("journal-changed", "in_flight")]
        and b"journal-in-flight" in journal
        and b"journal-completed" not in look("picket.db")[1]
    )


def on_sqlite(folder):
    secret = {"PICKET_SECRET": writes.OPERATOR}
    with story_in(folder) as story:
        node = story.node
        story.before_a_restore()
        must(node.run("backup", "early.db", env=secret))
        must(node.stop().run("restore", "early.db", "--ledger", "picket.db"))
        node.start()
        story.late_answer(lambda: None)  # one node alone is never taken for dead
        story.up_to_the_kill(EVENTS)
        must(node.run("backup", "backup.db", env=secret))
    return is_caught_in_the_act(folder) and {
        "killed.db": (folder / "picket.db").read_bytes(),
        "killed.db-wal": (folder / "picket.db-wal").read_bytes(),
        "backup.db": (folder / "backup.db").read_bytes(),
        "sqlite.json": json.dumps(story.record, indent=1).encode(),
    }


def on_postgres(folder):
    with Postgres() as server:
        early, database = server.create_database(), server.create_database()
        with story_in(folder, ledger=early.url) as story:
            node = story.node
            story.before_a_restore()
            node.stop().flags["ledger"] = database.url
            database.sql(early.dump())
            node.start()

            def be_taken_for_dead():
                flags = {"upstream": story.upstream.url, "ledger": database.url}
                other = Node(writes.SETTINGS, folder=folder / "other", **flags).start()
                with contextlib.closing(other):
                    node.signal(signal.SIGSTOP)
                    board = Board(other, writes.OPERATOR)
                    eventually(lambda: board.list("operations", key="late", state="unknown"))
                node.signal(signal.SIGCONT)

            story.late_answer(be_taken_for_dead)
            story.up_to_the_kill(EVENTS | {"late_answer"})
        dump = database.dump("--no-owner", "--no-acl")
    # Comments name the server's build, and the other lines are not known to every version.
    dump = re.sub(r"(?m)^(--|\\(un)?restrict |SET transaction_timeout).*\n?", "", dump)
    return {
        "dump.sql": dump.encode() + b"\n",
        "postgres.json": json.dumps(story.record, indent=1).encode(),
    }


def main():
    assert run_picket("--version").stdout == "picket 0.1.0\n"
    with tempfile.TemporaryDirectory() as name:
        scratch = pathlib.Path(name)
        # The node's upkeep may empty the journal just before the kill.
        files = next(filter(None, (on_sqlite(scratch / str(n)) for n in range(10))), None)
        assert files, "no kill left both the journal and the log unapplied"
        files |= on_postgres(scratch / "postgres")
    for name, data in files.items():
        assert os.fsencode(scratch) not in data
        (HERE / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main()

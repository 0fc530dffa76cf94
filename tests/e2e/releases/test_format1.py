"""Ledgers that picket 0.1.0 wrote keep their promises. format1/make.py says how they were made.

These stand for users' ledgers. If a test here fails, mend picket, and leave the files as they are.
"""

import gzip
import pathlib

import pytest
from harness import eventually, run_picket
from harness.board import Board, ok
from releases.format1 import writes
from releases.format1.writes import WRITES, exact

FOLDER = pathlib.Path(__file__).with_name("format1")

on_every_ledger = pytest.mark.parametrize("source", ["killed", "backup", "dump", "migrated"])


def read(name):
    return gzip.decompress((FOLDER / f"{name}.gz").read_bytes())


def with_retry(*retries):
    return [write for write in WRITES.values() if write.retry in retries]


KEPT = with_retry("replayed", "response_gone", "outcome_unknown")


class Ledger:
    """A node on a released ledger. `record` has what the release said when it wrote that."""

    def __init__(self, node, record):
        self.node, self.record = node, record
        self.claims, self.answers = record["claims"], record["answers"]
        self.operator, self.worker = Board(node, writes.OPERATOR), Board(node, writes.WORKER)

    def send(self, write):
        return write.send(self.node, self.claims)

    def id_of(self, write):
        return self.answers[write.name]["operation"]

    def show(self, path, **query):
        answer = self.operator.get(f"/v1/{path}", **query)
        assert answer.status == 200, answer.body
        return exact(answer.body)

    def items(self, what, **query):
        page = self.show(what, limit=1000, **query)
        assert page["next"] is None
        return page["items"]

    def resolve(self, name, outcome):
        path = f"/v1/operations/{self.id_of(WRITES[name])}/resolve"
        ok(self.operator.post(path, outcome=outcome, note="looked"))

    def wait_for_recovery(self):
        """On PostgreSQL, a node gives the others some seconds to show that they live."""
        eventually(lambda: not self.items("operations", state="in_flight"), "no write in flight")


@pytest.fixture
def open_ledger(request, serve, source):
    def open_it(**flags):
        node = serve(writes.SETTINGS, start=False, **flags)

        def unpack(name, place):
            (node.folder / place).write_bytes(read(name))

        def run(*arguments):
            done = run_picket(*arguments, cwd=node.folder)
            assert done.returncode == 0, done.stderr

        if source in ("killed", "migrated"):
            unpack("killed.db", "picket.db")
            unpack("killed.db-wal", "picket.db-wal")
        if source in ("dump", "migrated"):
            database = request.getfixturevalue("database")
            request.addfinalizer(node.close)  # before its database goes
            node.flags["ledger"] = database.url
        if source == "backup":
            unpack("backup.db", "backup.db")
            run("restore", "backup.db", "--ledger", "picket.db")
        elif source == "dump":
            database.sql(read("dump.sql").decode())
        elif source == "migrated":
            run("migrate", "--from", "picket.db", "--to", database.url)
        record = exact(read("postgres.json" if source == "dump" else "sqlite.json"))
        ledger = Ledger(node.start(), record)
        # A restored ledger pauses writes, and a replay waits for the end of that.
        assert ledger.send(WRITES["no-credential"]).is_replay
        return ledger

    return open_it


@pytest.fixture
def ledger(open_ledger):
    return open_ledger()


def cut_to(recorded, shown):
    """`shown`, without the members that a later release has added."""
    if isinstance(recorded, dict) and isinstance(shown, dict):
        return {
            name: value if name in ("payload", "result") else cut_to(recorded[name], value)
            for name, value in shown.items()
            if name in recorded
        }
    if isinstance(recorded, list) and isinstance(shown, list) and len(recorded) == len(shown):
        return [cut_to(*pair) for pair in zip(recorded, shown)]
    return shown


def assert_shows(shown, recorded):
    assert cut_to(recorded, shown) == recorded


def without(record, *members):
    return {name: value for name, value in record.items() if name not in members}


def lasting_task(task):
    """A lease that was live may have ended since."""
    passing = ["state", "owner", "error"] if task["state"] == "claimed" else []
    return without(task, "held_for_ms", "expires_in_ms", *passing)


def lasting_operation(operation):
    """What was in flight has become unknown, and what is unknown may have been probed again."""
    operation = operation.copy()
    if operation["state"] == "in_flight":
        (attempt,) = operation["attempts"]
        attempt = without(attempt, "ended_at", "cause") | {"state": "unknown"}
        operation |= {"state": "unknown", "attempts": [attempt]}
    if operation["state"] == "unknown" and operation["probe"]:
        operation["probe"] = {n: operation["probe"][n] for n in ("get", "applied_if", "before")}
    return operation


@on_every_ledger
def test_each_completed_key_gets_its_first_answer(ledger, upstream):
    for write in with_retry("replayed"):
        first, replay = ledger.answers[write.name], ledger.send(write)
        assert (replay.error, replay.is_replay) == (None, True), write.name
        assert {
            "operation": replay["Picket-Operation"],
            "status": replay.status,
            "headers": {name: replay.values(name) for name in first["headers"]},
        } == without(first, "body"), write.name
        if write.target == "/mcp":  # its message is written anew, around the retry's id
            assert exact(replay.body.split(b"data:")[-1]) == exact(writes.TOOL_RESULT)
        else:
            assert replay.body.decode("latin-1") == first["body"], write.name
    assert ledger.send(WRITES["gzip-response"].but(headers=writes.JSON)).body == writes.ORDER
    for write in with_retry("response_gone"):
        refusal = ledger.send(write)
        assert refusal.error == "response_gone", write.name
        assert refusal.json["original_status"] == ledger.answers[write.name]["status"]
    assert upstream.requests == []


@on_every_ledger
def test_a_key_is_held_to_the_request_and_the_credential_that_it_was_stored_under(ledger, upstream):
    for write in KEPT:
        assert ledger.send(write.with_another_body()).error == "key_reused", write.name
        stranger = ledger.send(write.with_another_credential())
        expected = None if write.target == "/shared" else "key_other_credential"
        assert stranger.error == expected, write.name
        if write.respelled:
            replay = ledger.send(write.but(**write.respelled))
            assert replay.is_replay, write.name
            assert replay["Picket-Operation"] == ledger.id_of(write)
    assert upstream.requests == []


@on_every_ledger
def test_an_unknown_write_holds_its_key_and_its_fences_until_it_is_resolved(ledger, upstream):
    def try_to_raise(fence):
        return ledger.operator.post("/v1/fences/raise", fence=fence, token=99).error

    ledger.wait_for_recovery()
    for write in with_retry("outcome_unknown"):
        refusal = ledger.send(write)
        assert refusal.error == "outcome_unknown", write.name
        assert refusal["Picket-Operation"] == ledger.id_of(write)
    assert upstream.requests == []

    for fence in "settled", "applied", "journal/changed", "journal/completed":
        assert try_to_raise(fence) is None, fence
    for name, fences in {
        "move": ["/dav/from", "/dav/to"],
        "keyless-cut": ["keyless-cut"],
        "journal-in-flight": ["journal/in-flight"],
    }.items():
        assert {try_to_raise(fence) for fence in fences} == {"fence_draining"}, name
        ledger.resolve(name, "applied")
        assert {try_to_raise(fence) for fence in fences} == {None}, name
    assert ledger.worker.try_claim("draining").error == "fence_draining"
    ledger.resolve("in-flight-task", "not_applied")
    assert ledger.worker.claim("draining")["unresolved"] == []


@on_every_ledger
def test_a_write_that_may_be_repeated_is_forwarded(ledger, upstream):
    for number, write in enumerate(with_retry("forwarded"), 1):
        assert ledger.send(write).json == {"n": number}, write.name
    lines = ledger.node.access_log(number + 1)
    assert [line["would"] for line in lines if line.get("would")] == ["replay"]


@on_every_ledger
def test_old_tokens_are_stale_and_new_ones_are_above_them_all(ledger, upstream):
    node, worker = ledger.node, ledger.worker
    outside = [fence for fence in ledger.record["fences"] if fence["kind"] == "outside"]
    assert outside
    for fence in outside:
        refusal = node.post("/things", fence=fence["fence"], token=fence["token"] - 1)
        assert refusal.error == "stale_token", fence
    for name, claim in without(ledger.claims, "claimed").items():
        expected = "stale_token" if name == "overtaken" else "lease_ended"
        assert worker.write(claim).error == worker.use(claim, "renew").error == expected, name
    assert worker.try_claim("released", key="ended-receipt").error == "lease_ended"
    assert worker.try_claim("released", key="live-receipt").error == "key_reused"
    assert worker.try_claim("completed").error == "task_finished"
    assert worker.try_claim("failed").error == "task_finished"

    highest = max(claim["token"] for claim in ledger.claims.values())
    assert worker.claim("new")["token"] > highest
    ok(ledger.operator.post("/v1/tasks/reopen", task="claimed", note="its lease may be live"))
    for task in "claimed", "released", "expired", "reopened", "revoked":
        assert worker.claim(task)["token"] > highest
        assert worker.write(ledger.claims[task]).error == "stale_token", task
    ledger.operator.add("newest", pool="line")
    assert [worker.claim(pool="line")["task"] for _ in range(3)] == ["second", "first", "newest"]
    assert upstream.requests == []
    old_ids = {answer["operation"] for answer in ledger.answers.values()}
    assert node.post("/things", key="new")["Picket-Operation"] not in old_ids | {None}


@on_every_ledger
def test_the_api_shows_what_the_release_showed(ledger):
    record = ledger.record
    ledger.wait_for_recovery()
    assert_shows(ledger.items("tasks"), [lasting_task(task) for task in record["tasks"]])
    counted = ok(ledger.operator.get("/v1/tasks/summary"))
    for state in "completed", "failed":
        assert counted[state] == len(ledger.items("tasks", state=state)) > 0
    assert sum(counted.values()) == len(record["tasks"])
    assert ledger.items("tasks", task="open")[0]["payload"] == exact(writes.AWKWARD)
    assert_shows(ledger.items("fences"), record["fences"])

    operations = [lasting_operation(operation) for operation in record["operations"]]
    details = "attempts", "probe", "resolution", "response"
    assert_shows(ledger.items("operations"), [without(each, *details) for each in operations])
    for operation in operations:
        assert_shows(ledger.show(f"operations/{operation['id']}"), operation)
        for member in filter(operation.get, ("key", "fence", "state")):
            found = ledger.items("operations", **{member: operation[member]})
            assert operation["id"] in [each["id"] for each in found], member

    # Opening the ledger has added to these.
    assert_shows(ledger.items("events")[: len(record["events"])], record["events"])
    findings = {finding["operation"]: finding for finding in ledger.items("findings")}
    for finding in record["findings"]:
        assert_shows(findings[finding["operation"]], finding)


# A restore ends all probing, since the ledger may have lost a later write.
@pytest.mark.parametrize("source", ["killed", "migrated"])
def test_stored_probes_go_on_and_take_no_other_spelling_for_a_change(open_ledger):
    def reconcile():
        ok(ledger.operator.post("/v1/reconcile"))
        return [ledger.show(f"operations/{ledger.id_of(WRITES[name])}") for name in names]

    def show_page(call):
        page = pages.get(call.request.target)
        call.release(200 if page else 404, page or "", writes.JSON)

    names = "exists", "match", "changed", "overtaken"
    pages = {"/changed/1": writes.AWKWARD_RESPELLED, "/match/1": {"item": "teapot"}}
    with writes.original_upstream() as upstream:
        upstream.handler = show_page
        ledger = open_ledger(upstream=upstream.url)
        try:
            findings = [each["probe"]["finding"] for each in reconcile()]
            assert findings == ["nothing", "nothing", "nothing", "no_proof"]
            pages = dict.fromkeys(
                ["/exists/1", "/match/1", "/changed/1", "/exists/2"], writes.ORDER
            )
            states = ["completed", "completed", "completed", "unknown"]
            eventually(lambda: [each["state"] for each in reconcile()] == states)
        finally:
            ledger.node.close()  # before another test has the address

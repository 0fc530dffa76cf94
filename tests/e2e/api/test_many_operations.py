"""Selecting operations, and resolving, abandoning and forgetting them, on both ledgers."""

import random
import signal

import pytest
from harness import eventually
from harness.board import Board, make_unknown, ok

SETTINGS = """
[[origin]]
url = "https://{{shop}}.example.test"
upstream = "{upstream}"
token = "optional"
scope = "{{header:X-Tenant}}"

[[route]]
path = "/jobs"
outcome = [{{ when = {{ status = 202 }}, is = "pending" }}]

[[route]]
path = "/shops/{{id}}"
scope = "{{header:X-Tenant}}"
"""
PROBE = """
[[route]]
path = "/orders/{id}"
probe = { get = "/orders/{id}", applied_if = "exists" }

[[route]]
path = "/mails"
probe = { get = "/mails/{json:/ref}", applied_if = "exists" }
"""


@pytest.fixture(params=["sqlite", "postgres"])
def node(request, serve, upstream):
    ledger = request.getfixturevalue("database").url if request.param == "postgres" else None
    return serve(SETTINGS.format(upstream=upstream.url), ledger=ledger)


def write_all(node, keys):
    """Several at a time, so that they share commits and end out of order."""
    clients = [node.connect() for _ in range(16)]
    for start in range(0, len(keys), len(clients)):
        batch = zip(clients, keys[start : start + len(clients)])
        for client in [each.begin("POST", "/things", b"", key=key) for each, key in batch]:
            client.response()


def resolve_all(board, **fields):
    return board.post("/v1/operations/resolve", outcome="not_applied", note="outage", **fields)


def test_filters_select_what_is_listed_and_what_is_resolved(node, board, upstream):
    for key, target, tenant, status in (
        ("a", "/shops/1", "north", 502),
        ("b", "/shops/1", "south", 504),
        ("c", "https://East.example.test/x", "north", 502),
        ("d", "/jobs", None, 202),
        ("e", "/jobs", None, 201),
    ):
        upstream.answer(status)
        assert node.post(target, b"", {"X-Tenant": tenant}, key=key).status == status
    east = "https://east.example.test"
    assert board.column("operations", "origin") == [None, None, east, None, None]
    for query, listed, matched in (
        ({"status": 502}, "ac", 2),
        ({"scope": "north", "key": "", "state": "", "fence": "", "since": ""}, "ac", 2),
        ({"origin": "HTTPS://east.example.test:443/"}, "c", 1),
        ({"route": "/jobs"}, "de", 1),
        ({"route": "/shops/{id}", "status": "504"}, "b", 1),
        ({"since": "2000-01-01T01:00:00+01:00", "state": "unknown"}, "abc", 3),
        ({"until": "2000-01-01T00:00:00Z"}, "", 0),
    ):
        assert "".join(board.column("operations", "key", **query)) == listed, query
        counts = ok(resolve_all(board, dry_run=True, **query))
        assert (counts["matched"], counts["resolved"]) == (matched, 0), query
    for bad in {}, {"prefix": ""}, {"since": "2030-02-30T00:00:00Z"}, {"origin": "east"}:
        assert resolve_all(board, **bad).error == "bad_request"
    assert resolve_all(board, key="a", dry_run="true").error == "bad_request"

    began = board.list("operations")[0]["created_at"]
    assert board.list("events", until=began) == [] != board.list("events", since=began)
    assert ok(resolve_all(board, since=began)) == {"matched": 4, "resolved": 4}
    assert board.column("operations", "key", state="completed") == ["e"]


def test_repeating_a_verdict_on_many_finishes_it_after_a_crash(node, board, upstream):
    upstream.handler = lambda call: call.release(502)
    write_all(node, [f"k/{number}" for number in range(400)] + ["other"])
    caller = board.begin("/v1/operations/resolve", prefix="k/", outcome="applied", note="first")
    eventually(lambda: ok(board.get("/v1/events", kind="resolution", limit=1))["items"])
    node.kill().start()
    caller.close()
    left = len(board.list("operations", state="unknown")) - 1
    assert ok(resolve_all(board, prefix="k/")) == {"matched": left, "resolved": left}
    assert board.column("operations", "key", state="unknown") == ["other"]
    resolved = board.column("events", "operation", kind="resolution")
    assert len(resolved) == len(set(resolved)) == 400


def test_a_verdict_bound_to_a_preview_takes_in_nothing_else(node, board, upstream):
    def hang(key):
        held = upstream.hold()
        client = node.begin("POST", "/things", b"", key=key)
        held.wait()
        return lambda: (held.cut(), client.response())

    def preview():
        mark = ok(resolve_all(board, prefix="k/", dry_run=True))["preview"]
        assert mark == ok(board.get("/v1/operations/unknown", prefix="k/"))["preview"]
        return mark

    lose_before, lose_during = hang("k/before"), hang("k/during")
    upstream.handler = lambda call: call.release(502)
    write_all(node, [f"k/{number}" for number in range(400)])
    stale = preview()
    ok(resolve_all(board, prefix="k/399"))
    lose_before()  # so there are as many as there were
    refused = resolve_all(board, prefix="k/", if_preview=stale)
    assert refused.error == "conflict" and "now match 400" in refused.json["detail"]
    assert resolve_all(board, prefix="k/", if_preview="").error == "bad_request"
    command = "operations resolve --all applied --prefix k/ --note seen --if-preview".split()
    assert node.run(*command, stale).returncode == 1
    assert len(board.list("operations", state="unknown")) == 400

    fields = {"prefix": "k/", "outcome": "applied", "note": "seen", "if_preview": preview()}
    caller = board.begin("/v1/operations/resolve", **fields)
    eventually(lambda: len(ok(board.get("/v1/events", kind="resolution", limit=2))["items"]) == 2)
    lose_during()  # the oldest, which the verdict comes to last
    assert ok(caller.response()) == {"matched": 400, "resolved": 400}
    assert board.column("operations", "key", state="unknown") == ["k/during"]
    mark = node.run(*command[:-1], "--dry-run").stdout.split()[-1]
    assert node.run(*command, mark).returncode == 0
    assert board.list("operations", state="unknown") == []


def test_abandoning_wakes_a_twin_and_a_late_answer_can_be_forgotten(node, board, upstream):
    held = upstream.hold()
    first = node.begin("POST", "/things", b"", key="k")
    held.wait()
    twin = node.begin("POST", "/things", b"", key="k")
    eventually(board.waiters)
    (operation,) = board.column("operations", "id")
    abandon = f"/v1/operations/{operation}/abandon"
    assert ok(board.post(abandon, note="it hangs"))["state"] == "unknown"
    assert twin.response().error == "outcome_unknown"
    held.release(201, "late")
    assert first.response().body == node.post("/things", b"", key="k").body == b"late"
    assert board.post(abandon, note="again").error == "conflict"
    for count in 1, 0:
        assert ok(board.post("/v1/operations/forget", prefix="k", note="n")) == {"forgotten": count}
    assert node.post("/things", b"", key="k").error == "response_gone"
    kinds = [kind for kind in board.column("events", "kind") if kind != "refusal"]
    assert kinds == ["unknown", "late_answer", "forget"]


def test_a_probe_that_comes_later_finds_writes_and_says_which_it_cannot(node, board, upstream):
    upstream.handler = lambda call: call.release(200 if call.request.method == "GET" else 502)
    for key, path in enumerate(["/orders/1", "/orders/2", "/orders/2", "/mails"]):
        node.post(path, {"ref": "r"}, key=str(key))
    make_unknown(node, upstream, key="4")
    node.configure(PROBE)
    node.signal(signal.SIGHUP)
    found = ["0", "2"]
    eventually(lambda: board.column("operations", "key", state="completed") == found, "the probes")
    counts = ok(board.post("/v1/reconcile"))
    assert (counts["probed"], counts["unprobed"], counts["unknown"]) == (0, 3, 3)
    assert [each["reason"] for each in counts["reasons"]] == [
        '"/mails/{json:/ref}" needs more than the path, the key and what keep_request has kept',
        "another write was admitted later, with the same probe URL",
        "the route defaults has no probe",
    ]


def test_no_file_of_a_sqlite_ledger_has_a_piece_of_a_forgotten_answer(serve, upstream):
    def answer(call):
        key = call.request["Idempotency-Key"]
        mark, dice = f"<secret-{key[0]}>", random.Random(key)
        length = 5000 if dice.random() < 0.02 else dice.randrange(1, 100)
        call.release(201, mark * length, {"X-Mark": mark})

    def owners_in_files():
        stored = b"".join(file.read_bytes() for file in node.folder.glob("picket.db*"))
        return "".join(owner for owner in "abcd" if f"<secret-{owner}>".encode() in stored)

    node = serve()
    upstream.handler = answer
    write_all(node, [f"{'abcd'[number % 4]}/{number}" for number in range(800)])
    for owner, left in ("d", "abc"), ("a", "bc"), ("c", "b"):
        forgotten = Board(node).post("/v1/operations/forget", prefix=owner, note="asked to")
        assert ok(forgotten) == {"forgotten": 200}
        assert owners_in_files() == left
    assert node.restart().post("/things", b"", key="b/1").is_replay
    assert node.post("/things", b"", key="a/0").error == "response_gone"

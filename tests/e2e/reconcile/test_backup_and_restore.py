"""`picket backup` and `picket restore`."""

import contextlib
import sqlite3
import threading

import pytest
from harness import eventually, run_picket
from harness.board import Board, at_once, ok


@pytest.fixture
def node(serve):
    """With no time to settle, it does not pause after a restore."""
    return serve('defaults = { settle = "0s" }')


def back_up(node, name="saved"):
    done = node.run("backup", name)
    assert done.returncode == 0, done.stderr
    return node.folder / name


def restore(node, name="saved", ledger="picket.db"):
    done = node.run("restore", name, "--ledger", ledger)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_of(node):
    return {file.name: file.read_bytes() for file in node.folder.iterdir() if file.is_file()}


def test_a_backup_under_writes_has_all_that_was_answered_before_it(node, upstream):
    upstream.handler = lambda call: call.release(201, call.request.body * 4000)
    answered, is_over = [], threading.Event()

    def write(name):
        client = node.connect()
        while not is_over.is_set():
            key = f"{name}-{len(answered):06}"
            assert client.request("POST", "/orders", key, key=key).status == 201
            answered.append(key)

    def save():
        try:
            eventually(lambda: len(answered) >= 200)  # several of the copy's steps
            before = list(answered)
            back_up(node)
            return before
        finally:
            is_over.set()

    before = at_once(save, lambda: write("a"), lambda: write("b"))[0]
    restore(node.stop())
    client = node.start().connect()
    for key in before:
        answer = client.request("POST", "/orders", key, key=key)
        assert answer.is_replay and answer.body == key.encode() * 4000


def test_a_backup_is_private_and_replaces_only_a_backup(node):
    assert back_up(node).stat().st_mode & 0o077 == 0
    back_up(node)
    (node.folder / "notes").write_text("mine")
    for name in "notes", "picket.db":
        assert "is not an earlier backup" in node.run("backup", name).stderr
    assert (node.folder / "notes").read_text() == "mine"


def test_a_backup_that_fails_leaves_the_earlier_one(node):
    back_up(node)
    before = files_of(node.stop())
    assert node.run("backup", "saved").returncode == 1
    assert files_of(node) == before


def test_a_secret_with_a_prefix_gets_no_backup(serve):
    secret = "operator-0123456789ab"
    node = serve(
        f'secret = [{{ name = "o", value = "{secret}", role = "operator", prefix = "a" }}]'
    )
    assert Board(node, secret).get("/v1/backup").error == "forbidden"


@pytest.mark.parametrize("is_lost", [False, True], ids=["replaced", "lost"])
def test_no_token_or_id_is_issued_twice_however_often_one_file_is_restored(node, board, is_lost):
    back_up(node)
    tokens, ids, events = [], [], []
    for _ in range(3):
        tokens += [board.claim(task)["token"] for task in "abc"]
        ids.append(node.post("/orders", key="k")["Picket-Operation"])
        events += map(int, board.column("events", "id"))
        node.kill()
        for file in node.folder.glob("picket.db*") if is_lost else ():
            file.unlink()
        restore(node)
        node.start()
    assert tokens == sorted(set(tokens)) and tokens[-1] < 2**53
    assert len(set(ids)) == 3
    assert events == sorted(set(events)) and events[-1] < 2**53


def test_a_backup_that_is_only_copied_into_place_is_refused_and_left_as_it_is(node):
    back_up(node).replace(node.kill().folder / "picket.db")
    before = files_of(node)
    done = run_picket(*node.arguments, cwd=node.folder)
    assert done.returncode == 1 and "picket restore" in done.stderr
    assert files_of(node) == before


def test_no_claim_from_before_a_restore_can_write(node, board):
    saved = board.claim("job")
    back_up(node)
    ok(board.use(saved, "release"))
    lost = board.claim("job")
    printed = restore(node.stop())
    assert "Leases ended: 1." in printed and "is sent again if it is retried" in printed
    node.start()
    assert [board.write(each).error for each in (saved, lost)] == ["lease_ended", "no_claim"]
    assert board.write(board.claim("job")).status == 200
    assert board.write(lost).error == "stale_token"
    assert len(board.list("events", kind="restore")) == 1


def test_the_pause_after_a_restore_shows_but_leaves_the_node_ready(serve):
    node = serve('defaults = { settle = "1h" }')
    assert node.api.get("/readyz").json == {"status": "ok"}
    assert b"picket_pause_seconds 0\n" in node.api.get("/metrics").body
    back_up(node)
    restore(node.stop())
    ready, health = node.start().api.get("/readyz"), node.run("health")
    assert (ready.status, ready.json["status"]) == (200, "paused")
    assert 3_000_000 < ready.json["paused_for_ms"] <= 3_600_000
    assert health.returncode == 0 and "paused" in health.stdout
    assert b"picket_pause_seconds 3" in node.api.get("/metrics").body


def test_a_write_in_flight_at_the_backup_is_unknown_after_the_restore(node, upstream):
    held = upstream.hold()
    write = node.begin("POST", "/orders", "a", key="k")
    held.wait()
    back_up(node)
    held.release()
    write.response()
    assert "Operations that are unknown: 1." in restore(node.stop())
    assert node.start().post("/orders", "a", key="k").error == "outcome_unknown"


def test_a_write_that_the_restore_lost_does_not_pass_for_an_earlier_one(probing, shop, reconciled):
    node = probing("changed", route='settle = "0s"')
    operation = shop.lose(node)
    back_up(node)
    shop.send(node, key="later")
    restore(node.stop())
    shop.shows = (200, "the later write")
    assert reconciled(node.start(), operation)["state"] == "unknown"


def test_the_next_node_pauses_for_its_longest_settle_even_across_a_crash(serve, upstream):
    node = serve(
        'defaults = { settle = "0s", wait = "0s" }\nroute = [{ path = "/a", settle = "1h" }]'
    )
    back_up(node)
    restore(node.stop())
    for _ in range(2):
        assert Board(node.start()).try_claim("job").error == "fence_draining"
        assert node.post("/orders", key="k").error == "fence_draining"
        assert node.get("/orders").status == 200
        node.kill()
    assert [each.method for each in upstream.requests] == ["GET", "GET"]


def test_the_pause_ends_by_itself(serve):
    node = serve('defaults = { settle = "300ms" }\nroute = [{ path = "/a", settle = "never" }]')
    back_up(node)
    restore(node.stop())
    assert node.start().post("/orders", key="k").status == 200


def test_a_ledger_in_use_is_refused(node):
    back_up(node)
    node.post("/orders", key="k")
    done = node.run("restore", "saved", "--ledger=picket.db")
    assert done.returncode == 1 and "a picket is using it" in done.stderr
    assert node.restart().post("/orders", key="k").is_replay


def test_a_damaged_backup_is_refused_and_changes_nothing(node):
    node.post("/orders", key="a-key-to-find")
    whole = back_up(node).read_bytes()
    node.stop()
    flipped = whole.replace(b"a-key-to-find", b"a-key-to-fine")
    for number, damaged in enumerate(
        [flipped, whole[:-1], whole[:8192], bytes(4096), b"text", b""]
    ):
        (node.folder / "saved").write_bytes(damaged)
        before = files_of(node)
        done = node.run("restore", "saved", "--ledger=picket.db")
        assert done.returncode == 1 and "cannot restore" in done.stderr, number
        assert files_of(node) == before


@pytest.mark.parametrize("script", ["CREATE TABLE notes (text)", "VACUUM"], ids=["other", "empty"])
def test_a_database_that_is_no_ledger_is_refused(node, script):
    with contextlib.closing(sqlite3.connect(node.folder / "other.db")) as database:
        database.executescript(script)
    before = files_of(node.stop())
    assert node.run("restore", "other.db", "--ledger=picket.db").returncode == 1
    assert files_of(node) == before


def test_what_is_replaced_is_kept_with_its_last_commits(node):
    back_up(node)
    for number in 1, 2:
        node.post("/orders", key=f"k{number}")
        assert f"picket.db.replaced-{number}." in restore(node.kill())
        node.start()
    for number in 1, 2:
        node.flags["ledger"] = f"picket.db.replaced-{number}"
        assert Board(node.restart()).column("operations", "key") == [f"k{number}"]


def test_a_ledger_that_cannot_be_read_is_replaced_and_kept(node):
    node.post("/orders", key="k")
    back_up(node)
    (node.stop().folder / "picket.db").write_bytes(b"ruined" * 1000)
    restore(node)
    assert (node.folder / "picket.db.replaced-1").read_bytes() == b"ruined" * 1000
    assert node.start().post("/orders", key="k").is_replay

"""`picket migrate`, from a stopped node's SQLite file to PostgreSQL."""

import random
import re

import pytest
from harness import run_picket
from harness.board import Board, at_once, make_unknown, ok

LISTS = "tasks", "operations", "fences", "events"


def migrate(node, database):
    return run_picket("migrate", "--from", node.folder / "picket.db", "--to", database.url)


def refusal_of(node, database):
    done = migrate(node, database)
    assert done.returncode == 1 and database.server.password not in done.stderr
    return done.stderr


def lists_of(node):
    """Without what changes as time passes."""
    found = {what: Board(node).list(what) for what in LISTS}
    for task in found["tasks"]:
        del task["expires_in_ms"], task["held_for_ms"]
    return found


@pytest.fixture
def vacant(join, database):
    """`database`, with the empty ledger of a node that stopped long ago."""
    join().stop()
    database.sql("UPDATE picket.nodes SET seen_at = 0")
    return database


def test_the_whole_ledger_moves(serve, join, database, upstream):
    step = '{ path = "/post", step = "post" }'
    node = serve('route = [{ path = "/a", fence = "a" }, { path = "/b", fence = "b" }, %s]' % step)
    board = Board(node)
    large = random.Random(1).randbytes(3 << 20)
    for key in "large1", "large2":
        upstream.answer(201, large)
        assert node.post("/things", key=key).body == large
    assert node.post("/things", fence="outside", token=34).status == 200
    assert node.request("MOVE", "/a", b"", {"Destination": "/b"}, token=1).status == 200
    board.add("queued", pool="p", payload={"é": 1})
    ok(board.use(board.claim("done"), "complete", result=[7]))
    claim = board.claim("held", key="claim-key")
    make_unknown(node, upstream, key="lost", fence="held", token=claim["token"])
    posted = board.claim("posted")
    assert board.write(posted, "/post", body="hello").status == 200
    ok(board.use(posted, "release"))
    before, findings = lists_of(node), node.run("findings").stdout

    done = migrate(node.stop(), database)
    assert done.returncode == 0, done.stderr
    checked = re.findall(r"(?m)^(\w+): ([1-9]\d*) of \2 rows, checked$", done.stdout)
    tables = database.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'picket'").split()
    assert {table for table, _ in checked} == set(tables) - {"ledger", "nodes"}
    assert database.server.password not in done.stdout

    moved = join(f"route = [{step}]")
    assert lists_of(moved) == before and moved.run("findings").stdout == findings
    replay = moved.post("/things", key="large2")
    assert replay.is_replay and replay.body == large
    assert moved.post("/things", fence="outside", token=33).error == "stale_token"
    assert Board(moved).write(claim, key="lost").error == "outcome_unknown"
    assert Board(moved).claim("held", key="claim-key")["token"] == claim["token"]
    ok(Board(moved).use(claim, "release"))
    assert Board(moved).try_claim("held").error == "fence_draining"
    assert Board(moved).claim(pool="p")["token"] > claim["token"]
    assert (
        Board(moved).write(Board(moved).claim("posted"), "/post", body="hi").error == "maybe_done"
    )


@pytest.mark.full
def test_what_a_killed_node_had_in_flight_becomes_unknown(node, join, database, upstream, watch):
    held = upstream.hold()
    pending = node.begin("POST", "/things", key="k")
    held.wait()
    assert migrate(node.kill(), database).returncode == 0
    pending.close()
    watch.until_state(join(), "k", "unknown")


def test_a_copy_that_differs_is_noticed_and_undone(node, board, vacant):
    assert node.post("/things", key="k").status == 200
    board.add("task", payload="right")
    vacant.sql(
        "CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql"
        " AS $$ BEGIN NEW.payload = 'wrong'; RETURN NEW; END $$;"
        "CREATE TRIGGER spoil BEFORE INSERT ON picket.task_texts"
        " FOR EACH ROW EXECUTE FUNCTION spoil()"
    )
    assert "task_texts differs" in refusal_of(node.stop(), vacant)
    assert vacant.sql("SELECT count(*) FROM picket.operations") == "0"
    vacant.sql("DROP FUNCTION spoil CASCADE")
    assert migrate(node, vacant).returncode == 0


def test_a_running_nodes_file_is_refused(node, database):
    assert "another picket is using it" in refusal_of(node, database)
    assert node.post("/things", key="k").status == 200


def test_a_ledger_that_holds_anything_is_refused(node, board, serve, database):
    board.add("task")
    assert migrate(node.stop(), database).returncode == 0
    other = serve().stop()
    assert "not empty" in refusal_of(other, database)
    other.start()


def assert_is_not_served(node):
    before = {file: file.read_bytes() for file in node.folder.glob("picket.db*")}
    done = run_picket(*node.arguments, cwd=node.folder)
    assert done.returncode == 1 and "picket migrate" in done.stderr
    assert {file: file.read_bytes() for file in node.folder.glob("picket.db*")} == before


def test_a_moved_file_is_served_again_only_by_way_of_a_restore(node, board, database):
    board.add("task")
    assert migrate(node.stop(), database).returncode == 0
    assert_is_not_served(node)
    assert "moved there already" in refusal_of(node, database)
    (node.folder / "picket.db").rename(node.folder / "moved.db")
    assert node.run("restore", "moved.db", "--ledger=picket.db").returncode == 0
    assert Board(node.start()).column("tasks", "task") == ["task"]


def test_a_move_whose_commit_fails_can_be_finished_there_only(node, board, vacant, request):
    board.add("task")
    vacant.sql(
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$;"
        "CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON picket.fences"
        " INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fail()"
    )
    assert "run the command again" in refusal_of(node.stop(), vacant)
    assert_is_not_served(node)
    elsewhere = vacant.server.create_database()
    request.addfinalizer(elsewhere.drop)
    assert "the same --to" in refusal_of(node, elsewhere)
    vacant.sql("DROP FUNCTION fail CASCADE")
    assert migrate(node, vacant).returncode == 0
    assert vacant.sql("SELECT count(*) FROM picket.fences") == "1"


def test_a_move_whose_commit_is_not_confirmed_leaves_one_ledger(node, board, database, relay):
    board.add("the-marker")
    trap, url = relay.hold_commit_reply("the-marker"), database.url_through(relay)
    arguments = "migrate", "--from", node.stop().folder / "picket.db", "--to", url
    assert at_once(lambda: run_picket(*arguments), lambda: trap.wait().cut())[0].returncode == 1
    assert_is_not_served(node)
    assert "moved there already" in refusal_of(node, database)


def test_a_backup_must_be_restored_first(node, database):
    assert node.run("backup", "saved").returncode == 0
    (node.folder / "saved").replace(node.stop().folder / "picket.db")
    assert "picket restore" in refusal_of(node, database)


def test_a_database_with_a_running_node_is_refused(node, join, database):
    join()
    assert "a node has used the database" in refusal_of(node.stop(), database)


@pytest.mark.parametrize("content", [None, b"", b"no ledger" * 100], ids=["none", "empty", "text"])
def test_a_file_that_is_no_ledger_is_refused_and_left_as_it_is(serve, database, content):
    node = serve(start=False)
    path = node.folder / "picket.db"
    if content is not None:
        path.write_bytes(content)
    assert "picket.db" in refusal_of(node, database)
    assert (path.read_bytes() if path.exists() else None) == content
    assert database.sql("SELECT 1 FROM pg_namespace WHERE nspname = 'picket'") == ""


def test_swapped_arguments_are_bad_usage(database, tmp_path):
    done = run_picket("migrate", "--from", database.url, "--to", "picket.db", cwd=tmp_path)
    assert done.returncode == 2 and database.server.password not in done.stderr

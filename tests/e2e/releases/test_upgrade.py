"""The step from format 1 to the present one. test_format1.py has what must hold after it."""

import contextlib
import gzip
import pathlib
import re
import sqlite3

import pytest
from harness import eventually, run_picket
from harness.board import Board, at_once

NOW = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"


def released(name):
    return gzip.decompress((pathlib.Path(__file__).parent / "format1" / f"{name}.gz").read_bytes())


def on_killed_file(serve):
    node = serve(start=False)
    for ending in "db", "db-wal":
        (node.folder / f"picket.{ending}").write_bytes(released(f"killed.{ending}"))
    return node


@pytest.fixture
def old_database(database):
    database.sql(released("dump.sql").decode())
    return database


def beat(database, ago_ms=0):
    """As a node of format 1 does, which also notes which database it is in."""
    database.sql(
        "UPDATE picket.ledger SET table_id = (SELECT system_identifier FROM pg_control_system())"
        " # 'picket.ledger'::regclass::oid::bigint;"
        f"UPDATE picket.nodes SET seen_at = {NOW} - {ago_ms}"
    )


def assert_lists_the_move_under_both_fences(node):
    for fence in "/dav/from", "/dav/to":
        (move,) = Board(node).list("operations", fence=fence)
        events = Board(node).list("events", fence=fence, kind="unknown")
        assert (move["key"], [event["operation"] for event in events]) == ("move", [move["id"]])


def test_an_upgraded_file_is_like_a_new_one_and_says_so_in_its_header(serve):
    def schema_of(node):
        with contextlib.closing(sqlite3.connect(node.folder / "picket.db")) as database:
            rows = database.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
            return sorted(re.sub(r"\s", "", sql) for (sql,) in rows)

    old, new = on_killed_file(serve).start(), serve().stop()
    assert "upgraded the ledger" in old.stderr
    assert_lists_the_move_under_both_fences(old)
    version = slice(60, 64)
    headers = [(node.folder / "picket.db").read_bytes()[version] for node in (old.kill(), new)]
    assert headers[0] == headers[1] != released("killed.db")[version]
    assert schema_of(old) == schema_of(new)
    assert "upgraded" not in old.start().stderr


def test_a_released_backup_is_not_served_without_a_restore(serve):
    node = serve(start=False)
    (node.folder / "picket.db").write_bytes(released("backup.db"))
    done = run_picket(*node.arguments, cwd=node.folder)
    assert done.returncode == 1 and "picket restore" in done.stderr
    assert (node.folder / "picket.db").read_bytes() == released("backup.db")


def test_an_upgraded_database_is_like_a_new_one(serve, old_database, postgres, request):
    def schema_of(database):
        return re.sub(r"(?m)^\\.*", "", database.dump("--schema-only"))

    new = postgres.create_database()
    request.addfinalizer(new.drop)
    serve(ledger=new.url).stop()
    old_database.sql(f"UPDATE picket.nodes SET seen_at = {NOW}")
    node = serve(ledger=old_database.url)
    assert "waiting" not in node.stderr, "a dump's nodes were another database's"
    assert_lists_the_move_under_both_fences(node)
    node.stop()
    assert schema_of(old_database) == schema_of(new)


def test_nodes_that_start_together_wait_out_a_stopped_one_and_upgrade_once(old_database, serve):
    def is_waiting(node):
        return node.process and "waiting to upgrade" in node.stderr

    def shorten_the_wait():
        eventually(lambda: all(map(is_waiting, nodes)), "the nodes to wait")
        assert old_database.sql("SELECT format FROM picket.ledger") == "1"
        beat(old_database, ago_ms=14_500)  # of the 15 s

    nodes = [serve(ledger=old_database.url, start=False) for _ in range(3)]
    beat(old_database)
    at_once(shorten_the_wait, *(node.start for node in nodes))
    assert sum("upgraded the ledger" in node.stderr for node in nodes) == 1
    assert_lists_the_move_under_both_fences(nodes[0])


def test_no_upgrade_is_made_under_a_living_older_node(old_database, serve):
    node, ended = serve(ledger=old_database.url, start=False), []
    beat(old_database)
    at_once(
        lambda: ended.append(run_picket(*node.arguments, cwd=node.folder)),
        lambda: eventually(lambda: beat(old_database) or ended, "the new node to give up"),
    )
    assert ended[0].returncode == 1 and "stop all older nodes" in ended[0].stderr
    assert old_database.sql("SELECT format FROM picket.ledger") == "1"

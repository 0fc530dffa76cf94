"""Which files a node takes for its ledger."""

import contextlib
import sqlite3

import pytest
from harness import run_picket


def run_sql(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def refusal_of(node):
    """What the node says as it fails to start, which must change none of its files."""
    before = {file: file.read_bytes() for file in node.folder.iterdir()}
    done = run_picket(*node.arguments, cwd=node.folder)
    assert done.returncode == 1 and "picket.db" in done.stderr
    assert {file: file.read_bytes() for file in node.folder.iterdir()} == before
    return done.stderr


@pytest.mark.parametrize("content", [b"x", b"notes\n" * 1000, b"SQLite format 3\0", bytes(8192)])
def test_a_file_that_is_no_database_is_refused_untouched(serve, content):
    node = serve(start=False)
    (node.folder / "picket.db").write_bytes(content)
    assert "not a picket ledger" in refusal_of(node)


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_another_programs_database_is_refused_untouched(serve, journal):
    node = serve(start=False)
    script = f"PRAGMA journal_mode = {journal}; PRAGMA user_version = 1; CREATE TABLE ledger (x)"
    run_sql(node.folder / "picket.db", script)
    assert "not a picket ledger" in refusal_of(node)


def test_a_ledger_from_a_newer_picket_is_refused_untouched(node):
    node.post("/orders", key="k")
    run_sql(node.stop().folder / "picket.db", "PRAGMA user_version = 999")
    assert "newer picket" in refusal_of(node)


def test_a_truncated_ledger_is_refused_untouched(node):
    node.post("/orders", key="k")
    path = node.stop().folder / "picket.db"
    stump = path.read_bytes()[:6000]
    path.write_bytes(stump)
    done = run_picket(*node.arguments, cwd=node.folder)
    assert done.returncode == 1 and "cannot open the ledger" in done.stderr
    assert path.read_bytes() == stump


def test_an_empty_file_becomes_a_ledger(serve):
    node = serve(start=False)
    (node.folder / "picket.db").touch()
    node.start().post("/orders", key="k")
    assert node.restart().post("/orders", key="k").is_replay


def test_a_second_node_is_refused_under_any_name_for_the_file(serve, node):
    second = serve(start=False, ledger="link.db")
    (second.folder / "link.db").symlink_to(node.folder / "picket.db")
    done = run_picket(*second.arguments, cwd=second.folder)
    assert done.returncode == 1 and "another picket" in done.stderr
    assert node.post("/orders", key="k").status == 200


@pytest.mark.parametrize("path", ["missing/picket.db", ".", "/dev/null"])
def test_a_path_that_cannot_hold_a_ledger_is_refused(serve, path):
    node = serve(start=False, ledger=path)
    done = run_picket(*node.arguments, cwd=node.folder)
    assert done.returncode == 1 and "cannot open the ledger" in done.stderr


@pytest.mark.parametrize("name", [":memory:", "file:a.db?mode=memory", "ä b%20.db"])
def test_a_name_that_is_special_to_sqlite_is_a_plain_file(serve, name):
    node = serve(ledger=name)
    node.post("/orders", key="k")
    assert node.kill().start().post("/orders", key="k").is_replay


def test_after_a_stop_the_one_file_is_the_whole_ledger(serve, node):
    node.post("/orders", key="k")
    copy = serve(start=False)
    (copy.folder / "picket.db").write_bytes((node.stop().folder / "picket.db").read_bytes())
    assert copy.start().post("/orders", key="k").is_replay

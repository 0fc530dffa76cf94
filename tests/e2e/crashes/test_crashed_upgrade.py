"""A kill at each step of the first start on a ledger that picket 0.1.0 left at a SIGKILL."""

import contextlib
import gzip
import pathlib
import sqlite3

import pytest
from harness.board import Board
from releases.format1 import writes


@pytest.mark.parametrize("stride", [23, pytest.param(3, marks=pytest.mark.full)])
def test_a_kill_during_an_upgrade_leaves_all_of_it_or_none(serve, upstream, crashes, stride):
    node = serve(writes.SETTINGS, start=False)
    for ending in "db", "db-wal":
        packed = pathlib.Path(writes.__file__).with_name(f"killed.{ending}.gz").read_bytes()
        (node.folder / f"picket.{ending}").write_bytes(gzip.decompress(packed))
    # This moves the log into the file, which would be half of the steps.
    with contextlib.closing(sqlite3.connect(node.folder / "picket.db")) as database:
        assert database.execute("SELECT journal_bytes FROM ledger").fetchone()[0] > 0

    board = Board(node, writes.OPERATOR)
    for _ in crashes(node, lambda told: None, from_start=True, stride=stride):
        assert writes.WRITES["journal-completed"].send(node, {}).is_replay
        assert writes.WRITES["journal-in-flight"].send(node, {}).error == "outcome_unknown"
        assert board.column("operations", "key", fence="/dav/to") == ["move"]
        assert len(board.list("events", fence="/dav/to", kind="unknown")) == 1
        assert upstream.requests == []

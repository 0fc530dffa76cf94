"""A kill at each step of creating a ledger, of recovery, of expiry and of a backup."""

import os
import time

import pytest
from harness import eventually
from harness.board import Board

CONFIG = """
    spool_dir = "."
    defaults.wait = "0s"
    route = [{ path = "/brief", keep_response = "2s", keep_key = "2s" }]
"""


class Past:
    """A node with an answered key, a live claim, and an attempt in flight behind a fence."""

    def __init__(self, node, upstream):
        self.node, self.upstream, self.board = node, upstream, Board(node)
        self.answer = node.post("/orders", key="done")
        self.claim = self.board.claim("job")
        held = upstream.hold()
        self.pending = node.begin("POST", "/orders", key="doubtful", fence="f", token=5)
        held.wait()

    def assert_is_kept(self):
        node, sent = self.node, len(self.upstream.requests)
        assert node.post("/orders", key="done").body == self.answer.body
        assert node.post("/orders", key="doubtful", fence="f", token=5).error == "outcome_unknown"
        assert node.put("/file", fence="f", token=4).error == "stale_token"
        assert node.put("/file", fence="f", token=6).error == "fence_draining"
        assert self.board.try_claim("job", owner="bob").error == "task_held"
        assert self.board.claim("next")["token"] > self.claim["token"]
        assert len(self.upstream.requests) == sent


@pytest.fixture
def past(serve, upstream):
    return Past(serve(CONFIG), upstream)


def strides(quick):
    """Odd strides meet both kinds of step."""
    return pytest.mark.parametrize("stride", [quick, pytest.param(1, marks=pytest.mark.full)])


@strides(17)
def test_a_kill_while_the_ledger_is_created_leaves_one_that_opens(serve, crashes, stride):
    node = serve(start=False)
    for _ in crashes(node, lambda told: None, from_start=True, stride=stride):
        assert [node.post("/orders", key="k").is_replay for _ in range(2)] == [False, True]


@strides(7)
def test_a_kill_during_recovery_loses_nothing(past, crashes, stride):
    for _ in crashes(past.node, lambda told: None, from_start=True, stride=stride):
        past.assert_is_kept()


@pytest.mark.parametrize(
    "size, stride",
    [
        (10_000, 11),
        pytest.param(10_000, 1, marks=pytest.mark.full),
        pytest.param(1_500_000, 53, marks=pytest.mark.full),  # enough for the file to shrink
    ],
)
def test_a_kill_during_expiry_forgets_only_what_has_expired(past, upstream, crashes, size, stride):
    upstream.answer(201, os.urandom(size))
    past.node.post("/brief", key="brief")
    past.node.kill()
    time.sleep(2)

    def expire(told):
        eventually(lambda: not past.board.list("operations", key="brief"), "the key to expire")
        past.board.add("a commit that comes after the expiry's")

    for _ in crashes(past.node, expire, from_start=True, stride=stride):
        past.assert_is_kept()
        assert past.node.post("/brief", "another body", key="brief").status == 200


@strides(7)
def test_a_kill_during_a_backup_leaves_a_whole_copy_or_none(past, crashes, tmp_path, stride):
    node, copies = past.node, tmp_path / "copies"
    copies.mkdir()

    def back_up(told):
        # Without the node's environment, which would put the shim into this command too.
        assert node.run("backup", copies / "copy", env={"LD_PRELOAD": ""}).returncode == 0
        told["saved"] = True

    for told in crashes(node, back_up, stride=stride):
        assert os.listdir(copies) == (["copy"] if told else [])
        assert not list(node.folder.glob("picket-*"))
        past.assert_is_kept()
    assert node.run("restore", copies / "copy", "--ledger", copies / "picket.db").returncode == 0

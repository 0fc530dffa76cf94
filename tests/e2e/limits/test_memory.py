"""Crowds that each want megabytes, and take them slowly."""

import os
import pathlib
import re

import pytest
from harness.board import Board

MIB = 1 << 20


@pytest.fixture
def node(serve):
    """AddressSanitizer would keep what is freed."""
    return serve(env={"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"})


def peak(node):
    status = pathlib.Path(f"/proc/{node.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024


def test_slow_clients_of_large_replays_are_all_served_and_hold_up_no_small_one(node, upstream):
    answer = os.urandom(6 * MIB)
    for key in "abc":
        upstream.answer(201, answer)
        node.post("/", key=key)
    small = node.post("/", key="small")
    slow = [node.begin("POST", "/", b"", key=key) for key in "abc" * 4]
    assert all(client.head().is_replay for client in slow)
    assert node.post("/", key="small").body == small.body
    assert all(client.read_body().body == answer for client in slow)


@pytest.mark.full
def test_slow_readers_of_a_list_do_not_keep_their_pages_in_memory(node):
    for number in range(4):
        Board(node).add(f"t{number}", payload="x" * 1_000_000)
    before = peak(node)
    slow = [node.api.begin("GET", "/v1/tasks") for _ in range(80)]
    assert {client.head().status for client in slow} == {200}
    assert peak(node) - before < 160 * MIB
    assert len(slow[-1].read_body().json["items"]) == 4


def test_claimants_that_wait_hold_no_memory_that_other_calls_need(board):
    waiting = [board.begin_claim(pool="idle", wait_ms=600_000) for _ in range(100)]
    assert board.claim("other")["task"] == "other"
    for number in range(len(waiting)):
        board.add(f"t{number}", pool="idle")
    assert len({client.response().json["task"] for client in waiting}) == len(waiting)

"""A ledger whose disk fills."""

import itertools
import pathlib
import resource
import shutil

import pytest
from harness import eventually
from harness.board import Board, ok


def limit_file_size(node, size):
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.mark.parametrize("is_killed", [False, True], ids=["room returns", "killed while full"])
def test_nothing_is_forwarded_or_answered_unrecorded(serve, upstream, is_killed):
    node = serve(access_log="off")
    stories = set()
    for room in itertools.count(0, 5000):
        key = f"k{room}"
        node.restart().post("/orders", key=f"before {key}")
        upstream.requests.clear()
        limit_file_size(node, (node.folder / "picket.db-wal").stat().st_size + room)
        client = node.begin("POST", "/orders", key=key, fence=key, token=1)
        eventually(lambda: not client.is_silent(0) or node.api.get("/readyz").status == 503)
        was_sent = bool(upstream.requests)
        answer = None if was_sent and client.is_silent(0) else client.response()

        if is_killed:
            node.kill().start()
        else:
            limit_file_size(node, resource.RLIM_INFINITY)
            eventually(lambda: node.api.get("/readyz").status == 200, "the ledger to be back")
        retry = node.post("/orders", key=key, fence=key, token=1)
        assert len(upstream.requests) == 1
        if not was_sent:
            assert answer.error == "ledger_unavailable" and retry.status == 200
            stories.add("no room for the intent")
        elif answer:
            assert retry.is_replay and retry.body == answer.body
            break
        else:
            assert retry.error == "outcome_unknown" if is_killed else retry.is_replay
            assert is_killed or client.response().body == retry.body
            stories.add("no room for the result")
    assert len(stories) == 2


@pytest.fixture
def cramped(serve, upstream):
    """A node whose ledger has a disk of 8 MiB to itself, and that disk."""
    node = serve(
        'route = [{ path = "/brief", keep_response = "2s", keep_key = "2s" }]',
        ledger="disk/picket.db",
        start=False,
    )
    mount = 'mkdir disk && mount -t tmpfs -o size=8m none disk && exec "$@"'
    node.wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    node.start()
    return node, pathlib.Path(f"/proc/{node.process.pid}/cwd/disk")


def test_a_ledger_that_has_filled_its_disk_frees_itself(cramped, upstream):
    node, _ = cramped
    upstream.handler = lambda call: call.release(201, "x" * 200_000)
    for number in range(100):
        answer = node.post("/brief", key=f"k{number}")
        if answer.status != 201:
            break
    assert answer.error == "ledger_unavailable" and "disk is full" in answer.json["detail"]
    assert len(upstream.requests) == number
    eventually(lambda: node.post("/brief", key="later").status == 201, "expiry to make room")
    assert "has failed" not in node.stderr


def test_small_writes_fill_a_disk_without_failing_a_checkpoint(cramped, upstream):
    node, _ = cramped
    upstream.handler = lambda call: call.release(201, "x" * 10_000)
    answers = (node.post("/orders", key=f"k{number}") for number in range(1000))
    assert "disk is full" in next(each for each in answers if each.status != 201).json["detail"]
    assert node.post("/orders", key="k0").status == 201
    assert "has failed" not in node.stderr


def test_what_has_begun_can_end_when_others_fill_the_disk(cramped, upstream):
    node, disk = cramped
    claim = Board(node).claim("job")
    held = upstream.hold()
    pending = node.begin("POST", "/orders", key="k")
    held.wait()
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free))

    assert node.post("/orders", key="new").error == "ledger_unavailable"
    assert node.api.get("/readyz").status == 503
    held.release(201, "made")
    assert pending.response().body == node.post("/orders", key="k").body == b"made"
    ok(Board(node).use(claim, "complete"))

    (disk / "filler").unlink()
    assert node.post("/orders", key="new").status == 200
    assert len(upstream.requests) == 2

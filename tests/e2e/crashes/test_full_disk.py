"""A disk that fills at each point of a write's two commits."""

import itertools
import resource

import pytest
from harness import eventually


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

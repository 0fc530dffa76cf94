"""What one node does binds the others, and wakes those who wait there."""

import datetime
import functools

import pytest
from harness import eventually
from harness.board import Board, at_once, make_unknown, ok

LISTENERS = "FROM pg_stat_activity WHERE query ~ 'LISTEN picket|pg_notify' AND datname = '{}'"


def count_listeners(database):
    return int(database.server.sql(f"SELECT count(*) {LISTENERS.format(database.name)}"))


def deafen(database):
    """Ends two nodes' LISTEN connections, and lets them make no new ones."""
    eventually(lambda: count_listeners(database) == 2, "both nodes to listen")
    database.server.sql(
        f"ALTER DATABASE {database.name} ALLOW_CONNECTIONS false;"
        f"SELECT pg_terminate_backend(pid) {LISTENERS.format(database.name)}"
    )
    eventually(lambda: count_listeners(database) == 0, "the listeners to end")


@pytest.fixture(params=["listening", "deaf"])
def neighbours(request, join, database):
    """Two nodes on which no wait runs out, so that only being woken ends one."""
    nodes = [join('[defaults]\nwait = "10m"') for _ in range(2)]
    if request.param == "deaf":
        for node in nodes:  # which opens the connections that read
            Board(node).waiters()
        deafen(database)
    return nodes


def park(node, **options):
    pending = node.begin("POST", "/things", **options)
    eventually(lambda: Board(node).waiters() == 1, "the request to wait")
    return pending


def test_a_twin_gets_the_answer_from_the_other_node(neighbours, upstream):
    here, there = neighbours
    held = upstream.hold()
    first = here.begin("POST", "/things", key="k")
    held.wait()
    twin = park(there, key="k")
    held.release(201, "made")
    replay = twin.response()
    assert replay.is_replay and replay.body == first.response().body == b"made"
    assert len(upstream.requests) == 1


def test_a_drain_ends_with_the_other_nodes_write(neighbours, upstream):
    here, there = neighbours
    held = upstream.hold()
    old = here.begin("POST", "/things", fence="f", token=33)
    held.wait()
    successor = park(there, fence="f", token=34)
    assert here.post("/things", fence="f", token=33).error == "stale_token"
    assert len(upstream.requests) == 1
    held.release()
    assert old.response().status == successor.response().status == 200


def test_claimants_get_what_is_released_or_added_on_the_other_node(neighbours):
    here, there = map(Board, neighbours)
    first = here.claim("task")
    by_name, from_pool = there.queue("task"), there.queue(pool="crawl")
    ok(here.use(first, "release"))
    assert ok(by_name.response(), 201)["token"] > first["token"]
    here.add("page", pool="crawl")
    assert ok(from_pool.response(), 201)["task"] == "page"


def test_nodes_listen_again_once_they_can(pair, database):
    deafen(database)
    database.server.sql(f"ALTER DATABASE {database.name} ALLOW_CONNECTIONS true")
    eventually(lambda: count_listeners(database) == 2, "both nodes to listen again")


def test_no_node_answers_from_what_it_saw_before(pair, upstream):
    here, there = pair
    assert here.post("/things", fence="f").status == 200
    assert there.post("/things", fence="f", token=1).status == 200
    assert here.post("/things", fence="f").error == "token_required"

    claim = Board(here).claim("task")
    assert Board(here).write(claim).status == 200
    ok(Board(there).use(claim, "release"))
    assert Board(here).write(claim).error == "lease_ended"

    operation = make_unknown(here, upstream, key="k")
    assert here.post("/things", key="k").error == "outcome_unknown"
    ok(Board(there).post(f"/v1/operations/{operation}/resolve", outcome="not_applied", note="no"))
    assert here.post("/things", key="k").status == 200


def test_races_among_three_nodes_have_one_winner(join, upstream):
    nodes = [join() for _ in range(3)] * 3
    tokens = []
    for name in map(str, range(10)):
        answers = at_once(*(functools.partial(node.post, "/things", key=name) for node in nodes))
        assert len({answer.body for answer in answers}) == 1
        claims = at_once(*(functools.partial(Board(node).try_claim, name) for node in nodes))
        assert sorted(claim.status for claim in claims) == [201] + [409] * 8
        tokens += [claim.json["token"] for claim in claims if claim.status == 201]
    assert len(upstream.requests) == 10
    assert tokens == sorted(set(tokens))


def test_each_lease_expires_once_and_records_are_swept_without_their_node(join, database):
    first, *others = [join('[defaults]\nkeep_response = "1s"\nkeep_key = "1s"') for _ in range(3)]
    tasks = [f"task{number}" for number in range(10)]
    for task in tasks:
        assert first.post("/things", key=task).status == 200
        Board(first).claim(task, ttl_ms=1000)
    first.stop()
    left = "SELECT 1 FROM picket.operations UNION SELECT 1 FROM picket.fences WHERE state <> 'open'"
    eventually(lambda: not database.sql(left), "the sweep")
    for node in others:
        assert sorted(Board(node).column("events", "fence", kind="lease_expired")) == tasks


@pytest.mark.full
def test_nodes_share_one_schedule_of_probes_which_outlives_the_sender(join, upstream):
    config = """
        [[route]]
        path = "/things"
        probe = { get = "/things/7", applied_if = "exists" }
    """
    sender, *others = [join(config) for _ in range(3)]
    upstream.handler = lambda call: call.release(404)
    path = f"/v1/operations/{make_unknown(sender, upstream, key='k')}"
    sender.stop()
    upstream.wait_for(1 + 4)
    found = ok(Board(others[0]).get(path))
    times = found["attempts"][0]["ended_at"], found["probe"]["next_at"]
    ended, due = (datetime.datetime.fromisoformat(each) for each in times)
    assert due - ended > datetime.timedelta(seconds=7)  # each wait is the age so far: 1, 2, 4, 8

    upstream.handler = lambda call: call.release(200)
    eventually(lambda: ok(Board(others[1]).get(path))["state"] == "completed")
    assert len(Board(others[1]).list("events", kind="resolution")) == 1


def test_a_client_hears_at_once_that_the_record_of_its_write_is_damaged(pair, database, upstream):
    held = upstream.hold()
    pending = pair[0].begin("POST", "/orders", key="k")
    held.wait()
    database.sql("UPDATE picket.operations SET record = substr(record, 1, 3)")
    assert pair[1].post("/orders", key="other").status == 200  # so the first reads the row again
    held.release(201)
    assert pending.response().error == "outcome_unknown"
    assert pair[1].post("/orders", key="k").error == "ledger_unavailable"
    assert len(upstream.requests) == 2

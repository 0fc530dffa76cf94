"""`mode = "observe"`: everything is forwarded, and what enforcing would do is noted."""

import pytest
from harness.board import Board

CONFIG = """
[[route]]
path = "/watched/{rest...}"
mode = "observe"
max_body = "1KiB"
"""


@pytest.fixture
def node(serve):
    return serve(CONFIG)


def noted(node, count):
    return sorted(line.get("would", "") for line in node.access_log(count))


def test_what_would_be_refused_or_replayed_is_forwarded_logged_and_counted(node, upstream):
    cases = [
        ("forward", "a", {"key": "k", "fence": "f", "token": 5}),
        ("replay", "a", {"key": "k", "fence": "f", "token": 5}),
        ("key_reused", "b", {"key": "k"}),
        ("stale_token", "a", {"fence": "f", "token": 4}),
        ("token_required", "a", {"fence": "f"}),
        ("bad_token", "a", {"fence": "f", "token": "x"}),
        ("body_too_large", "a" * 5000, {"key": "large"}),
    ]
    for number, (would, body, options) in enumerate(cases, 1):
        answer = node.post("/watched", body, **options)
        assert (answer.json, answer.is_replay) == ({"n": number}, False), would
        assert upstream.requests[-1].body == body.encode()
        assert node.access_log(number)[-1]["would"] == would
    metrics = node.api.get("/metrics").body.decode()
    assert 'picket_observed_total{route="/watched/{rest...}",would="stale_token"} 1\n' in metrics


def test_a_twin_does_not_wait(node, upstream):
    held = upstream.hold()
    first = node.begin("POST", "/watched", "a", key="k")
    held.wait()
    assert node.post("/watched", "a", key="k").json == {"n": 2}
    held.release()
    assert first.response().json == {"n": 1}
    assert noted(node, 2) == ["forward", "wait"]


def test_a_lost_answer_blocks_no_retry_and_needs_no_operator(node, board, upstream):
    upstream.then(lambda call: call.cut())
    assert node.post("/watched", "a", key="k").status >= 502
    assert node.post("/watched", "a", key="k").status == 200
    assert noted(node, 2) == ["forward", "outcome_unknown"]
    assert board.list("operations") == board.list("findings") == board.list("events") == []


def test_nothing_that_is_observed_binds_an_enforced_route(node, board, upstream):
    upstream.then(lambda call: call.cut())
    node.post("/watched", "a", key="k", fence="f", token=9)
    node.post("/watched", "a", fence="job", token=9)
    assert board.list("fences") == []
    assert node.post("/enforced", "b", key="k", fence="f", token=1).json == {"n": 3}
    assert board.claim("job")["token"] == 1


def test_an_observed_route_is_judged_by_real_claims(node, board):
    claim = board.claim("job")
    board.write(claim, "/watched")
    board.use(claim, "release")
    assert board.write(claim, "/watched").status == 200
    assert noted(node, 2) == ["forward", "lease_ended"]


def test_enforcing_starts_with_none_of_the_observed_keys(node, upstream):
    node.post("/watched", "a", key="k")
    node.configure(CONFIG.replace('"observe"', '"enforce"'))
    assert not node.restart().post("/watched", "a", key="k").is_replay
    assert node.post("/watched", "a", key="k").is_replay
    assert len(Board(node).list("operations")) == 1


def test_an_observed_route_sends_no_probes(probing, shop):
    node = probing("changed", route='mode = "observe"')
    shop.send(node, headers={"X-Lose": "1"})
    assert node.api.post("/v1/reconcile").json["probed"] == 0
    assert shop.probes == [] and len(shop.writes) == 1

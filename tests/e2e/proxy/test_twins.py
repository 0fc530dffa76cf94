"""A twin is a request whose key belongs to an operation in flight."""


def test_twins_wait_and_share_one_answer(node, upstream):
    held = upstream.hold()
    clients = [node.begin("POST", "/orders", {"sku": 7}, key="k") for _ in range(20)]
    held.wait()
    assert clients[-1].is_silent()
    held.release(201, "made")
    answers = [client.response() for client in clients]
    assert {(answer.status, answer.body) for answer in answers} == {(201, b"made")}
    assert sum(answer.is_replay for answer in answers) == 19
    assert len(upstream.requests) == 1


def test_a_twin_gets_in_flight_after_wait(serve, upstream):
    node = serve('defaults.wait = "50ms"')
    held = upstream.hold()
    first = node.begin("POST", "/orders", "x", key="k")
    held.wait()
    twin = node.post("/orders", "x", key="k")
    assert (twin.status, twin.error, twin["X-Should-Retry"]) == (409, "in_flight", "true")
    held.release()
    assert first.response()["Picket-Operation"] == twin["Picket-Operation"]
    assert node.post("/orders", "x", key="k").is_replay


def test_a_twin_is_forwarded_if_the_first_had_no_effect(node, upstream):
    held = upstream.hold()
    first = node.begin("POST", "/orders", "x", key="k")
    held.wait()
    twin = node.begin("POST", "/orders", "x", key="k")
    assert twin.is_silent()
    held.release(429)
    assert (first.response().status, twin.response().json) == (429, {"n": 2})


def test_a_twin_is_not_forwarded_if_the_first_became_unknown(node, upstream):
    held = upstream.hold()
    first = node.begin("POST", "/orders", "x", key="k")
    held.wait()
    twin = node.begin("POST", "/orders", "x", key="k")
    held.cut()
    assert first.response().error == twin.response().error == "outcome_unknown"
    assert len(upstream.requests) == 1


def test_another_request_under_a_key_in_flight_is_refused_at_once(node, upstream):
    held = upstream.hold()
    node.begin("POST", "/orders", "x", key="k")
    held.wait()
    assert node.post("/orders", "y", key="k").error == "key_reused"


def test_other_keys_pass_an_operation_in_flight(node, upstream):
    held = upstream.hold()
    node.begin("POST", "/orders", "x", key="k")
    held.wait()
    assert node.post("/orders", "x", key="other").json == {"n": 2}


def test_waiters_beyond_the_limit_are_told_to_come_back(serve, upstream):
    node = serve("max_waiters = 1")
    held = upstream.hold()
    node.begin("POST", "/orders", "x", key="k")
    held.wait()
    twins = [node.begin("POST", "/orders", "x", key="k") for _ in range(2)]
    node.access_log(1)
    held.release()
    assert {twin.response().error for twin in twins} == {None, "overloaded"}

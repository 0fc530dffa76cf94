"""Each way in which an attempt can end: what the client gets, and what a retry gets."""

import pytest
from harness import Cut, chunked, eventually

STREAM = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
STRIPE = "defaults.not_applied_on = [401, 403, 408, 425, 429]"
RESEND = 'defaults = { on_unknown = "resend", wait = "50ms", settle = "never" }'


def retry(node, **options):
    answer = node.post("/orders", "x", key="k", **options)
    return answer.error or ("replayed" if answer.is_replay else "forwarded")


def begin_held(node, upstream):
    held = upstream.hold()
    client = node.begin("POST", "/orders", "x", key="k")
    held.wait()
    return held, client


@pytest.mark.parametrize(
    "config, status, headers, expected",
    [
        ("", 201, {}, "replayed"),
        ("", 303, {}, "replayed"),
        ("", 500, {}, "replayed"),
        ("", 400, {}, "forwarded"),
        ("", 429, {}, "forwarded"),
        ("", 503, {"Retry-After": 5}, "forwarded"),
        ("", 502, {"Retry-After": 5}, "outcome_unknown"),
        ("", 503, {}, "outcome_unknown"),
        ("", 504, {}, "outcome_unknown"),
        (STRIPE, 402, {}, "replayed"),
        (STRIPE, 429, {}, "forwarded"),
        ("defaults.not_applied_on = [503]", 503, {}, "forwarded"),
        ('defaults.unknown_on = ["5xx"]', 500, {}, "outcome_unknown"),
        ("defaults.unknown_on = [409]", 409, {}, "outcome_unknown"),
        ("defaults.unknown_on = []", 502, {}, "replayed"),
    ],
)
def test_the_status_decides_what_a_retry_gets(serve, upstream, config, status, headers, expected):
    node = serve(config)
    upstream.answer(status, "its own words", headers)
    first = node.post("/orders", "x", key="k")
    assert (first.status, first.body, first.error) == (status, b"its own words", None)
    assert first["Picket-Operation"]
    assert retry(node) == expected
    assert len(upstream.requests) == (2 if expected == "forwarded" else 1)


def test_a_refused_connection_holds_neither_key_nor_fence(node, upstream):
    upstream.refuse()
    first = node.post("/orders", "x", key="k", fence="f", token=1)
    assert first.error == "upstream_unreachable" and first["Picket-Operation"]
    upstream.listen()
    assert retry(node, fence="f", token=2) == "forwarded"


def test_a_key_that_had_no_effect_is_free_for_another_request(node, upstream):
    upstream.answer(400)
    node.post("/orders", "mistyped", {"Authorization": "old"}, key="k")
    assert [retry(node), retry(node)] == ["forwarded", "replayed"]


@pytest.mark.parametrize(
    "sent, reset",
    [
        (b"", False),
        (b"", True),
        (b"HTTP/1.1 100 Continue\r\n\r\n", False),
        (b"HTTP/1.1 200 OK\r\nContent-", False),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart", False),
        (b"HTTP/1.1 400 Bad\r\nContent-Length: 9\r\n\r\npart", False),
        (b"220 mail server ready\r\n\r\n", False),
    ],
)
def test_a_lost_connection_is_unknown_and_is_not_sent_again(node, upstream, sent, reset):
    node.get("/")  # leaves a pooled connection, whose loss tempts a proxy to resend
    held, client = begin_held(node, upstream)
    held.cut(sent, reset)
    first, second = client.response(), node.post("/orders", "x", key="k")
    for answer in (first, second):
        assert (answer.error, answer["X-Should-Retry"]) == ("outcome_unknown", "false")
    assert first["Picket-Operation"] == second["Picket-Operation"]
    assert len(upstream.requests) == 2


@pytest.mark.parametrize(
    "start, reset",
    [
        (STREAM + chunked("part"), False),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\npart", False),
        (b"HTTP/1.1 200 OK\r\n\r\npart", True),
    ],
)
def test_a_stream_that_is_cut_short_is_cut_for_the_client_too(node, upstream, start, reset):
    held, client = begin_held(node, upstream)
    held.send(start)
    client.head()
    assert next(client.pieces()) == b"part"
    held.cut(reset=reset)
    with pytest.raises(Cut):
        client.read_body()
    assert retry(node) == "outcome_unknown"


def test_a_late_answer_is_replayed_to_the_retry_that_waits_for_it(serve, upstream):
    node = serve('defaults.timeout = "300ms"')
    held, client = begin_held(node, upstream)
    first = client.response()
    assert (first.error, first["X-Should-Retry"]) == ("outcome_unknown", "true")
    assert client.begin("POST", "/orders", "x", key="k").is_silent()
    held.release(201, "late")
    late = client.response()
    assert (late.status, late.body, late.is_replay) == (201, b"late", True)


def test_a_late_answer_of_no_effect_frees_the_key(serve, upstream):
    node = serve('defaults.timeout = "300ms"')
    held, client = begin_held(node, upstream)
    assert client.response().error == "outcome_unknown"
    held.release(409)
    retry(node)
    assert upstream.wait_for(2)["Idempotency-Key"] == "k"


@pytest.mark.parametrize("linger", ["0s", "100ms"])
def test_silence_beyond_linger_is_unknown_and_ends_the_connection(serve, upstream, linger):
    node = serve(f'defaults = {{ timeout = "300ms", linger = "{linger}" }}')
    held, client = begin_held(node, upstream)
    assert client.response().error == retry(node) == "outcome_unknown"
    assert held.wire.is_closed()
    assert len(upstream.requests) == 1


def test_timeout_bounds_silence_and_not_the_whole_answer(serve, upstream):
    node = serve('defaults.timeout = "2s"')
    held, client = begin_held(node, upstream)
    held.send(STREAM)
    client.head()
    for _ in range(11):
        assert client.is_silent(0.2)
        held.send(chunked("."))
        assert next(client.pieces()) == b"."
    held.finish(chunked(""))
    assert node.post("/orders", "x", key="k").body == b"." * 11


@pytest.mark.parametrize("reset", [False, True])
def test_an_attempt_runs_to_its_end_after_the_client_has_left(node, upstream, reset):
    held, client = begin_held(node, upstream)
    client.close(reset)
    assert held.wire.is_silent()
    held.release(201, b"x" * 500_000)
    assert node.post("/orders", "x", key="k").body == b"x" * 500_000


def test_an_upload_that_breaks_off_leaves_no_trace(node, upstream):
    node.begin("POST", "/orders", "half", {"Content-Length": 9}, key="k").close()
    node.access_log(1)
    assert not upstream.requests
    assert retry(node) == "forwarded"


def test_resend_forwards_the_retry_of_an_unknown_operation(serve, upstream):
    node = serve(RESEND)
    held, client = begin_held(node, upstream)
    held.cut()
    first = client.response()
    assert (first.error, first["X-Should-Retry"]) == ("outcome_unknown", "true")
    assert len(upstream.requests) == 1
    assert [retry(node), retry(node)] == ["forwarded", "replayed"]
    assert [request["Idempotency-Key"] for request in upstream.requests] == ["k", "k"]


@pytest.mark.parametrize("status", [200, 400])
def test_the_answer_to_a_resend_closes_only_its_own_attempt(serve, upstream, status):
    node = serve(RESEND)
    for answer in (502, status):
        upstream.answer(answer)
        assert retry(node, fence="f", token=1) == "forwarded"
    assert node.post("/orders", "another", key="k").error == "key_reused"
    assert node.put("/file", fence="f", token=2).error == "fence_draining"


def test_a_write_without_a_key_is_never_advised_to_retry(serve, upstream):
    node = serve(RESEND)
    upstream.then(lambda call: call.cut())
    answer = node.put("/file", fence="f", token=1)
    assert (answer.error, answer["X-Should-Retry"]) == ("outcome_unknown", "false")


def test_lingering_attempts_are_bounded(serve, upstream):
    node = serve('max_connections = 2\ndefaults.timeout = "300ms"')
    client, calls = node.connect(), [upstream.hold(), upstream.hold()]
    errors = [client.request("POST", "/", key=key).error for key in "abc"]
    assert errors == ["outcome_unknown", "outcome_unknown", "overloaded"]
    calls[0].release()
    eventually(lambda: client.request("POST", "/", key="c").status == 200)


def test_the_bound_on_attempts_spares_replays_and_reads(serve, upstream):
    node = serve('max_connections = 1\nroute = [{ path = "/slow", timeout = "1s" }]')
    client = node.connect()
    client.request("POST", "/", key="done")
    upstream.hold()
    assert client.request("POST", "/slow", key="slow").error == "outcome_unknown"
    assert client.request("POST", "/", key="new").error == "overloaded"
    assert client.request("POST", "/", key="done").is_replay
    assert client.request("GET", "/", fence="f", token=1).status == 200


def test_a_client_that_stalls_its_own_upload_is_not_told_that_the_upstream_did(serve, upstream):
    node = serve('defaults.timeout = "500ms"')
    answer = node.put("/file", "half", {"Content-Length": 8})
    assert answer.error == "bad_request" and "slowly" in answer.json["detail"]

"""What a retry of a completed operation gets."""

import gzip

import pytest
from harness import chunked, eventually


def test_a_replay_is_the_first_answer_without_its_cookies(node, upstream):
    headers = [("Link", "<a>"), ("Set-Cookie", "id=1"), ("Link", "<b>"), ("Keep-Alive", "max=1")]
    upstream.answer(201, bytes(range(256)), headers)
    first, replay = [node.post("/orders", key="k") for _ in range(2)]
    assert (first["Set-Cookie"], first["Idempotent-Replayed"]) == ("id=1", None)
    assert (replay.status, replay.body) == (201, bytes(range(256)))
    assert replay.values("Link") == ["<a>", "<b>"]
    assert set(first.headers) - set(replay.headers) == {("Set-Cookie", "id=1")}
    added = dict(set(replay.headers) - set(first.headers))
    assert added.keys() == {"Idempotent-Replayed", "Age"}


def test_a_replay_grows_older(node, upstream):
    upstream.answer(202, "", {"Age": 100, "Retry-After": 500})
    node.post("/orders", key="k")
    eventually(lambda: int(node.post("/orders", key="k")["Age"]) > 100, "a greater Age")
    replay = node.post("/orders", key="k")
    assert int(replay["Age"]) + int(replay["Retry-After"]) == 600


def test_a_replay_needs_no_upstream(node, upstream):
    node.post("/orders", key="k")
    upstream.refuse()
    assert node.post("/orders", key="k").json == {"n": 1}


@pytest.mark.parametrize(
    "answer, status, body",
    [
        (b"HTTP/1.1 204 No Content\r\n\r\n", 204, b""),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n", 200, b""),
        (b"HTTP/1.0 200 OK\r\n\r\nuntil close", 200, b"until close"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunked("a", ""), 200, b"a"),
    ],
)
def test_an_answer_in_any_framing_is_replayed(node, upstream, answer, status, body):
    upstream.then(lambda call: call.cut(answer))
    client = node.connect()
    for is_replay in (False, True, True):
        got = client.request("POST", "/orders", key="k")
        assert (got.status, got.body, got.is_replay) == (status, body, is_replay)


@pytest.mark.parametrize("accepted, coding", [("gzip", "gzip"), ("identity", None), (None, None)])
def test_a_replay_is_in_a_coding_that_the_retry_accepts(node, upstream, accepted, coding):
    def compress_if_asked(call):
        if "gzip" in (call.request["Accept-Encoding"] or ""):
            call.release(200, gzip.compress(b"made"), {"Content-Encoding": "gzip"})
        else:
            call.release(200, b"made")

    upstream.handler = compress_if_asked
    node.post("/orders", "", {"Accept-Encoding": "gzip"}, key="k")
    replay = node.post("/orders", "", {"Accept-Encoding": accepted}, key="k")
    assert replay.is_replay and replay["Content-Encoding"] in (coding, None)
    assert (gzip.decompress(replay.body) if replay["Content-Encoding"] else replay.body) == b"made"


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize("size, error", [(1024, None), (1025, "response_gone")])
def test_an_answer_over_max_recorded_is_relayed_but_not_kept(
    serve, upstream, is_chunked, size, error
):
    node = serve('defaults.max_recorded = "1KiB"')
    body = b"x" * size
    if is_chunked:
        upstream.answer(201, chunked(body[:9], body[9:], ""), {"Transfer-Encoding": "chunked"})
    else:
        upstream.answer(201, body)
    assert node.post("/orders", key="k").body == body
    retry = node.post("/orders", key="k")
    assert retry.error == error
    assert retry.json["original_status"] == 201 if error else retry.body == body
    assert len(upstream.requests) == 1


def test_each_operation_has_an_id_of_its_own_and_other_requests_have_none(node):
    operations = [node.post("/", key="a"), node.post("/", key="b"), node.put("/", fence="f")]
    assert len({answer["Picket-Operation"] for answer in operations} - {None}) == 3
    assert node.post("/")["Picket-Operation"] is node.get("/", key="c")["Picket-Operation"] is None

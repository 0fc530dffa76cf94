"""What becomes of an answer that is sloppy, has trailers, or names the upstream."""

import gzip

import pytest
from harness import chunked, response_bytes

STREAM = {"Transfer-Encoding": "chunked", "Trailer": "X-Status"}
TRAILERS = b"0\r\nX-Status: failed\r\nSet-Cookie: a=1\r\nContent-Length: 1\r\n\r\n"


def each_way(node, upstream, answer, headers=None):
    """The answer as it passes, as an attempt's, and as a replay, all on one connection."""
    upstream.handler = lambda call: call.finish(answer)
    client = node.connect()
    answers = [client.request("POST", "/", "", headers, key=key) for key in (None, "k", "k")]
    assert [each.is_replay for each in answers] == [False, False, True]
    return answers


@pytest.mark.parametrize(
    "answer, connections",
    [
        (b"HTTP/1.1 201.5 Made\r\nA B: 1\r\nC: \x01\r\nContent-Length: 2\r\n\r\nok", 1),
        (b"HTTP/1.1 201 Made\nContent-Length: 2\n\nok", 2),
        (b"HTTP/1.1 100 Go on\r\n\r\n\r\nHTTP/1.1 201 Made\r\nContent-Length: 2\r\n\r\nok", 2),
        (response_bytes(201, chunked("ok", ""), {**STREAM, "Content-Length": 1}), 2),
        (response_bytes(201, "2\nok\n0\n\n", STREAM), 2),
    ],
    ids=["fields", "line ends", "empty line", "two framings", "chunk lines"],
)
def test_a_sloppy_answer_is_mended_and_only_clean_framing_keeps_its_connection(
    node, upstream, answer, connections
):
    for got in each_way(node, upstream, answer):
        assert (got.status, got.body) == (201, b"ok")
    assert len(upstream.wires) == connections


@pytest.mark.parametrize("body", [b"", b"part", b"x" * 300_000], ids=["empty", "short", "long"])
def test_trailers_are_relayed_and_replayed(node, upstream, body):
    answer = response_bytes(200, (chunked(body) if body else b"") + TRAILERS, STREAM)
    for got in each_way(node, upstream, answer, {"TE": "trailers"}):
        assert (got.body, got["Trailer"]) == (body, "X-Status")
        assert got.trailers == [("X-Status", "failed")]
    assert [request["TE"] for request in upstream.requests] == ["trailers"] * 2
    assert len(upstream.wires) == 1


def test_trailers_outlast_a_restart_but_cannot_go_to_an_http_1_0_client(node, upstream):
    upstream.answer(200, chunked("part") + TRAILERS, STREAM)
    node.post("/", key="k")
    assert node.restart().post("/", key="k").trailers == [("X-Status", "failed")]
    old = node.post("/", key="k", version="1.0")
    assert (old.body, old["Content-Length"], old["Trailer"]) == (b"part", "4", None)


def test_a_decoded_replay_has_no_digest_of_the_coded_body(node, upstream):
    body = chunked(gzip.compress(b"made")) + b"0\r\nContent-Digest: x\r\nX-Status: ok\r\n\r\n"
    upstream.answer(200, body, {**STREAM, "Content-Encoding": "gzip"})
    assert len(node.post("/", key="k").trailers) == 2
    replay = node.post("/", "", {"Accept-Encoding": "identity"}, key="k")
    assert (replay.body, replay.trailers) == (b"made", [("X-Status", "ok")])


def test_each_part_of_an_answer_leads_through_picket(serve, upstream):
    link = {"Link": f"<{upstream.url}/app/a>"}
    headers = {**STREAM, **link, "Set-Cookie": "a=1; Path=/app/a"}
    body = f"0\r\nLink: {link['Link']}\r\n\r\n"
    answer = response_bytes(103, "", link) + response_bytes(200, body, headers)
    *first, replay = each_way(
        serve(upstream=f"{upstream.url}/app"), upstream, answer, {"Host": "p"}
    )
    for got in first:
        assert (got.interim[0]["Link"], got["Set-Cookie"]) == ("<http://p/a>", "a=1; Path=/a")
    for got in [*first, replay]:
        assert got["Link"] == dict(got.trailers)["Link"] == "<http://p/a>"


@pytest.mark.parametrize("method, should_retry", [("GET", "true"), ("POST", "false")])
def test_a_lost_write_that_is_no_operation_is_not_to_be_retried(
    node, upstream, method, should_retry
):
    upstream.then(lambda call: call.cut())
    lost = node.request(method, "/")
    assert (lost.error, lost["X-Should-Retry"]) == ("upstream_unreachable", should_retry)
    assert ("do not retry" in lost.json["detail"]) == (lost["Retry-After"] is None)
    upstream.refuse()
    assert node.request(method, "/")["X-Should-Retry"] == "true"

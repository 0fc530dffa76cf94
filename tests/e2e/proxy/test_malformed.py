"""Messages that are broken, or that two programs could read in two ways."""

import pytest
from harness import on_both_paths, request_bytes

POST = "POST / HTTP/1.1\r\nHost: a\r\n"
CHUNKED = "Transfer-Encoding: chunked\r\n"

BAD_HEADS = {
    "both lengths": f"{POST}Content-Length: 5\r\n{CHUNKED}",
    "both lengths, chunked first": f"{POST}{CHUNKED}Content-Length: 5\r\n",
    "two lengths": f"{POST}Content-Length: 5\r\nContent-Length: 6\r\n",
    "signed length": f"{POST}Content-Length: +5\r\n",
    "empty length": f"{POST}Content-Length:\r\n",
    "huge length": f"{POST}Content-Length: {2**64 + 5}\r\n",
    "unknown coding": f"{POST}Transfer-Encoding: gzip\r\n",
    "chunked twice": f"{POST}{CHUNKED}{CHUNKED}",
    "chunked HTTP/1.0": f"POST / HTTP/1.0\r\n{CHUNKED}",
    "space before the colon": f"{POST}Content-Length : 5\r\n",
    "bare LF": f"{POST}A: 1\nB: 2\r\n",
    "bare CR": f"{POST}A: 1\rB: 2\r\n",
    "NUL": f"{POST}A: 1\0\r\n",
    "no host": "POST / HTTP/1.1\r\n",
    "two hosts": f"{POST}Host: b\r\n",
    "bad host": "POST / HTTP/1.1\r\nHost: a/b\r\n",
    "space in the target": "GET /a b HTTP/1.1\r\nHost: a\r\n",
    "HTTP/2 preface": "PRI * HTTP/2.0\r\n",
    "TLS hello": "\x16\x03\x01",
}

BAD_ANSWERS = {
    "not HTTP": "hello\r\n\r\n",
    "bad status": "HTTP/1.1 20 OK\r\n\r\n",
    "two lengths": "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
    "hidden length": "HTTP/1.1 200 OK\r\nA: 1\rContent-Length: 0\r\n\r\n",
    "endless head": "HTTP/1.1 200 OK\r\n" + "A: 1\r\n" * 50_000,
    "unasked upgrade": "HTTP/1.1 101 Switching Protocols\r\nUpgrade: x\r\n\r\n",
}


def test_a_bad_head_is_refused_and_nothing_after_it_is_read(node, upstream):
    for case, head in BAD_HEADS.items():
        client = node.connect()
        client.send(f"{head}\r\n0\r\n\r\n".encode() + request_bytes("GET", "/hidden"))
        assert client.response().error == "bad_request", case
        assert client.is_closed(), case
    assert not upstream.requests


@on_both_paths
def test_bad_chunks_are_refused_and_no_whole_request_is_forwarded(node, upstream, key):
    for body in ["x\r\n", "-1\r\n", "0x1\r\na\r\n", "1\na\r\n", "1\r\nab\r\n", "f" * 17 + "\r\n"]:
        client = node.begin(
            "POST", "/", body + "0\r\n\r\n", {"Transfer-Encoding": "chunked"}, key=key
        )
        assert client.response().error == "bad_request", body
        assert client.is_closed(), body
    assert not upstream.requests


def test_a_request_that_could_get_around_a_check_is_refused(node, upstream):
    for method, target, headers in [
        ("GET", "/", {"X-HTTP-Method-Override": "DELETE"}),
        ("GET", "/", {"X-Method-Override": "PUT"}),
        ("GET", "/?_method=DELETE", {}),
        ("POST", "/", {"Connection": "Fencing-Token"}),
        ("POST", "/", {"Connection": "keep-alive, idempotency-key"}),
        ("POST", "/", {"Connection": "Authorization"}),
        ("POST", "/a#b", {}),
        ("POST", "orders", {}),
        ("CONNECT", upstream.authority, {}),
        ("CONNECT", "/", {}),
    ]:
        assert node.request(method, target, None, headers).error == "bad_request", (target, headers)
    assert not upstream.requests


def test_a_folded_header_is_not_forwarded_folded(node, upstream):
    answer = node.post("/", "", {"Note": "a\r\n Fencing-Token: 9"})
    assert answer.error == "bad_request" or upstream.requests[0]["Note"] == "a Fencing-Token: 9"


@pytest.mark.parametrize("excess, status", [(0, 200), (1, 431)])
def test_a_head_may_have_32_kib(node, excess, status):
    filler = "x" * (32768 + excess - len(request_bytes("GET", "/", None, {"Filler": ""})))
    assert node.get("/", {"Filler": filler}, host="picket.test").status == status


@pytest.mark.parametrize("key, error", [(None, "upstream_unreachable"), ("k", "outcome_unknown")])
def test_a_bad_answer_is_not_relayed(node, upstream, key, error):
    for case, answer in BAD_ANSWERS.items():
        upstream.then(lambda call, answer=answer: call.finish(answer))
        assert node.post("/", key=key and case).error == error, case
    assert len({request.connection for request in upstream.requests}) == len(BAD_ANSWERS)

"""The client's connection: keep-alive, pipelining and HTTP/1.0."""

import socket

import pytest
from harness import Cut, chunked, on_both_paths, request_bytes

CHUNKED = {"Transfer-Encoding": "chunked"}
MIXED = [
    ("POST", request_bytes("POST", "/a", "x", key="k"), 200),
    ("HEAD", request_bytes("HEAD", "/b"), 200),
    ("POST", request_bytes("POST", "/a", "x", key="k"), 200),
    ("POST", request_bytes("POST", "/a", "y", key="k"), 422),
    ("PUT", request_bytes("PUT", "/unread", "GET /hidden HTTP/1.1\r\n\r\n", key=""), 400),
    ("HEAD", request_bytes("HEAD", "/c", token="x"), 400),
    ("PUT", b"\r\n" + request_bytes("PUT", "/d", chunked("z", ""), CHUNKED), 200),
    ("GET", request_bytes("GET", "/e"), 200),
]


@pytest.mark.parametrize("is_pipelined", [False, True])
def test_one_connection_carries_every_kind_of_exchange_in_order(node, upstream, is_pipelined):
    client = node.connect()
    if is_pipelined:
        client.send(b"".join(data for _, data, _ in MIXED))
    for method, data, status in MIXED:
        if not is_pipelined:
            client.send(data)
        assert client.response(method).status == status
    assert [request.target for request in upstream.requests] == ["/a", "/b", "/d", "/e"]


def test_a_pipelined_request_waits_for_the_one_before_it(node, upstream):
    held = upstream.hold()
    client = node.begin("POST", "/first", key="k").begin("POST", "/second")
    held.wait()
    assert client.is_silent() and len(upstream.requests) == 1
    held.release()
    assert [client.response().json["n"] for _ in range(2)] == [1, 2]


@on_both_paths
def test_nothing_after_connection_close_is_served(node, upstream, key):
    client = node.connect()
    last = request_bytes("POST", "/last", "", {"Connection": "close"}, key=key)
    client.send(last + request_bytes("POST", "/more"))
    assert client.response()["Connection"] == "close" and client.is_closed()
    assert len(upstream.requests) == 1


@on_both_paths
def test_a_client_that_has_closed_its_sending_side_gets_its_answer(node, key):
    client = node.begin("POST", "/", "x", key=key)
    client.socket.shutdown(socket.SHUT_WR)
    assert client.response().json == {"n": 1}


@on_both_paths
def test_an_http_1_0_client_gets_no_chunks_and_needs_no_host(node, upstream, key):
    upstream.answer(200, chunked("a", "b", ""), CHUNKED)
    client = node.begin("POST", "/", "x", key=key, version="1.0", host=None)
    answer = client.response()
    assert (answer.body, answer["Transfer-Encoding"]) == (b"ab", None)
    assert client.is_closed()
    sent = upstream.requests[0]
    assert (sent.version, sent["Host"], sent["Via"]) == ("1.1", upstream.authority, "1.0 picket")


def test_an_http_1_0_connection_stays_open_only_if_asked(node):
    client = node.connect()
    kept = client.request("GET", "/", None, {"Connection": "Keep-Alive"}, version="1.0")
    assert kept["Connection"] == "keep-alive"
    assert client.request("GET", "/", version="1.0").status == 200 and client.is_closed()


@on_both_paths
def test_an_http_1_0_client_can_tell_that_a_stream_was_cut(node, upstream, key):
    held = upstream.hold()
    client = node.begin("POST", "/", "x", key=key, version="1.0")
    held.send(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunked("part"))
    client.head()
    held.cut()
    with pytest.raises(Cut):
        client.read_body()


def test_clients_that_stall_do_not_hold_up_others(node):
    stalled = [node.connect() for _ in range(100)]
    for client in stalled:
        client.send("POST / HTTP/1.1\r\nHost: ")
    assert node.post("/", key="k").status == 200

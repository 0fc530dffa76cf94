"""Where a message's body begins and ends, in both directions."""

import time

import pytest
from harness import Cut, chunked, on_both_paths, request_bytes

CHUNKED = {"Transfer-Encoding": "chunked"}
STREAM = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
ORNATE = b'3;name="a;b"\r\nabc\r\n00A\r\n0\r\n\r\n12345\r\n0\r\nChecksum: 1\r\n\r\n'
ORNATE_CONTENT = b"abc0\r\n\r\n12345"


def trickle(send, data):
    for byte in data:
        send(bytes([byte]))
        time.sleep(0.001)


@on_both_paths
def test_chunked_messages_may_arrive_a_byte_at_a_time(node, upstream, key):
    upstream.then(lambda call: (trickle(call.send, STREAM + ORNATE), call.finish()))
    client = node.connect()
    trickle(client.send, request_bytes("POST", "/", ORNATE, CHUNKED, key=key))
    assert client.response().body == upstream.requests[0].body == ORNATE_CONTENT
    assert client.request("GET", "/").json == {"n": 2}


def test_an_operations_chunked_body_is_forwarded_with_its_length(node, upstream):
    node.post("/", chunked("ab", "c", ""), CHUNKED, key="k")
    sent = upstream.requests[0]
    assert (sent["Content-Length"], sent["Transfer-Encoding"]) == ("3", None)


def test_a_trailer_does_not_become_a_header(node, upstream):
    node.post("/", "0\r\nFencing-Token: 9\r\n\r\n", CHUNKED, fence="f", token=1)
    assert upstream.requests[0].values("Fencing-Token") == ["1"]


@on_both_paths
@pytest.mark.parametrize("body, length", [(None, None), ("", "0")])
def test_no_body_and_an_empty_body_stay_apart(node, upstream, key, body, length):
    node.request("DELETE", "/", body, key=key)
    sent = upstream.requests[0]
    assert (sent["Content-Length"], sent["Transfer-Encoding"]) == (length, None)


@pytest.mark.parametrize("token", [None, 1])
def test_a_read_keeps_its_body(node, upstream, token):
    node.request("GET", "/search", "query", fence="f", token=token)
    assert upstream.requests[0].body == b"query"


def test_a_request_that_is_no_operation_streams_to_the_upstream(node, upstream):
    held = upstream.hold(reads_body=False)
    client = node.begin("POST", "/", chunked("first"), CHUNKED)
    held.wait()
    assert next(held.wire.pieces()) == b"first"
    client.send(chunked("second", ""))
    assert held.wire.read_body().body == b"second"
    held.release()
    assert client.response().status == 200


def test_an_upload_that_breaks_off_does_not_look_whole_to_the_upstream(node, upstream):
    held = upstream.hold(reads_body=False)
    client = node.begin("POST", "/", chunked("first"), CHUNKED)
    held.wait()
    client.close()
    with pytest.raises(Cut):
        held.wire.read_body()


@on_both_paths
def test_a_streamed_answer_is_relayed_as_it_arrives(node, upstream, key):
    held = upstream.hold()
    client = node.begin("POST", "/", key=key)
    held.send(STREAM)
    assert client.head().status == 200
    for event in (b"data: 1\n\n", b"data: 2\n\n"):
        held.send(chunked(event))
        assert next(client.pieces()) == event
    held.finish(chunked(""))
    assert client.read_body().body == b""


@pytest.mark.parametrize(
    "method, key, head, length",
    [
        ("HEAD", None, "200 OK\r\nContent-Length: 50", "50"),
        ("HEAD", None, "200 OK\r\nTransfer-Encoding: chunked", None),
        ("GET", None, "304 Not Modified\r\nContent-Length: 50", "50"),
        ("GET", None, "204 No Content\r\nContent-Length: 0", None),
        ("PUT", "k", "204 No Content", None),
        ("PUT", "k", "304 Not Modified\r\nContent-Length: 50", "50"),
    ],
)
def test_an_answer_without_a_body_ends_at_its_head(node, upstream, method, key, head, length):
    upstream.then(lambda call: call.finish(f"HTTP/1.1 {head}\r\n\r\n"))
    client = node.connect()
    answer = client.request(method, "/", key=key)
    assert (answer.status, answer["Content-Length"]) == (int(head[:3]), length)
    assert client.request("GET", "/").json == {"n": 2}


@on_both_paths
@pytest.mark.parametrize("line", ["HTTP/1.0 200 OK", "HTTP/1.1 200 ", "HTTP/1.1 200"])
def test_an_answer_that_ends_with_its_connection_keeps_the_clients_open(node, upstream, key, line):
    upstream.then(lambda call: call.cut(f"{line}\r\n\r\nall of it"))
    client = node.connect()
    answer = client.request("POST", "/", key=key)
    assert (answer.version, answer.status, answer.body) == ("1.1", 200, b"all of it")
    assert client.request("GET", "/").json == {"n": 2}


def test_a_passing_answer_that_is_cut_short_is_cut_for_the_client_too(node, upstream):
    upstream.then(lambda call: call.cut(STREAM + chunked("part")))
    with pytest.raises(Cut):
        node.get("/")

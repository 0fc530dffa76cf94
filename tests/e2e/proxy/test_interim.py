"""Answers that come before the request has ended: 1xx, and an upstream's early verdict."""

import pytest
from harness import on_both_paths

EXPECT = {"Expect": "100-continue", "Content-Length": 4}
HINTS = "HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n"
LARGE = bytes(24 << 20)  # more than the sockets between picket and the upstream can hold


@on_both_paths
def test_a_client_is_invited_to_send_its_body_even_if_the_upstream_is_mute(node, upstream, key):
    client = node.begin("POST", "/", None, EXPECT, key=key)
    assert client.head().status == 100
    client.send("body")
    answer = client.response()
    assert (answer.status, answer.interim, upstream.requests[0].body) == (200, [], b"body")


def test_picket_meets_the_expectation_of_an_operation_itself(node, upstream):
    client = node.begin("POST", "/", None, EXPECT, key="k")
    assert client.head().status == 100 and not upstream.wires
    client.send("body")
    assert upstream.wait_for(1)["Expect"] is None


def test_the_upstreams_invitation_reaches_the_client_once(node, upstream):
    held = upstream.hold(reads_body=False)
    client = node.begin("POST", "/", None, EXPECT)
    held.send("HTTP/1.1 100 Continue\r\n\r\n")
    assert client.head().status == 100
    client.send("body")
    assert held.wire.read_body().body == b"body"
    held.release()
    assert client.response().interim == []


def test_a_body_that_would_be_refused_is_not_invited(serve):
    client = serve('defaults.max_body = "3B"').begin("POST", "/", None, EXPECT, key="k")
    answer = client.response()
    assert (answer.error, answer.interim) == ("body_too_large", [])
    assert client.is_closed()


@on_both_paths
@pytest.mark.parametrize("version, links", [("1.1", ["</a.css>"] * 2), ("1.0", [])])
def test_interim_answers_reach_the_clients_that_know_them(node, upstream, key, version, links):
    upstream.then(lambda call: (call.send(HINTS * 2), call.release(201)))
    answer = node.post("/", key=key, version=version)
    assert (answer.status, [head["Link"] for head in answer.interim]) == (201, links)


def test_an_interim_answer_is_not_replayed(node, upstream):
    upstream.then(lambda call: (call.send(HINTS), call.release(201)))
    node.post("/", key="k")
    replay = node.post("/", key="k")
    assert (replay.status, replay.interim, replay["Link"]) == (201, [], None)


@on_both_paths
@pytest.mark.parametrize("closes", [False, True])
def test_an_upstream_may_answer_before_it_has_read_the_body(node, upstream, key, closes):
    early = "HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nno"
    upstream.then(lambda call: call.cut(early) if closes else call.send(early), reads_body=False)
    answer = node.post("/", LARGE, key=key)
    assert (answer.status, answer.body) == (413, b"no")
    assert node.post("/", "small", key=key).status == 200
    assert upstream.requests[1].connection == 2


@on_both_paths
def test_an_upstream_that_accepts_early_still_gets_the_whole_body(node, upstream, key):
    def accept_and_read(call):
        call.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        size = sum(map(len, call.wire.pieces()))
        call.finish(f"8\r\n{size}\r\n0\r\n\r\n")

    upstream.then(accept_and_read, reads_body=False)
    assert node.post("/", LARGE, key=key).json == len(LARGE)

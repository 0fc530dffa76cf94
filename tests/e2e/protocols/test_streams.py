"""Answers to operations that arrive piece by piece."""

import os

import pytest
from harness import Cut, chunked, on_both_paths, response_bytes

EVENTS = [f"data: {number}\n\n".encode() for number in range(3)]
STREAM = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
MORE_THAN_SOCKETS_HOLD = os.urandom(1 << 20) * 24


def open_stream(node, upstream, **options):
    """Returns once the client has the head."""
    held = upstream.hold()
    client = node.begin("POST", "/chat", **options)
    held.send(response_bytes(200, None, STREAM))
    assert client.head()["Content-Type"] == "text/event-stream"
    return client, held


def take(pieces, size):
    data = b""
    while len(data) < size:
        data += next(pieces)
    return data


@on_both_paths
def test_each_event_arrives_before_the_next_is_sent(node, upstream, key):
    client, held = open_stream(node, upstream, key=key)
    pieces = client.pieces()
    for event in EVENTS:
        held.send(chunked(event))
        assert take(pieces, len(event)) == event
    held.finish(chunked(""))
    assert not b"".join(pieces)


def test_a_stream_that_has_ended_survives_a_crash(node, upstream):
    client, held = open_stream(node, upstream, key="k")
    held.finish(chunked(*EVENTS, ""))
    assert client.read_body().body == b"".join(EVENTS)
    replay = node.kill().start().post("/chat", key="k")
    assert replay.is_replay and replay.body == b"".join(EVENTS)
    assert replay["Content-Type"] == "text/event-stream"


def test_a_client_that_lost_its_stream_gets_all_of_it_on_a_retry(node, upstream):
    client, held = open_stream(node, upstream, key="k")
    held.send(chunked(EVENTS[0]))
    client.close(reset=True)
    retry = node.begin("POST", "/chat", key="k")
    held.finish(chunked(*EVENTS[1:], ""))
    assert retry.response().body == b"".join(EVENTS)
    assert len(upstream.requests) == 1


def test_a_cut_stream_is_cut_for_the_client_and_never_replayed(node, upstream):
    client, held = open_stream(node, upstream, key="k")
    held.cut(chunked(EVENTS[0]))
    pieces = client.pieces()
    assert take(pieces, len(EVENTS[0])) == EVENTS[0]
    with pytest.raises(Cut):
        list(pieces)
    assert node.post("/chat", key="k").error == "outcome_unknown"


def test_a_stream_that_goes_on_after_the_timeout_is_replayed_whole(serve, upstream):
    node = serve('defaults.timeout = "2s"')
    client, held = open_stream(node, upstream, key="k")
    held.send(chunked(EVENTS[0]))
    with pytest.raises(Cut):
        client.read_body()
    held.finish(chunked(*EVENTS[1:], ""))
    assert node.post("/chat", key="k").body == b"".join(EVENTS)


def test_an_open_stream_holds_back_a_higher_token(serve, upstream):
    node = serve('defaults.wait = "100ms"')
    client, held = open_stream(node, upstream, fence="f", token=1)
    assert node.put("/", fence="f", token=2).error == "fence_draining"
    held.finish(chunked(""))
    client.read_body()
    assert node.put("/", fence="f", token=2).status == 200


@pytest.mark.parametrize("max_body", ["1GiB", "64KiB"])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_paused_client_holds_neither_key_nor_fence(serve, upstream, max_body, is_chunked):
    node = serve(f'defaults = {{ max_recorded = "32MiB", max_body = "{max_body}", wait = "25s" }}')
    body = MORE_THAN_SOCKETS_HOLD
    upstream.answer(200, *((chunked(body, ""), STREAM) if is_chunked else (body,)))
    paused = node.begin("POST", "/export", key="k", fence="f", token=1)
    paused.head()
    assert node.put("/", fence="f", token=2).error is None
    assert node.post("/export", key="k", fence="f", token=2).body == body
    assert paused.read_body().body == body


def test_a_slow_client_gets_its_whole_answer_when_the_spool_is_full(serve, upstream):
    node = serve('max_spool = "256KiB"')
    answer = upstream.answer(200, MORE_THAN_SOCKETS_HOLD)
    client = node.begin("POST", "/export", fence="f", token=1)
    client.head()
    answer.ended.wait(2)  # long enough for picket to give up waiting for the client
    assert client.read_body().body == MORE_THAN_SOCKETS_HOLD

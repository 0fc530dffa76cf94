"""An answer that a client has had whole is replayed, whatever else has run out."""

import os

import pytest
from harness import Cut, chunked
from harness.board import at_once

MIB = 1 << 20
IN_CHUNKS = b"HTTP/1.1 201 Created\r\nTransfer-Encoding: chunked\r\n\r\n"


@pytest.fixture
def unspooled(serve, tmp_path):
    """Starts a node that cannot create a spool file."""

    def start(config=""):
        (tmp_path / "spool").mkdir()
        node = serve(f'spool_dir = "{tmp_path / "spool"}"\n{config}')
        (tmp_path / "spool").rmdir()
        return node

    return start


def test_with_more_clients_than_descriptors_for_their_answers(serve, upstream, few_descriptors):
    few_descriptors(160)
    node, answer = serve(), os.urandom(100_000)
    upstream.handler = lambda call: call.release(201, answer)
    clients = [node.connect() for _ in range(80)]
    for number, client in enumerate(clients):
        client.begin("POST", "/", key=f"k{number}")
    firsts = [client.response() for client in clients]
    assert {first.error for first in firsts} - {"overloaded"} == {None}
    for number, first in enumerate(firsts):
        clients[number].close()
        retry = node.post("/", key=f"k{number}")
        assert (retry.body, retry.is_replay) == (answer, first.status == 201)


def test_with_no_spool_large_answers_take_turns_in_memory(unspooled, upstream):
    node, answer = unspooled(), os.urandom(MIB)
    upstream.answer(201, answer)
    upstream.handler = lambda call: call.finish(IN_CHUNKS + chunked(answer, ""))
    keys = [f"k{number}" for number in range(7)]  # at 8 MiB each, more than fit at a time
    firsts = at_once(*(lambda key=key: node.post("/", key=key) for key in keys))
    assert sum(first.status == 201 for first in firsts) > 3
    for key, first in zip(keys, firsts):
        assert first.error == "overloaded" or first.body == answer
        retry = node.post("/", key=key)
        assert (retry.body, retry.is_replay) == (answer, first.status == 201)


def test_an_answer_that_cannot_be_kept_is_not_given_whole(unspooled, upstream):
    node = unspooled(
        '[defaults]\nmax_recorded = "32MiB"\n[[route]]\npath = "/hasty"\ntimeout = "2s"'
    )
    start = IN_CHUNKS + chunked(bytes(200_000))
    endless = upstream.then(lambda call: call.send(start))
    first = node.begin("POST", "/", key="endless")
    first.head()
    pieces, size = first.pieces(), 0
    while size < 200_000:  # by then it has all the memory for such answers
        size += len(next(pieces))
    upstream.answer(201, bytes(MIB))
    with pytest.raises(Cut):
        node.post("/hasty", key="k")
    endless.finish(chunked(""))
    assert not b"".join(pieces) and len(node.post("/", key="endless").body) == 200_000
    assert node.post("/hasty", key="k").error == "response_gone" and len(upstream.requests) == 2

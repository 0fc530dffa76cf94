"""Clients that take too long. The timeouts are fixed, so one test waits for all of them."""

import time

import pytest
from harness import PATIENCE, Cut
from harness.board import at_once


@pytest.mark.full
def test_each_kind_of_slow_client_is_dropped_after_its_time(node, upstream):
    def seconds_until_dropped(opening, drip=""):
        began, client = time.monotonic(), node.connect()
        client.send(opening)
        while client.is_silent(1):
            assert time.monotonic() < began + 75 + PATIENCE, f"{opening!r} is still connected"
            client.send(drip)
        return time.monotonic() - began

    upstream.answer(200, bytes(64 << 20))
    deaf = node.begin("GET", "/large")
    upload = "PUT / HTTP/1.1\r\nHost: h\r\nIdempotency-Key: k\r\nContent-Length: 9999\r\n\r\n"
    idle, head, stalled, dripping = at_once(
        lambda: seconds_until_dropped(""),
        lambda: seconds_until_dropped("GET / HTTP/1.1\r\nSlow: ", "x"),
        lambda: seconds_until_dropped(upload),
        lambda: seconds_until_dropped(upload, "x"),
    )
    assert idle > 74 and 29 < head < idle and stalled > 59 and dripping > 59
    node.access_log(3)
    with pytest.raises(Cut):
        deaf.response()
    assert node.put("/", key="k").json == {"n": 2}

"""Writes under a lower token end before anything under a higher one is forwarded."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest


def hold_write(node, upstream, **options):
    held = upstream.hold()
    client = node.begin("PUT", "/file", "old", fence="f", **options)
    held.wait()
    return held, client


@pytest.mark.parametrize("method, old_token", [("PUT", 1), ("GET", 1), ("PUT", None)])
def test_a_higher_token_waits_for_the_write_in_flight(node, upstream, method, old_token):
    held, old = hold_write(node, upstream, token=old_token)
    new = node.begin(method, "/file", fence="f", token=2)
    assert new.is_silent() and len(upstream.requests) == 1
    held.release()
    assert (old.response().json, new.response().json) == ({"n": 1}, {"n": 2})


def test_a_token_that_has_to_wait_raises_the_fence_at_once(serve, upstream):
    node = serve('defaults.wait = "20ms"')
    hold_write(node, upstream, token=1)
    assert node.put("/file", fence="f", token=2).error == "fence_draining"
    assert node.put("/file", fence="f", token=1).error == "stale_token"
    assert node.put("/file", fence="f", token=2).error == "fence_draining"
    assert len(upstream.requests) == 1


def test_the_same_token_other_fences_and_plain_reads_do_not_wait(node, upstream):
    hold_write(node, upstream, token=1)
    assert node.put("/file", fence="f", token=1).status == 200
    assert node.put("/file", fence="g", token=2).status == 200
    assert node.get("/file", fence="f").status == 200


def test_the_drain_waits_for_every_old_write(serve, upstream):
    node = serve('defaults.wait = "20ms"')
    for held, client in [hold_write(node, upstream, token=1) for _ in range(3)]:
        assert node.put("/file", fence="f", token=2).error == "fence_draining"
        held.release()
        client.response()
    assert node.put("/file", fence="f", token=2).status == 200


def test_a_waiter_that_is_overtaken_is_refused_when_it_wakes(serve, upstream):
    node = serve('route = [{ path = "/hasty", wait = "0s" }]')
    held, _ = hold_write(node, upstream, token=1)
    waiter = node.begin("PUT", "/file", fence="f", token=2)
    assert waiter.is_silent()
    assert node.put("/hasty", fence="f", token=3).error == "fence_draining"
    held.release()
    assert waiter.response().error == "stale_token"
    assert len(upstream.requests) == 1


def test_a_write_whose_client_has_left_still_holds_the_fence(serve, upstream):
    node = serve('defaults.wait = "50ms"')
    _, client = hold_write(node, upstream, token=1)
    client.close(reset=True)
    assert node.put("/file", fence="f", token=2).error == "fence_draining"


def test_a_write_holds_the_fence_until_its_answer_has_ended(serve, upstream):
    node = serve('defaults.wait = "20ms"')
    held, client = hold_write(node, upstream, token=1)
    held.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
    client.head()
    assert node.put("/file", fence="f", token=2).error == "fence_draining"
    held.finish("0\r\n\r\n")
    client.read_body()
    assert node.put("/file", fence="f", token=2).status == 200


def test_a_slow_upload_holds_nothing_and_is_checked_when_it_is_whole(node, upstream):
    slow = node.begin("PUT", "/file", "ol", {"Content-Length": 3}, fence="f", token=1)
    assert node.put("/file", "new", fence="f", token=2).status == 200
    slow.send("d")
    assert slow.response().error == "stale_token"
    assert [request.body for request in upstream.requests] == [b"new"]


def test_an_unknown_write_holds_the_fence_for_settle_and_its_key_for_good(serve, upstream):
    node = serve('defaults.settle = "400ms"')
    held, client = hold_write(node, upstream, token=1, key="k")
    before_the_cut = time.monotonic()
    held.cut()
    assert client.response().error == "outcome_unknown"
    assert node.put("/file", fence="f", token=2).status == 200
    assert time.monotonic() - before_the_cut > 0.39
    assert node.put("/file", "old", fence="f", token=2, key="k").error == "outcome_unknown"


def test_an_unknown_write_that_never_settles_holds_back_only_higher_tokens(serve, upstream):
    node = serve('defaults = { settle = "never", wait = "50ms" }')
    upstream.answer(504)
    node.put("/file", fence="f", token=1)
    assert node.put("/file", fence="f", token=1).status == 200
    assert node.put("/file", fence="f", token=2).error == "fence_draining"


def test_a_lingering_write_holds_the_fence_whatever_settle_says(serve, upstream):
    node = serve('defaults = { timeout = "300ms", settle = "0s", wait = "50ms" }')
    _, client = hold_write(node, upstream, token=1)
    assert client.response().error == "outcome_unknown"
    assert node.put("/file", fence="f", token=2).error == "fence_draining"


def test_racing_writers_reach_the_upstream_in_order_and_never_overlap(node, upstream):
    lock, steps = threading.Lock(), []

    def write_slowly(call):
        for _ in ("begins", "ends"):
            with lock:
                steps.append(int(call.request["Fencing-Token"]))
            time.sleep(0.002)
        call.release()

    upstream.handler = write_slowly
    tokens = [1 + index // 8 + index % 3 for index in range(160)]
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda token: node.put("/file", fence="f", token=token), tokens))
    assert {answer.error for answer in answers} <= {None, "stale_token"}
    assert len(steps) == 2 * sum(answer.status == 200 for answer in answers)
    assert steps == sorted(steps) and steps[-1] == max(tokens)

"""A graceful stop."""

import contextlib
import signal

import pytest
from harness import eventually
from harness.board import Board, ok


def begin_stop(node, number=signal.SIGTERM):
    node.signal(number)
    node.wait_for_message("stopping")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_an_attempt_under_way_is_finished_and_recorded(node, upstream, number):
    held = upstream.hold()
    client = node.begin("POST", "/orders", key="k")
    held.wait()
    begin_stop(node, number)
    assert client.is_silent()
    held.release(201, "made")
    answer = client.response()
    assert (answer.body, answer["Connection"]) == (b"made", "close")
    client.close()
    node.wait()
    assert node.start().post("/orders", key="k").body == b"made"


@pytest.mark.parametrize("threads", [1, 2])
def test_reads_and_leases_go_on_while_attempts_finish(serve, upstream, threads):
    node = serve(f"threads = {threads}")
    board = Board(node)
    claims = {verb: board.claim(verb) for verb in ("renew", "release", "complete")}
    held = upstream.hold()
    write = node.begin("POST", "/orders", key="k")
    held.wait()
    begin_stop(node)
    assert (node.api.get("/healthz").status, node.api.get("/readyz").status) == (200, 503)
    assert node.post("/orders", key="new").error == board.try_claim("new").error == "overloaded"
    slow = node.connect()
    slow.send("GET / HTTP/1.1\r\n")
    assert slow.is_silent(1.2)  # beyond the grace of a head
    slow.send("Host: a\r\n\r\n")
    assert slow.response("GET").status == 200
    for verb, claim in claims.items():
        ok(board.use(claim, verb))
    held.release(201)
    assert write.response().status == 201
    node.wait()


def test_an_attempt_whose_client_has_left_is_finished_too(node, upstream):
    held = upstream.hold()
    client = node.begin("POST", "/orders", key="k")
    held.wait()
    client.close(reset=True)
    begin_stop(node)
    assert held.wire.is_silent()
    held.release(201, "made")
    node.wait()
    assert node.start().post("/orders", key="k").body == b"made"


@pytest.mark.parametrize("is_lingering", [False, True])
def test_a_silent_upstream_does_not_hold_the_stop_for_linger(serve, upstream, is_lingering):
    node = serve('defaults = { timeout = "500ms", linger = "1h" }')
    held = upstream.hold()
    client = node.begin("POST", "/orders", key="k")
    held.wait()
    if not is_lingering:
        begin_stop(node)
    assert client.response().error == "outcome_unknown"
    client.close()
    if is_lingering:
        begin_stop(node)
    node.wait()
    assert node.start().post("/orders", key="k").error == "outcome_unknown"


def test_a_waiting_request_is_told_to_come_back(serve, upstream):
    node = serve('defaults.wait = "1h"')
    held = upstream.hold()
    node.begin("PUT", "/file", fence="f", token=1)
    held.wait()
    waiter = node.begin("PUT", "/file", fence="f", token=2)
    eventually(lambda: node.get("/file", fence="f", token=1).error == "stale_token")
    begin_stop(node)
    assert waiter.response().error == "fence_draining"
    waiter.close()
    held.release()
    node.wait()


def test_a_read_under_way_is_finished_and_idle_connections_are_closed(node, upstream):
    idle = node.connect()
    idle.request("GET", "/")
    held = upstream.hold()
    reader = node.begin("GET", "/")
    held.wait()
    begin_stop(node)
    assert idle.is_closed()
    held.release(200, "read")
    assert reader.response().body == b"read"
    reader.close()
    node.wait()


def test_the_same_ports_can_be_used_again_at_once(serve, reserve):
    node = serve(listen=reserve(), api_listen=reserve())
    client = node.connect()
    client.request("GET", "/")
    assert node.restart().get("/").status == 200


def test_an_upload_that_ends_during_the_stop_is_not_sent(node, upstream):
    client = node.begin(
        "POST", "/orders", None, {"Content-Length": 1, "Expect": "100-continue"}, key="k"
    )
    assert client.head().status == 100
    begin_stop(node)
    client.send("x")
    assert client.response().error == "overloaded"
    client.close()
    node.wait()
    assert node.start().post("/orders", "x", key="k").json == {"n": 1}


def test_the_api_stays_open_for_a_write_that_is_no_operation(node, board, upstream):
    claim, held = board.claim("t"), upstream.hold()
    client = node.begin("POST", "/slow")
    held.wait()
    node.signal(signal.SIGTERM)
    eventually(lambda: node.api.get("/readyz").status == 503)
    for _ in range(20):
        assert board.use(claim, "renew").status == 200
    held.release(201)
    assert client.response().status == 201
    node.wait()


def test_a_write_that_is_no_operation_is_not_begun_during_the_stop(node, upstream):
    held = upstream.hold()
    client = node.begin("POST", "/orders", key="k")
    held.wait()
    begin_stop(node)
    eventually(lambda: node.api.get("/readyz").status == 503)
    assert node.post("/keyless").error == "overloaded"
    assert len(upstream.requests) == 1
    held.release(201)
    assert client.response().status == 201
    node.wait()


def test_the_streamed_answer_to_a_write_does_not_keep_the_listeners_open(serve, upstream):
    node, held = serve('defaults.timeout = "1h"'), upstream.hold()
    idle, client = node.connect(), node.begin("POST", "/stream")
    idle.request("OPTIONS", "*", None, {"Max-Forwards": 0})
    held.send("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\na")
    assert client.head().status == 200
    begin_stop(node)
    assert idle.is_closed()
    held.finish("b")
    assert client.read_body().body == b"ab"
    node.wait()


def test_a_trickled_upload_does_not_hold_the_stop(serve, upstream):
    node, held = serve('defaults.timeout = "1s"'), upstream.hold(reads_body=False)
    client = node.begin("POST", "/upload", None, {"Content-Length": 1_000_000})
    client.send("x")
    held.wait()
    begin_stop(node)

    def has_exited():
        with contextlib.suppress(OSError):
            client.send("x")
        return node.process.poll() is not None

    eventually(has_exited)
    node.wait()

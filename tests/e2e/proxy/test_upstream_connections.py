"""How picket reaches the upstream, and when it uses a connection again."""

import socket

import pytest
from harness import on_both_paths, response_bytes


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_clients_share_upstream_connections(node, upstream, method):
    for number in range(20):
        node.request(method, "/", None, {"Connection": "close"}, key=number)
    assert len(upstream.requests) == 20 and len(upstream.wires) <= 10


@on_both_paths
@pytest.mark.parametrize(
    "answer",
    [
        response_bytes(200, "a", {"Connection": "close"}),
        response_bytes(200, "a", version="1.0"),
        response_bytes(200, "a") + response_bytes(200, "for nobody"),
    ],
    ids=["close", "HTTP/1.0", "excess"],
)
def test_a_connection_that_is_spent_is_not_used_again(node, upstream, key, answer):
    upstream.then(lambda call: call.finish(answer))
    assert node.post("/", key=key).body == b"a"
    assert node.get("/").json == {"n": 2}
    assert upstream.requests[1].connection == 2


@on_both_paths
def test_a_write_is_not_sent_on_a_connection_that_the_upstream_has_closed(node, upstream, key):
    node.get("/")
    upstream.close_connections()
    assert node.post("/", key=key).json == {"n": 2}


@pytest.mark.parametrize("method, error", [("GET", None), ("PUT", "upstream_unreachable")])
def test_only_a_read_is_repeated_when_a_pooled_connection_fails(node, upstream, method, error):
    node.get("/")
    upstream.then(lambda call: call.cut())
    assert node.request(method, "/").error == error
    assert len(upstream.requests) == (2 if error else 3)


def test_an_answer_that_came_too_late_goes_to_no_other_client(serve, upstream):
    node = serve('route = [{ path = "/slow", timeout = "300ms" }]')
    held = upstream.hold()
    assert node.get("/slow").status == 504
    held.release(200, "late")
    assert node.get("/").json == {"n": 2}


def test_the_upstream_may_have_a_name(serve, upstream):
    node = serve(upstream=f"http://localhost:{upstream.port}")
    assert node.post("/", key="k").status == 200
    assert upstream.requests[0]["Host"] == f"localhost:{upstream.port}"


@pytest.mark.only_if(has_ipv6(), reason="it needs an IPv6 address on the loopback interface")
def test_both_sides_may_be_ipv6(serve, upstreams):
    upstream = upstreams(host="::1")
    node = serve(upstream=upstream.url, listen="[::1]:0", api_listen="[::1]:0")
    upstream.answer(201, "", {"Location": f"{upstream.url}/a"})
    assert node.post("/", key="k")["Location"] == f"{node.url}/a"
    sent = upstream.requests[0]
    assert (sent["Host"], sent["X-Forwarded-For"]) == (upstream.authority, "::1")
    assert node.api.get("/healthz").status == 200

"""WebSockets are tunnelled, except behind a fence. picket never looks at their frames."""

import concurrent.futures
import os
import socket

import pytest
from harness import request_bytes, response_bytes

UPGRADE = {"Connection": "keep-alive, Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Key": "a"}
AGREED = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Accept": "b"}


def receive(sock, size):
    data = bytearray()
    while len(data) < size and (piece := sock.recv(size - len(data))):
        data += piece
    return bytes(data)


@pytest.fixture
def open_tunnel(serve):
    """Gives the client's socket and the upstream's, and closes both before the nodes stop."""
    wires = []

    def open_one(node, upstream, client_first=b"", server_first=b""):
        """`..._first` is sent in one packet with a head."""
        held, client = upstream.hold(), node.connect()
        client.send(request_bytes("GET", "/socket", None, UPGRADE) + client_first)
        held.send(response_bytes(101, None, AGREED) + server_first)
        wires.extend([client, held.wire])
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            head += receive(client.socket, 1) or pytest.fail(f"the answer ended after {head}")
        assert head.startswith(b"HTTP/1.1 101 ")
        assert all(f"\r\n{name}: {value}\r\n".encode() in head for name, value in AGREED.items())
        return client.socket, held.wire.socket

    yield open_one
    for wire in wires:
        wire.close()


def test_the_handshake_and_the_bytes_right_behind_it_get_through(node, upstream, open_tunnel):
    client, server = open_tunnel(node, upstream, client_first=b"early", server_first=b"hello")
    [request] = upstream.requests
    assert [request[name] for name in UPGRADE] == ["Upgrade", "websocket", "a"]
    assert (receive(client, 5), receive(server, 5)) == (b"hello", b"early")


def test_both_sides_can_send_much_at_once(node, upstream, open_tunnel):
    client, server = open_tunnel(node, upstream)
    up, down = os.urandom(16 << 20), os.urandom(16 << 20)
    with concurrent.futures.ThreadPoolExecutor(3) as threads:
        threads.submit(client.sendall, up)
        threads.submit(server.sendall, down)
        at_server = threads.submit(receive, server, len(up))
        assert receive(client, len(down)) == down and at_server.result() == up


def test_a_tunnel_can_have_tls_on_both_sides(serve, upstreams, ca, open_tunnel):
    certificate = ca.issue()
    upstream = upstreams(tls=certificate.server_context())
    config = f"""
        tls = {{ cert = "{certificate.cert}", key = "{certificate.key}" }}
        defaults.ca_file = "{ca.cert}"
    """
    node = serve(config, upstream=upstream.url, tls=ca.client_context())
    ends = open_tunnel(node, upstream)
    for sender, receiver in (ends, ends[::-1]) * 2:
        sender.sendall(message := os.urandom(40_000))
        assert receive(receiver, len(message)) == message


def test_each_side_closes_by_itself(node, upstream, open_tunnel):
    client, server = open_tunnel(node, upstream)
    client.shutdown(socket.SHUT_WR)
    assert server.recv(1) == b""
    server.sendall(b"goodbye")
    server.close()
    assert receive(client, 100) == b"goodbye"


def test_a_quiet_tunnel_outlasts_the_routes_timeout(serve, upstream, open_tunnel):
    client, server = open_tunnel(serve('defaults.timeout = "2s"'), upstream)
    assert upstream.wires[0].is_silent(2.5)
    client.sendall(b"ping")
    assert receive(server, 4) == b"ping"


def test_an_open_tunnel_does_not_keep_picket_from_stopping(node, upstream, open_tunnel):
    client, server = open_tunnel(node, upstream)
    node.stop()
    assert client.recv(1) == server.recv(1) == b""


@pytest.mark.parametrize("protocol", ["http", "s3", "mcp"])
def test_a_websocket_behind_a_fence_is_refused(serve, upstream, protocol):
    node = serve(
        f"""
        token_in_path = true
        defaults.protocol = "{protocol}"
        route = [
            {{ path = "/fenced", fence = "f" }},
            {{ path = "/required", token = "required" }},
            {{ path = "/claim", token = "claim" }},
        ]
        """
    )
    paths = ["/fenced", "/required", "/claim", "/_picket/f/1/socket"]
    answers = [node.get(path, UPGRADE) for path in paths]
    answers += [node.get("/", UPGRADE, fence="f", token=token) for token in (None, 1)]
    assert [answer.error for answer in answers] == ["bad_request"] * 6
    assert not upstream.requests


def test_a_route_with_tokens_off_lets_a_websocket_past_the_default_fence(
    serve, upstream, open_tunnel
):
    node = serve('route = [{ path = "/socket", token = "off" }]', fence="{path}")
    client, _ = open_tunnel(node, upstream, server_first=b"hello")
    assert receive(client, 5) == b"hello"


def test_requests_after_a_declined_upgrade_are_still_checked(node, upstream):
    node.put("/", fence="f", token=2)
    upstream.answer(426)
    client = node.begin("GET", "/socket", None, UPGRADE).begin("PUT", "/", "", fence="f", token=1)
    assert (client.response().status, client.response().error) == (426, "stale_token")


@pytest.mark.parametrize("method, protocol", [("GET", "h2c"), ("POST", "websocket")])
def test_no_other_upgrade_is_offered_or_accepted(node, upstream, method, protocol):
    headers = {"Connection": "Upgrade", "Upgrade": protocol}
    upstream.answer(101, None, headers)
    assert node.request(method, "/", None, headers).error == "upstream_unreachable"
    assert upstream.requests[0]["Upgrade"] is None

"""HTTPS upstreams: nothing is sent to a server that has not proved its name."""

import os
import socket
import ssl

import pytest
from harness import chunked, on_both_paths, response_bytes, run_picket
from harness.certificates import Certificate


@pytest.fixture
def secure(upstreams, ca):
    return upstreams(tls=ca.issue().server_context())


@pytest.fixture
def trusting(serve, ca):
    """Starts a node that trusts `ca`, and calls the upstream by the name `host`."""

    def start(upstream, host="localhost", config=""):
        config = f'defaults.ca_file = "{ca.cert}"\n{config}'
        return serve(config, upstream=f"https://{host}:{upstream.port}")

    return start


def assert_nothing_is_sent(node, upstream, cause):
    for answer in (node.get("/"), node.post("/", "secret", key="k")):
        assert (answer.status, answer.error) == (502, "upstream_unreachable")
        assert cause in answer.json["detail"]
    assert not upstream.requests


@on_both_paths
def test_large_bodies_cross_in_both_directions(trusting, secure, key):
    body = os.urandom(6 << 20)
    secure.handler = lambda call: call.release(201, call.request.body[::-1])
    answer = trusting(secure).put("/file", body, key=key)
    assert answer.status == 201 and answer.body == body[::-1]


@pytest.mark.parametrize("host, sni", [("localhost", "localhost"), ("127.0.0.1", None)])
def test_sni_is_the_upstreams_name_and_never_an_address(trusting, upstreams, ca, host, sni):
    context, names = ca.issue().server_context(), []
    context.sni_callback = lambda _socket, name, _context: names.append(name)
    upstream = upstreams(tls=context)
    node = trusting(upstream, host, 'defaults.host = "preserve"')
    assert node.get("/", host="shop.test").status == 200
    assert (names, upstream.requests[0]["Host"]) == ([sni], "shop.test")


@pytest.mark.parametrize(
    "host, names, days, cause",
    [
        ("localhost", "DNS:other.test,IP:127.0.0.1", 2, "hostname mismatch"),
        ("127.0.0.1", "DNS:localhost,DNS:127.0.0.1", 2, "IP address mismatch"),
        ("localhost", "DNS:localhost", -1, "expired"),
    ],
)
def test_a_certificate_must_be_current_and_for_this_host(
    trusting, upstreams, ca, host, names, days, cause
):
    upstream = upstreams(tls=ca.issue(names, days).server_context())
    assert_nothing_is_sent(trusting(upstream, host), upstream, cause)


def test_a_chain_must_lead_to_the_ca(trusting, upstreams, ca):
    certificate = ca.intermediate().issue()
    assert trusting(upstreams(tls=certificate.server_context())).get("/").status == 200
    broken = upstreams(tls=certificate.server_context(sends_chain=False))
    assert_nothing_is_sent(trusting(broken), broken, "issuer")


def test_a_servers_certificate_cannot_vouch_for_another(trusting, upstreams, ca):
    upstream = upstreams(tls=ca.issue("DNS:other.test").issue().server_context())
    assert_nothing_is_sent(trusting(upstream), upstream, "CA certificate")


def test_a_key_is_free_after_a_failed_handshake(serve, secure, ca):
    node = serve(upstream=secure.url)
    assert_nothing_is_sent(node, secure, "issuer")
    node.configure(f'defaults.ca_file = "{ca.cert}"')
    assert node.restart().post("/", "secret", key="k").json == {"n": 1}


@on_both_paths
@pytest.mark.parametrize("size", [1, 8 << 20])
def test_a_server_that_misses_a_client_certificate_has_read_nothing(
    trusting, upstreams, ca, key, size
):
    context = ca.issue().server_context()
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.verify_mode = ssl.CERT_REQUIRED
    node = trusting(upstreams(tls=context))
    for _ in range(2):
        answer = node.post("/", b"x" * size, key=key)
        assert (answer.error, answer["X-Should-Retry"]) == ("upstream_unreachable", "true")
        assert "certificate required" in answer.json["detail"]


def test_a_ca_file_and_its_connections_serve_only_their_route(serve, secure, ca):
    node = serve(f'route = [{{ path = "/a", ca_file = "{ca.cert}" }}]', upstream=secure.url)
    assert node.get("/a").status == 200
    assert node.get("/b").error == "upstream_unreachable"
    assert len(secure.requests) == 1


def test_a_ca_file_adds_to_the_systems_cas(serve, secure, ca, tmp_path):
    config = f'defaults.ca_file = "{Certificate.root(tmp_path).cert}"'
    assert serve(config, upstream=secure.url, env={"SSL_CERT_FILE": ca.cert}).get("/").status == 200


@pytest.mark.parametrize("name", ["missing.pem", "picket.toml"])
def test_a_ca_file_without_certificates_stops_the_start(serve, secure, name):
    node = serve(f'defaults.ca_file = "{name}"', upstream=secure.url, start=False)
    done = run_picket(*node.arguments, cwd=node.folder)
    assert done.returncode == 2 and "picket.toml:1:" in done.stderr and name in done.stderr


def test_a_handshake_that_never_ends_has_sent_nothing(serve):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"https://127.0.0.1:{mute.getsockname()[1]}"
        node = serve('defaults.timeout = "300ms"', upstream=url)
        assert [node.post("/", key="k").error for _ in range(2)] == ["upstream_unreachable"] * 2


def test_a_connection_is_kept_and_replaced_once_the_server_has_closed_it(trusting, secure):
    node = trusting(secure)
    statuses = [node.get("/").status for _ in range(10)]
    assert len({request.connection for request in secure.requests}) < 10
    secure.close_connections()
    assert statuses + [node.post("/", key="k").status] == [200] * 11


@pytest.mark.parametrize("headers", [{"Transfer-Encoding": "chunked"}, {"Content-Length": None}])
def test_an_answer_that_ends_without_close_notify_may_be_cut_short(trusting, secure, headers):
    node, held = trusting(secure), secure.hold()
    client = node.begin("POST", "/", key="k")
    held.send(response_bytes(200, chunked("half"), headers))
    assert client.head().status == 200
    held.cut()
    assert node.post("/", key="k").error == "outcome_unknown"


def test_an_answer_of_no_stated_length_is_whole_at_close_notify(trusting, secure):
    def answer(call):
        call.send(response_bytes(200, "whole", {"Content-Length": None}))
        call.wire.socket.unwrap()

    secure.then(answer)
    node = trusting(secure)
    assert node.post("/", key="k").body == node.post("/", key="k").body == b"whole"
    assert len(secure.requests) == 1

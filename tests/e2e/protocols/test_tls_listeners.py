"""TLS on the proxy and the API."""

import os
import socket
import ssl
import urllib.parse

import pytest
from harness import PATIENCE, Endpoint, chunked, on_both_paths, response_bytes, run_picket


def tls_setting(cert, key):
    return f'tls = {{ cert = "{cert}", key = "{key}" }}'


@pytest.fixture
def node(serve, ca):
    """Its clients trust only the root, so it has to send its chain."""
    certificate = ca.intermediate().issue()
    return serve(tls_setting(certificate.chain, certificate.key), tls=ca.client_context())


def address_of(endpoint):
    url = urllib.parse.urlsplit(endpoint.url)
    return url.hostname, url.port


def test_both_listeners_speak_tls(node):
    assert node.url.startswith("https://") and node.api.url.startswith("https://")
    claim = node.api.post("/v1/claims", {"task": "t", "owner": "me", "ttl_ms": 600_000}).json
    assert node.put("/", fence="t", token=claim["token"]).status == 200
    assert node.put("/", fence="t").error == "token_required"


def test_the_command_line_verifies_the_api(node, ca):
    assert node.run("health", env={"SSL_CERT_FILE": ca.cert}).returncode == 0
    distrustful = node.run("health")
    assert distrustful.returncode == 1 and "issuer" in distrustful.stderr


def test_the_command_line_suggests_https(node):
    plain = node.run("health", "--api", node.api.url.replace("https:", "http:"))
    assert plain.returncode == 1 and "https:// URL" in plain.stderr


def test_the_upstream_and_its_redirects_know_of_tls(node, upstream):
    upstream.answer(201, "", {"Location": f"{upstream.url}/orders/7"})
    assert node.post("/orders", key="k")["Location"] == f"{node.url}/orders/7"
    assert upstream.requests[0]["X-Forwarded-Proto"] == "https"


@on_both_paths
def test_large_bodies_cross_in_both_directions(node, upstream, key):
    body = os.urandom(6 << 20)
    upstream.handler = lambda call: call.release(200, call.request.body[::-1])
    client = node.connect()
    for _ in range(2):
        assert client.request("PUT", "/", body, key=key).body == body[::-1]


def test_plain_http_is_not_served(node, upstream):
    for listener in (node, node.api):
        with pytest.raises(ConnectionError):
            Endpoint(listener.url.replace("https", "http")).get("/healthz")
    assert not upstream.requests and node.get("/").status == 200


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion:DeprecationWarning")
def test_the_oldest_version_is_1_2(node, ca):
    def limited_to(version):
        context = ca.client_context()
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
        context.minimum_version = context.maximum_version = version
        return Endpoint(node.url, context)

    assert limited_to(ssl.TLSVersion.TLSv1_2).get("/").status == 200
    with pytest.raises(ssl.SSLError, match="ALERT_PROTOCOL_VERSION"):
        limited_to(ssl.TLSVersion.TLSv1_1).get("/")


def test_a_stalled_handshake_holds_up_neither_other_clients_nor_a_stop(node):
    with socket.create_connection(address_of(node), PATIENCE) as stalled:
        stalled.sendall(b"\x16\x03\x01")
        assert node.get("/").status == 200
        node.stop()


def test_an_answer_is_recorded_after_its_client_has_vanished(node, upstream):
    held, rest = upstream.hold(), os.urandom(1 << 20)
    client = node.begin("POST", "/", key="k")
    held.send(response_bytes(200, chunked("start"), {"Transfer-Encoding": "chunked"}))
    client.head()
    client.close(reset=True)
    held.finish(chunked(rest, ""))
    assert node.post("/", key="k").body == b"start" + rest


@pytest.mark.parametrize("fault", ["another key", "no key", "no certificate"])
def test_a_pair_that_cannot_be_used_stops_the_start(serve, ca, fault):
    good = ca.issue()
    cert, key = {
        "another key": (good.cert, ca.key),
        "no key": (good.cert, "missing.key"),
        "no certificate": (good.key, good.key),
    }[fault]
    node = serve(tls_setting(cert, key), start=False)
    done = run_picket(*node.arguments, cwd=node.folder)
    assert done.returncode == 2 and "picket.toml:1:" in done.stderr and str(key) in done.stderr

"""The forwarder's TLS, and its way to hosts that are not fenced."""

import base64
import contextlib
import os
import pathlib
import socket
import ssl

import pytest
from harness import PATIENCE, Client, Endpoint, chunked
from harness.board import Board
from harness.certificates import Certificate
from harness.job import Job

CA_VARIABLES = [
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
    *("REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
]
CONNECT = b"CONNECT shop.test:443 HTTP/1.1\r\nHost: shop.test:443\r\n\r\n"
OPENED = b"HTTP/1.1 200 OK\r\n\r\n"


@pytest.fixture
def job(shop_node, tmp_path):
    """A run that waits, so that the test can be its command."""
    script = """
        note("ca", os.environ["NODE_EXTRA_CA_CERTS"])
        note("url", os.environ["PICKET_URL"])
        until("go")
    """
    with Job(tmp_path, shop_node.api.url, f"--task t --proxy {shop_node.url}", script) as job:
        job.port = int(job.noted("url").rpartition(":")[2])
        job.strict = ssl.create_default_context(cafile=job.noted("ca"))
        job.strict.verify_flags |= ssl.VERIFY_X509_STRICT
        yield job


def tls_tunnel(job, context, name="shop.test"):
    sock = socket.create_connection(("127.0.0.1", job.port), PATIENCE)
    sock.sendall(CONNECT)
    assert sock.recv(100) == OPENED
    return Client(context.wrap_socket(sock, server_hostname=name), name)


def test_bodies_pass_through_tls_as_they_arrive(job, upstream):
    job.strict.set_alpn_protocols(["h2", "http/1.1"])
    client, held = tls_tunnel(job, job.strict), upstream.hold()
    assert client.socket.selected_alpn_protocol() == "http/1.1"
    large = os.urandom(20 << 20)
    client.begin("PUT", "/file", large, {"Host": "other.test"})
    assert (held.wait()["Host"], held.request.body == large) == ("shop.test", True)
    held.send(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunked("data: 1\n\n"))
    assert client.head().status == 200 and next(client.pieces()) == b"data: 1\n\n"
    held.cut()


def test_a_hello_may_come_in_one_packet_with_its_connect(job):
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    tls = job.strict.wrap_bio(incoming, outgoing, server_hostname="shop.test")
    with contextlib.suppress(ssl.SSLWantReadError):
        tls.do_handshake()
    with socket.create_connection(("127.0.0.1", job.port), PATIENCE) as sock:
        sock.sendall(CONNECT + outgoing.read())
        assert sock.recv(len(OPENED), socket.MSG_WAITALL) == OPENED
        while tls.version() is None:
            assert incoming.write(sock.recv(65536))
            with contextlib.suppress(ssl.SSLWantReadError):
                tls.do_handshake()


def test_a_handshake_that_does_not_fit_fails_and_is_explained(job, upstream, tmp_path):
    with pytest.raises(ssl.SSLCertVerificationError, match="mismatch"):
        tls_tunnel(job, job.strict, "other.test")
    with pytest.raises(ssl.SSLCertVerificationError):
        tls_tunnel(job, Certificate.root(tmp_path).client_context())
    job.strict.set_alpn_protocols(["h2"])
    with pytest.raises(ssl.SSLError):
        tls_tunnel(job, job.strict)
    refusal = Endpoint(job.noted("url")).post("http://shop.test/orders")
    assert refusal.error == "forbidden" and b"https://shop.test" in refusal.body
    assert "unknown ca" in job.stderr and "SSL_CERT_FILE" in job.stderr
    assert not upstream.requests


def test_without_the_node_a_write_fails_and_does_not_go_direct(job, shop_node, upstream):
    shop_node.kill()
    assert tls_tunnel(job, job.strict).request("POST", "/a").error == "upstream_unreachable"
    assert Endpoint(job.noted("url")).post(f"{upstream.url}/a").error == "upstream_unreachable"
    assert not upstream.requests


def test_each_bundle_keeps_what_was_trusted_and_no_key(shell, shop_node, tmp_path):
    old = Certificate.root(tmp_path)
    pem = old.cert.read_text()
    messy = "\ufeff" + (pem + "# ours\n" + old.key.read_text() + pem).replace("\n", "\r\n").strip()
    (tmp_path / "messy.pem").write_text(messy)
    (tmp_path / "hashed").mkdir()
    (tmp_path / "hashed" / "1a2b3c4d.0").write_text(pem)
    (tmp_path / "temporary").mkdir()
    env = dict.fromkeys(CA_VARIABLES, "") | {
        "SSL_CERT_FILE": tmp_path / "messy.pem",
        "REQUESTS_CA_BUNDLE": tmp_path / "hashed",
        "NODE_EXTRA_CA_CERTS": tmp_path / "missing.pem",
        "TMPDIR": tmp_path / "temporary",
    }
    script = "".join(
        f'cp "${name}" {name}; curl -qsf --cacert {name} https://shop.test\n'
        for name in CA_VARIABLES
    )
    done = shell(script + '! grep -r PRIVATE "$TMPDIR"', **env)
    assert done.returncode == 0 and "missing.pem" in done.stderr, done.stderr
    bundles = [(shop_node.folder / name).read_text() for name in CA_VARIABLES]
    assert [each.count(pem) for each in bundles] == [1, 1, 1, 1, 1, 0]
    system = pathlib.Path(ssl.get_default_verify_paths().openssl_cafile).read_text().count("BEGIN")
    assert [each.count("BEGIN") > system for each in bundles] == [False, True, True] + [False] * 3
    assert not list((tmp_path / "temporary").iterdir())


def test_other_hosts_are_reached_through_runs_own_proxy(shell, shop_node, upstreams, tmp_path):
    root = Certificate.root(tmp_path)
    outer, near = upstreams(), upstreams(tls=root.issue().server_context())

    def play_the_model(call):
        call.send(OPENED)
        context = root.issue("DNS:model.test").server_context()
        with context.wrap_socket(call.wire.socket.dup(), server_side=True) as sock:
            sock.recv(1000)
            sock.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello")
        call.cut()

    outer.then(play_the_model)
    outer.answer(200, " there")
    outer.answer(407)
    script = f"""
        curl -qsf https://model.test
        curl -qsf http://docs.test/a
        ! curl -qsf https://refused.test
        curl -qsf -o /dev/null {near.url}
        curl -qsf -o /dev/null --noproxy '*' --request-target {near.url}/b "$PICKET_URL"
        curl -qsf -o /dev/null -d x https://shop.test
    """
    url = outer.url.replace("//", "//ann:p%40ss@")
    env = {"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,shop.test"}
    trust = {"SSL_CERT_FILE": root.cert, "CURL_CA_BUNDLE": ""}
    done = shell(script, "--allow docs.test", **env, **trust)
    assert (done.returncode, done.stdout) == (0, "hello there"), done.stderr
    assert "407" in done.stderr and "p%40ss" not in done.stderr
    targets = ["model.test:443", "http://docs.test/a", "refused.test:443"]
    assert [each.target for each in outer.requests] == targets
    login = "Basic " + base64.b64encode(b"ann:p@ss").decode()
    assert {each["Proxy-Authorization"] for each in outer.requests} == {login}
    assert [each.target for each in near.requests] == ["/", "/b"]
    assert Board(shop_node).column("operations", "fence") == ["t"]

"""A name server or a disk that hangs. stall_shim.cpp makes them."""

import contextlib
import gzip
import os
import pathlib
import subprocess

import pytest
from harness import eventually


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    source = pathlib.Path(__file__).with_name("stall_shim.cpp")
    library = tmp_path_factory.mktemp("shim") / "stall_shim.so"
    compiler = os.environ.get("CXX", "c++").split()
    subprocess.run([*compiler, "-shared", "-fPIC", source, "-o", library], check=True)
    options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": library, "ASAN_OPTIONS": options}


@contextlib.contextmanager
def stalled(node, begin):
    """Gives what `begin` returns, once that hangs."""
    (node.folder / "stall").touch()
    try:
        begun = begin()
        eventually((node.folder / "stalled").exists, "the call to hang")
        yield begun
    finally:
        (node.folder / "stall").unlink()


def test_a_slow_name_holds_up_only_its_own_route(serve, upstream, shim):
    node = serve(
        f'[[route]]\npath = "/slow"\nupstream = "http://slow.test:{upstream.port}"',
        upstream=f"http://quick.test:{upstream.port}",
        env=shim,
    )
    with stalled(node, lambda: [node.begin("GET", "/slow") for _ in range(80)]) as waiting:
        assert node.post("/quick", key="k").json == {"n": 1}
    assert {client.response().status for client in waiting} == {200}


def test_a_lookup_that_hangs_times_out_and_does_not_hold_up_a_stop(serve, upstream, shim):
    node = serve('defaults.timeout = "50ms"', upstream="http://slow.test:1", env=shim)
    with stalled(node, lambda: node.post("/", key="k")) as answer:
        assert answer.error == "upstream_unreachable" and b"Cannot resolve" in answer.body
        node.stop()


def test_a_slow_spool_holds_up_no_small_request(serve, upstream, shim):
    node, large = serve("threads = 1", env=shim), os.urandom(70_000)
    with stalled(node, lambda: node.begin("PUT", "/", large, key="up")) as upload:
        assert node.post("/", "small", key="k").json == node.post("/", "small", key="k").json
        assert node.api.get("/readyz").status == 200
    assert upload.response().status == 200 and upstream.requests[1].body == large


def test_a_small_coded_body_does_not_wait_behind_a_large_one(serve, upstream, shim):
    node, coded = serve(env=shim), {"Content-Encoding": "gzip"}
    for key, text in {"large": bytes(1 << 20), "small": b"yes"}.items():
        upstream.answer(201, gzip.compress(text), coded)
        node.post("/", key=key)
    with stalled(node, lambda: node.begin("POST", "/", b"", key="large")) as large:
        assert node.post("/", key="small").body == b"yes"
        accepted = node.post("/", b"", {"Accept-Encoding": "gzip"}, key="small")
        assert gzip.decompress(accepted.body) == b"yes"
        json = {**coded, "Content-Type": "application/json"}
        assert node.post("/", gzip.compress(b"[1]"), json, key="sent").status == 200
    assert large.response().body == bytes(1 << 20)

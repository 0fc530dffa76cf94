"""SIGHUP."""

import signal
import threading

import pytest
from harness import eventually
from harness.board import Board, at_once


def reload(node, config, message="reloaded the settings"):
    before = node.stderr.count(message)
    node.configure(config)
    node.signal(signal.SIGHUP)
    eventually(lambda: node.stderr.count(message) > before, message)


def routed_to(upstream, top=""):
    return f'{top}\n[[route]]\npath = "/orders"\nupstream = "{upstream.url}"'


@pytest.mark.parametrize("threads", [1, 4])
def test_no_request_is_dropped_or_repeated_under_load(serve, upstream, upstreams, threads):
    other, top = upstreams(), f"threads = {threads}"
    node = serve(routed_to(upstream, top))
    is_over = threading.Event()

    def write(name):
        client, sent = node.connect(), []
        while not is_over.is_set():
            sent.append(f"{name}-{len(sent)}")
            assert client.request("POST", "/orders", sent[-1], key=sent[-1]).status == 200
        return sent

    def switch():
        try:
            for target in [other, upstream] * 5:
                count = len(target.requests)
                reload(node, routed_to(target, top))
                target.wait_for(count + 8)
        finally:
            is_over.set()
        return []

    sent = sum(at_once(switch, *(lambda name=name: write(name) for name in "abcd")), [])
    arrived = [each.body.decode() for each in upstream.requests + other.requests]
    assert sorted(arrived) == sorted(sent)


def test_an_attempt_under_way_ends_on_its_old_route(serve, upstream, upstreams):
    node, other = serve(routed_to(upstream)), upstreams()
    held = upstream.hold()
    first = node.begin("POST", "/orders", "a", key="k")
    held.wait()
    reload(node, routed_to(other))
    twin = node.begin("POST", "/orders", "a", key="k")
    held.release(201, "made")
    assert first.response().body == twin.response().body == b"made"
    assert other.requests == []


@pytest.mark.parametrize("bad", ["[[route", 'defaults = { wait = "soon" }', "colour = 1"])
def test_bad_settings_leave_the_old_ones_in_force(serve, bad):
    node = serve('defaults = { key = "required" }')
    reload(node, bad, "the old settings stay in force")
    assert "picket.toml:1:" in node.stderr
    assert node.post("/orders").error == "key_required"
    reload(node, "")
    assert node.post("/orders").status == 200


def test_a_listener_cannot_move(serve):
    node = serve('listen = "127.0.0.1:0"', listen=None)
    reload(node, 'listen = "127.0.0.2:0"\ndefaults = { key = "required" }', "only at a restart")
    assert node.post("/orders").status == 200


def test_a_setting_that_needs_a_restart_is_named_and_the_rest_applies(serve):
    node = serve("threads = 1")
    reload(node, 'threads = 2\ndefaults = { key = "required" }')
    assert "these changes need a restart: threads" in node.stderr
    assert node.post("/orders").error == "key_required"


def test_a_secret_can_change_while_its_claim_is_live(serve):
    old, new = "old-0123456789abcdef", "new-0123456789abcdef"
    config = 'secret = [{{ name = "w", value = "{}", role = "worker" }}]'
    node = serve(config.format(old))
    claim = Board(node, old).claim("job")
    reload(node, config.format(new))
    assert Board(node, old).use(claim, "renew").error == "unauthorized"
    assert Board(node, new).use(claim, "renew").status == 200


def test_a_probe_takes_its_renewed_credential(serve, shop, reconciled):
    config = """
        [defaults.probe]
        get = "/books"
        applied_if = "exists"
        headers.Authorization = "{}"
        """
    node = serve(config.format("old"))
    shop.shows = lambda call: call.release(200 if call.request["Authorization"] == "new" else 401)
    operation = shop.lose(node)
    assert reconciled(node, operation)["state"] == "unknown"
    reload(node, config.format("new"))
    assert reconciled(node, operation)["state"] == "completed"


def test_the_access_log_is_reopened(serve):
    node = serve("", access_log="access.log")
    log = node.folder / "access.log"
    log.rename(node.folder / "access.log.1")
    reload(node, "")
    node.get("/after")
    eventually(lambda: log.exists() and "/after" in log.read_text())

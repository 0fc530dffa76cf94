"""Origins, as a client of the proxy meets them. Each has an upstream on loopback."""

import signal

from harness import eventually
from harness.board import Board, ok
from harness.certificates import Certificate

SHOP = "https://api.shop.test"


def test_an_origin_has_its_own_routes_keys_and_credential(serve, upstreams, tmp_path):
    root = Certificate.root(tmp_path)
    shop, other = upstreams(tls=root.issue().server_context()), upstreams()
    config = f"""
        [defaults]
        fence = "{{path}}"
        token = "off"
        key = "required"
        [[origin]]
        url = "{SHOP}"
        upstream = "{shop.url}"
        ca_file = "{root.cert}"
        set_headers = {{ Authorization = "Bearer lent" }}
        [[origin.route]]
        path = "/uploads"
        upstream = "{other.url}"
    """
    node = serve(config, upstream=None)
    board = Board(node)
    claim = board.claim("t")
    assert node.post(f"{SHOP}/orders", key="k").error == "token_required"
    assert board.write(claim, f"{SHOP}/orders").error == "key_required"
    shop.answer(201, "made", {"Location": f"{shop.url}/orders/7"})
    assert board.write(claim, f"{SHOP}/orders", key="k")["Location"] == f"{SHOP}/orders/7"
    assert board.write(claim, "https://API.shop.test.:443/orders", key="k").body == b"made"
    assert board.write(claim, f"{SHOP}/uploads", key="u").status == 200
    for target in ("/orders", f"{shop.url}/orders", "http://api.shop.test/orders"):
        assert board.write(claim, target, key="k").error == "forbidden"
    seen = [(each["Host"], each["Authorization"]) for each in shop.requests + other.requests]
    assert seen == [("api.shop.test", "Bearer lent"), ("api.shop.test", None)]
    assert node.access_log(1)[0]["origin"] == SHOP
    hosts = ok(board.get("/v1/origins"))
    assert (hosts["origins"], set(hosts["upstreams"])) == ([SHOP], {shop.url, other.url})
    explained = node.run("check", "--config", "picket.toml", "--request", f"GET {SHOP}/uploads")
    assert "route 1, /uploads" in explained.stdout and other.url in explained.stdout


def test_a_probe_asks_the_captured_host_also_after_a_restart(serve, upstream):
    config = f"""
        [[origin]]
        url = "https://{{bucket}}.store.test"
        upstream = "{upstream.url}"
        token = "off"
        probe = {{ get = "/{{bucket}}{{path}}", applied_if = "exists" }}
    """
    node = serve(config)
    upstream.handler = lambda call: call.cut()
    assert node.put("https://a.store.test/k", key="k").error == "outcome_unknown"
    node.stop()
    upstream.handler = lambda call: call.release()
    ok(Board(node.start()).post("/v1/reconcile"))
    assert node.put("https://a.store.test/k", key="k")["Picket-Reconciled"] == "true"
    probe = upstream.requests[-1]
    assert (probe.method, probe["Host"], probe.target) == ("GET", "a.store.test", "/a/k")


def test_an_origin_with_no_upstream_is_its_own_and_a_reload_can_add_it(serve, upstream, upstreams):
    node, shop = serve(""), upstreams()
    node.configure(f'origin = [{{ url = "{shop.url}" }}]')
    node.signal(signal.SIGHUP)
    eventually(lambda: ok(Board(node).get("/v1/origins"))["origins"])
    move = node.request("MOVE", f"{shop.url}/a", None, {"Destination": f"{upstream.url}/b"})
    assert move.error == "bad_request"
    assert node.get(f"{shop.url}/orders").status == 200
    assert [len(each.requests) for each in (shop, upstream)] == [1, 0]

"""A fence and a token from clients that cannot set headers."""

import base64
import urllib.parse

import pytest
from harness import BINARY

AWKWARD_NAMES = ["crawl/a b", "a:1", "é@100%", "%2F"]


def credentials(text):
    return {"Proxy-Authorization": "Basic " + base64.b64encode(text.encode()).decode()}


def prefix(name, token):
    return f"/_picket/{urllib.parse.quote(name, safe='')}/{token}"


def by_credentials(node, method, path, name, token, /, **options):
    url = f"http://shop.test{path}"
    return node.request(method, url, "", credentials(f"{name}:{token}"), **options)


def by_prefix(node, method, path, name, token, /, **options):
    return node.request(method, prefix(name, token) + path, "", **options)


each_carrier = pytest.mark.parametrize("send", [by_credentials, by_prefix])


@pytest.fixture
def node(serve):
    return serve('token_in_path = true\nroute = [{ path = "/jobs/{id}", fence = "job/{id}" }]')


@each_carrier
def test_a_carried_token_shares_its_fence_with_the_headers(node, upstream, send):
    for name in AWKWARD_NAMES:
        assert send(node, "PUT", "/file", name, 5).status == 200
        assert node.put("/file", fence=name, token=4).error == "stale_token"
        assert send(node, "GET", "/file", name, 6).status == 200
        assert send(node, "PUT", "/file", name, 5).error == "stale_token"
    assert len(upstream.requests) == 2 * len(AWKWARD_NAMES)


@each_carrier
def test_the_carrier_is_removed_and_the_rest_goes_as_it_was_sent(node, upstream, send):
    send(node, "PUT", "/a%2Fb/?x=%20", "f", 1)
    [request] = upstream.requests
    assert (request.target, request["Proxy-Authorization"]) == ("/a%2Fb/?x=%20", None)


@each_carrier
def test_a_carrier_must_agree_with_the_route_and_the_headers(node, upstream, send):
    assert send(node, "PUT", "/jobs/7", "job/8", 1).error == "fence_mismatch"
    assert send(node, "PUT", "/file", "f", 1, fence="g").error == "fence_mismatch"
    assert send(node, "PUT", "/file", "f", 1, token=2).error == "bad_token"
    assert not upstream.requests
    assert send(node, "PUT", "/jobs/7", "job/7", 1, fence="job/7", token=1).status == 200


@each_carrier
def test_a_write_with_a_malformed_carrier_is_refused(node, upstream, send):
    for token in ("", "0", "-1", "1x", 2**63):
        assert send(node, "PUT", "/file", "f", token).error == "bad_token"
    assert send(node, "PUT", "/file", "a\nb", 1).error == "bad_request"
    assert not upstream.requests


@each_carrier
def test_a_successor_gets_the_replay(node, send):
    assert send(node, "POST", "/orders", "f", 1, key="k").json == {"n": 1}
    assert send(node, "POST", "/orders", "f", 2, key="k").is_replay


def test_two_carriers_must_agree(node):
    assert node.put(prefix("f", 1), "", credentials("f:2")).error == "bad_token"
    assert node.put(prefix("f", 1), "", credentials("f:1")).status == 200


def test_a_prefix_is_a_plain_path_without_token_in_path(serve, upstream):
    assert serve().put("/_picket/f/1/file").status == 200
    assert upstream.requests[0].target == "/_picket/f/1/file"


def test_a_prefix_alone_is_the_root(node, upstream):
    for rest in ("", "?x=1"):
        node.put(prefix("f", 1) + rest)
    assert [request.target for request in upstream.requests] == ["/", "/?x=1"]


def test_a_location_keeps_the_client_behind_its_own_prefix(serve, upstream):
    node = serve("token_in_path = true", upstream=f"{upstream.url}/base")
    for key, (given, front) in enumerate([("", ""), (upstream.url, node.url)]):
        upstream.answer(201, "", {"Location": f"{given}/base/orders/7"})
        for token in (2 * key + 1, 2 * key + 2):
            answer = by_prefix(node, "POST", "/orders", "a/b", token, key=key)
            assert answer["Location"] == f"{front}{prefix('a/b', token)}/orders/7"
    assert len(upstream.requests) == 2


def test_a_location_elsewhere_never_gets_the_token(node, upstream):
    for location in ("http://other.test/x", "//other.test/x"):
        upstream.answer(302, "", {"Location": location})
        assert by_prefix(node, "GET", "/", "f", 1)["Location"] == location


def test_an_absolute_url_never_chooses_the_destination(node, upstream, upstreams):
    other = upstreams()
    assert node.put(f"{other.url}/file", "", credentials("f:1")).status == 200
    assert node.request("CONNECT", other.authority).error == "bad_request"
    assert len(upstream.requests) == 1 and not other.wires


@pytest.mark.parametrize("task", AWKWARD_NAMES)
def test_picket_run_fences_an_unchanged_curl(node, upstream, task):
    """The command gives up its claim between two writes."""
    script = """
        write() { curl -q -s -o /dev/null -w '%{http_code} ' -d x "$1/orders"; }
        write "$1"
        "$2" release "$PICKET_TASK" "$PICKET_TOKEN" >/dev/null
        write "$1"
    """
    command = ["sh", "-c", script, "sh", upstream.url, BINARY]
    options = ["--task", task, "--ttl", "10m", "--proxy", node.url]
    done = node.run("run", *options, "--", *command, env={"no_proxy": "127.0.0.1"})
    assert done.stdout == "200 412 ", done.stderr
    assert [request.target for request in upstream.requests] == ["/orders"]
    assert [line["fence"] for line in node.access_log(2)] == [task, task]

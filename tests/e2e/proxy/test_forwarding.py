"""What picket changes in a message on its way, and what it leaves alone."""

import pytest
from harness import on_both_paths

HOP_BY_HOP = {
    "Connection": "X-Hop",
    "X-Hop": "1",
    "Keep-Alive": "timeout=5",
    "Proxy-Connection": "keep-alive",
    "TE": "gzip",
    "Upgrade": "h2c",
}
END_TO_END = [("X-Tag", "b"), ("x-odd-CASE", "é  \udcff"), ("X-Tag", "a"), ("X-Empty", "")]


def test_the_target_is_forwarded_as_it_was_sent(node, upstream):
    targets = ["/a//b/./c/", "/%41%2f%2F?b=2&a=%20+&&", "/a;v=1?", "/100%", "/[a]|{b}"]
    for number, target in enumerate(targets):
        node.get(target)
        node.post(target, key=number)
    assert [request.target for request in upstream.requests[::2]] == targets
    assert [request.target for request in upstream.requests[1::2]] == targets


@on_both_paths
def test_only_end_to_end_headers_pass_in_either_direction(node, upstream, key):
    headers = [*HOP_BY_HOP.items(), *END_TO_END]
    upstream.answer(200, "", headers)
    answer = node.post("/", "", headers, key=key)
    for message in (upstream.requests[0], answer):
        assert [field for field in message.headers if field in headers] == END_TO_END


@on_both_paths
def test_cookies_stay_on_lines_of_their_own(node, upstream, key):
    cookies = ["a=1; Expires=Thu, 01 Jan 2099 00:00:00 GMT", "b=2"]
    upstream.answer(200, "", [("Set-Cookie", cookie) for cookie in cookies])
    assert node.post("/", key=key).values("Set-Cookie") == cookies


@on_both_paths
def test_the_upstream_learns_who_asked(node, upstream, key):
    answer = node.post("/", key=key, host="shop.test")
    expected = {
        "Host": upstream.authority,
        "Via": "1.1 picket",
        "X-Forwarded-For": "127.0.0.1",
        "X-Forwarded-Host": "shop.test",
        "X-Forwarded-Proto": "http",
    }
    assert {name: upstream.requests[0][name] for name in expected} == expected
    assert answer["Via"] == "1.1 picket" and answer["Date"]


def test_what_an_earlier_proxy_said_is_kept(node, upstream):
    node.get("/", {"Via": "1.1 edge", "X-Forwarded-For": "192.0.2.1", "X-Forwarded-Proto": "https"})
    sent = upstream.requests[0]
    assert sent.values("Via") == ["1.1 edge, 1.1 picket"]
    assert sent.values("X-Forwarded-For") == ["192.0.2.1, 127.0.0.1"]
    assert sent.values("X-Forwarded-Proto") == ["https"]


def test_an_absolute_target_gives_path_and_host_but_not_the_destination(serve, upstream, upstreams):
    node, bystander = serve('defaults.host = "preserve"'), upstreams()
    node.get("/plain", host="shop.test")
    node.get(f"{bystander.url}?q", host="shop.test")
    sent = [(request["Host"], request.target) for request in upstream.requests]
    assert sent == [("shop.test", "/plain"), (bystander.authority, "/?q")]
    assert not bystander.wires


@pytest.mark.parametrize("header", ["Location", "Content-Location"])
def test_a_location_at_the_upstream_is_turned_towards_picket(serve, upstream, header):
    node = serve(upstream=f"{upstream.url}/v1")
    for number, (given, expected) in enumerate(
        [
            (f"{upstream.url}/v1/orders/7?a#b", "http://shop.test/orders/7?a#b"),
            (f"//{upstream.authority}/v1", "http://shop.test/"),
            ("/v1/orders/7", "/orders/7"),
            ("/v1//other.test/", "/.//other.test/"),
            ("/v10/orders", None),
            ("orders/7", None),
            ("https://other.test/v1/orders", None),
            (f"http://{upstream.authority}@other.test/v1/a", None),
        ]
    ):
        for key in (None, number):
            upstream.answer(303, "", {header: given})
            assert node.post("/", key=key, host="shop.test")[header] == (expected or given)


def test_a_replayed_location_names_the_host_that_the_retry_used(node, upstream):
    upstream.answer(201, "", {"Location": f"{upstream.url}/orders/7"})
    for host in ("one.test", "two.test"):
        assert node.post("/orders", key="k", host=host)["Location"] == f"http://{host}/orders/7"


def test_max_forwards_counts_down_to_pickets_own_answer(node, upstream):
    assert node.request("OPTIONS", "*", None, {"Max-Forwards": 0}).status == 200
    assert not upstream.requests
    node.request("OPTIONS", "*", None, {"Max-Forwards": 3})
    assert (upstream.requests[0].target, upstream.requests[0]["Max-Forwards"]) == ("*", "2")


def test_a_node_that_is_its_own_upstream_ends_the_loop(serve, reserve):
    address = reserve()
    refusal = serve(listen=address, upstream=f"http://{address}").get("/")
    assert refusal.error == "bad_request" and "point back" in refusal.json["detail"]

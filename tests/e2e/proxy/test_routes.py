"""Which route a request takes, and what its templates make of it."""

import pytest

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
ORDERS = 'route = [{ path = "/orders/{id}/{rest...}", fence = "order/{id}" }]'


def test_no_spelling_of_a_path_gets_around_its_fence(serve, upstream):
    node = serve(ORDERS)
    node.put("/orders/7", token=2)
    for target in [
        "/orders/7/",
        "//orders///7",
        "/ORDERS/7",
        "/%6frders/%37",
        "/orders%2F7",
        "/x/../orders/./7",
        "/x/%2e%2E/orders/7",
        "/../orders/7",
        "/orders/7?id=8",
        "/orders/7/lines/1",
        f"{node.url}/orders/7",
    ]:
        assert node.put(target, token=1).error == "stale_token", target
    assert node.put("/orders/8", token=1).status == 200


def test_a_write_to_a_path_that_servers_read_differently_is_refused(serve):
    node = serve(ORDERS)
    for target in ["/orders/7//../8", "/orders/a%2Fb/../7"]:
        assert node.put(target, token=1).error == "bad_request", target


def test_a_path_fence_covers_one_path_and_not_its_children(serve):
    node = serve(fence="{path}")
    node.put("/a", token=2)
    errors = [node.put(path, token=1).error for path in ("/a/", "/a/b", "/A")]
    assert errors == ["stale_token", None, None]


@pytest.mark.parametrize(
    "template, target, body, headers, name",
    [
        ("{path}", "/a//caf%C3%A9/?q", "", {}, "/a/café"),
        ("{first}:{rest}", "/a/b/c", "", {}, "a:b/c"),
        ("{first}:{rest}", "/a", "", {}, "a:"),
        ("t/{header:X-Tenant}", "/a", "", {"x-tenant": "blue"}, "t/blue"),
        ("{query:id}", "/a?x=1&id=a%20b", "", {}, "a b"),
        ("{json:/order/id}", "/a", {"order": {"id": "é"}}, {}, "é"),
        ("{json:/0}", "/a", [9007199254740993], {}, "9007199254740993"),
        ("{form:id}", "/a", "x=1&id=a+b", FORM, "a b"),
    ],
)
def test_a_template_names_the_fence(serve, template, target, body, headers, name):
    node = serve(f'route = [{{ path = "/{{first}}/{{rest...}}", fence = "{template}" }}]')
    assert node.put(target, body, headers, token=2, fence=name).status == 200
    assert node.put(target, body, headers, token=1).error == "stale_token"
    assert node.put(target, body, headers, token=2, fence="other").error == "fence_mismatch"


@pytest.mark.parametrize("setting", ["fence", "scope"])
@pytest.mark.parametrize(
    "template, target, body",
    [
        ("{header:X-Tenant}", "/a", ""),
        ("{query:id}", "/a?id=1&id=2", ""),
        ("{json:/id}", "/a", {"id": None}),
    ],
)
def test_a_missing_or_doubtful_part_is_refused(serve, upstream, setting, template, target, body):
    node = serve(f'defaults.{setting} = "{template}"')
    assert node.put(target, body, key="k").error == "bad_request"
    assert not upstream.requests


def test_the_first_matching_route_wins_and_inherits_the_defaults(serve):
    node = serve(
        """
        defaults.key = "required"
        route = [
          { path = "/a/open", key = "optional" },
          { path = "/a/{id}", methods = ["DELETE"], token = "required" },
          { path = "/a/{id}", methods = ["PUT", "DELETE"], key = "off" },
        ]
        """
    )
    assert node.request("DELETE", "/a/open").error is None
    assert node.request("DELETE", "/a/1", key="k").error == "token_required"
    assert node.request("DELETE", "/a/1", fence="f", token=1).error == "key_required"
    assert node.put("/a/1").error is None
    assert node.put("/a/1/more").error == node.post("/a/1").error == "key_required"


def test_a_route_may_have_an_upstream_of_its_own(serve, upstream, upstreams):
    other = upstreams()
    node = serve(f'route = [{{ path = "/billing/{{rest...}}", upstream = "{other.url}/v2/" }}]')
    for target in ["/billing/1?x", "/orders", "/billing"]:
        node.get(target)
    assert [request.target for request in other.requests] == ["/v2/billing/1?x", "/v2/billing"]
    assert [request.target for request in upstream.requests] == ["/orders"]


def test_a_path_cannot_climb_out_of_the_base_path(serve, upstream):
    node = serve(upstream=f"{upstream.url}/v1")
    for target in ["/../admin", "/a/%2e%2e/%2e%2e/admin"]:
        assert node.get(target).error == "bad_request", target
    assert not upstream.requests


def test_a_read_cannot_reach_a_guarded_route_by_a_path_with_two_readings(serve, upstream):
    node = serve(
        """
        secret = [{ name = "w", value = "0123456789abcdef", role = "worker" }]
        route = [{ path = "/private/{rest...}", access = "required" }]
        """
    )
    assert node.get("/private/x").error == "unauthorized"
    assert node.get("/private/%2F/../x").error == "unauthorized"
    for path in ("/private//../x", "/private;a/x", "/a/..;/private/x"):
        assert node.get(path).error == "bad_request"
    assert not upstream.requests and node.get("/private/../x").status == 200


def test_a_method_in_a_form_that_comes_after_its_head_is_seen(serve, upstream):
    node = serve('route = [{ path = "/orders/{id}", methods = ["DELETE"], fence = "{id}" }]')
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    padding = "a=" + "b" * 300_000
    assert node.post("/orders/1", padding + "&_method=DELETE", form).error == "bad_request"
    assert node.post("/orders/1", "a" * (9 << 20), form).error == "body_too_large"
    assert node.post("/orders/1", padding, form).status == 200
    assert [request.body for request in upstream.requests] == [padding.encode()]

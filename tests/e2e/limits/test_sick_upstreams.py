"""An upstream that hangs harms only its own routes."""

import contextlib

import pytest
from harness import eventually
from harness.board import Board


def hang(call):
    """A handler that leaves the request unanswered."""


def route_to(upstream):
    return f'[[route]]\npath = "/sick"\nupstream = "{upstream.url}"\n'


def flood(node, sick, count):
    """Sends writes that their clients give up, until `count` are at the upstream or refused."""
    for number in range(count):
        before = len(sick.requests)
        client = node.begin("POST", "/sick", key=f"k{number}" if number % 2 else None)
        eventually(lambda: len(sick.requests) > before or not client.is_silent(0.001))
        with contextlib.closing(client):
            assert len(sick.requests) > before or client.response().error == "overloaded"


@pytest.mark.parametrize("limit", ["descriptors", "connections"])
def test_clients_that_give_up_on_it_leave_room_for_others(serve, upstreams, few_descriptors, limit):
    sick = upstreams()
    sick.handler = hang
    if limit == "descriptors":
        few_descriptors(160)
    node = serve(("max_connections = 40\n" if limit == "connections" else "") + route_to(sick))
    flood(node, sick, 70)
    assert 20 < len(sick.requests) < 70
    healthy = [node.begin("POST", "/well", key=f"w{number}") for number in range(4)]
    assert [client.response().status for client in healthy] == [200] * 4
    assert node.api.get("/readyz").status == 200
    sick.release_all()
    eventually(lambda: node.post("/sick", key="k69").status == 200, "a refused key to be sent")


@pytest.mark.parametrize("count", [24, 300])
def test_probes_that_hang_leave_turns_for_other_routes(serve, upstream, upstreams, count):
    sick = upstreams()
    sick.handler = lambda call: None if call.request.method == "GET" else call.release(502)
    upstream.handler = lambda call: call.release(200 if call.request.method == "GET" else 502)
    probe = '[route.probe]\nget = "/orders/{header:Idempotency-Key}"\napplied_if = "exists"\n'
    node = serve(route_to(sick) + probe + '[[route]]\npath = "/well"\n' + probe)
    for client in [node.begin("POST", "/sick", key=f"k{number}") for number in range(count)]:
        assert client.response().status == 502
    sick.wait_for(count + 8)
    operation = node.post("/well", key="k")["Picket-Operation"]
    state = f"/v1/operations/{operation}"
    eventually(lambda: Board(node).get(state).json["state"] == "completed", "its probe")
    assert len(sick.requests) == count + 8  # so none of those that hang has ended

"""Writes that share a probe URL, where one's effect could pass for another's."""

import pytest
from harness import eventually
from harness.board import Board

FOUND = (200, [{"ref": "r7"}])
SETTLED = 'settle = "0s"'


@pytest.mark.parametrize("key", ["later", None], ids=["keyed", "keyless"])
def test_a_later_write_spoils_the_probe(probing, shop, reconciled, key):
    node = probing()
    operation = shop.lose(node)
    assert shop.send(node, key=key).status == 201
    shop.shows = FOUND
    found = reconciled(node.kill().start(), operation)
    assert (found["state"], found["probe"]["finding"]) == ("unknown", "no_proof")
    retry = shop.send(node)
    assert (retry.error, retry["X-Should-Retry"]) == ("outcome_unknown", "false")


def test_a_later_write_without_the_matched_values_spoils_it_too(probing, shop, reconciled):
    node = probing("match", "trust_absence = true", route=SETTLED)
    operation = shop.lose(node, then=(500, "busy"))
    assert node.request("DELETE", "/orders/7", key="later").status == 201
    shop.shows = (404, "deleted")
    assert reconciled(node, operation)["state"] == "unknown"


def test_a_write_to_another_url_spoils_nothing(probing, shop, reconciled):
    node = probing()
    operation = shop.lose(node)
    shop.send(node, "/orders/8", key="other")
    shop.shows = FOUND
    assert reconciled(node, operation)["state"] == "completed"


def test_a_write_spoils_a_probe_that_is_under_way(probing, shop):
    node, held = probing(), []
    operation = shop.lose(node, then=held.append)
    before = len(held)
    pending = Board(node).begin("/v1/reconcile")
    eventually(lambda: len(held) > before)
    shop.send(node, key="later")
    shop.shows = FOUND
    for call in held:
        call.release(*FOUND)
    assert pending.response().json["applied"] == 0
    assert node.api.get(f"/v1/operations/{operation}").json["state"] == "unknown"


def test_changed_sends_one_write_at_a_time_for_each_url(probing, shop, upstream):
    node = probing("changed")
    upstream.answer(404)
    held = upstream.hold()
    first = node.begin("POST", "/orders/7", "a", key="first")
    assert held.wait().method == "POST"
    second = node.begin("POST", "/orders/7", "b", key="second")
    eventually(Board(node).waiters)
    assert shop.send(node, "/orders/8", key="other").status == 201
    held.release(201)
    assert first.response().status == second.response().status == 201
    order = [each.method for each in upstream.requests if each.target == "/orders/7"]
    assert order == ["GET", "POST", "GET", "POST"]

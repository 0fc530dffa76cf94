"""What each answer to a probe proves, and above all what it does not."""

import gzip

import pytest
from harness import response_bytes

FOUND = (200, [{"ref": "r7"}])
# Here even finding nothing resolves an operation, so any wrong proof shows.
AT_ONCE = {"probe": "trust_absence = true", "route": 'settle = "0s"'}


@pytest.mark.parametrize("kind", ["exists", "match", "changed"])
def test_a_write_that_is_found_is_completed_and_not_sent_again(probing, shop, reconciled, kind):
    node = probing(kind)
    operation = shop.lose(node, then=FOUND)
    found = reconciled(node, operation)
    assert (found["state"], found["resolution"]["source"]) == ("completed", "probe")
    assert (found["probe"]["finding"], found["probe"]["body"]) == ("applied", '[{"ref": "r7"}]')
    retry = shop.send(node)
    assert (retry.status, retry["Picket-Reconciled"]) == (200, "true")
    assert retry.json == {"operation": operation, "state": "completed"}
    assert len(shop.writes) == 1


def test_a_failure_of_the_probe_proves_nothing(probing, shop, reconciled):
    node = probing(**AT_ONCE)
    operation = shop.lose(node, then=(500, FOUND[1]))
    failures = [
        (500, FOUND[1]),
        (302, "", {"Location": "/elsewhere"}),
        (200, gzip.compress(b'[{"ref": "r7"}]'), {"Content-Encoding": "gzip"}),
        (200, b" " * (1 << 20) + b'[{"ref": "r7"}]'),
        lambda call: call.cut(),
        lambda call: call.cut(response_bytes(*FOUND)[:-1]),
    ]
    for number, shop.shows in enumerate(failures):
        found = reconciled(node, operation)
        assert (found["state"], found["probe"]["finding"]) == ("unknown", "no_proof"), number
    assert shop.send(node).error == "outcome_unknown" and len(shop.writes) == 1
    assert {probe.target for probe in shop.probes} == {"/orders/7"}
    shop.shows = FOUND
    assert reconciled(node, operation)["state"] == "completed"


def test_finding_nothing_does_not_free_the_key(probing, shop, reconciled):
    node = probing(route='settle = "0s"')
    found = reconciled(node, shop.lose(node))
    assert (found["state"], found["probe"]["finding"]) == ("unknown", "nothing")
    retry = shop.send(node)
    assert (retry.error, retry["X-Should-Retry"]) == ("outcome_unknown", "true")
    assert len(shop.writes) == 1


def test_trusted_absence_frees_the_key_once_settled(probing, shop, reconciled):
    node = probing(**AT_ONCE)
    assert reconciled(node, shop.lose(node))["state"] == "not_applied"
    assert len(shop.writes) == 1  # picket sends nothing by itself
    assert shop.send(node).status == 201 and len(shop.writes) == 2


def test_a_match_needs_every_pointer(serve, shop, reconciled):
    node = serve(
        """
        [defaults.probe]
        get = "{path}"
        applied_if = "match"
        match = { "/cents" = "{json:/cents}", "/paid" = true }
        """
    )
    operation = shop.lose(node, body={"cents": 2500})
    for cents, paid, state in (
        (2500, False, "unknown"),
        (250, True, "unknown"),
        (2500, True, "completed"),
    ):
        shop.shows = (200, {"cents": cents, "paid": paid})
        assert reconciled(node, operation)["state"] == state


def test_other_bytes_for_the_same_state_are_no_change(probing, shop, reconciled):
    node = probing("changed")
    shop.shows = (200, '{"a": 1, "b": 2}')
    found = reconciled(node, shop.lose(node, then=(200, '{"b":2.0,"a":1}')))
    assert (found["state"], found["probe"]["before"]["body"]) == ("unknown", '{"a": 1, "b": 2}')


def test_no_change_is_seen_without_a_state_from_before(probing, shop, reconciled):
    node = probing("changed")
    shop.shows = (500, "down")
    found = reconciled(node, shop.lose(node, then=FOUND))
    assert (found["state"], found["probe"]["before"]) == ("unknown", None)


def test_reply_gives_retries_the_probes_body_but_not_its_headers(probing, shop):
    node = probing(probe="reply = true")
    shop.lose(node, then=(*FOUND, {"Set-Cookie": "s=1", "X-Account": "picket"}))
    retry = shop.send(node)
    assert (retry.status, retry.json, retry["Content-Type"]) == (*FOUND, "application/json")
    assert retry["Set-Cookie"] is None and retry["X-Account"] is None

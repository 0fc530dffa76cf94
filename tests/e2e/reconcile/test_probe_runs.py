"""When probes run, and what they leave alone."""

import json
import threading
import shlex

import pytest
from harness import PATIENCE, eventually
from harness.board import Board, ok

FOUND = (200, "there")


def state_of(node, operation):
    return node.api.get(f"/v1/operations/{operation}").json["state"]


def test_the_background_probes_again_until_the_write_shows(probing, shop):
    node = probing()
    operation = shop.lose(node)
    eventually(lambda: shop.probes)
    shop.shows = FOUND
    eventually(lambda: state_of(node, operation) == "completed")
    assert Board(node).column("events", "operation", kind="resolution") == [operation]


def test_a_retry_probes_before_it_is_answered(probing, shop):
    node = probing()
    shop.lose(node)
    assert shop.send(node).error == "outcome_unknown"
    shop.shows = FOUND
    assert shop.send(node)["Picket-Reconciled"] == "true"


def test_a_route_that_resends_does_not_if_the_probe_finds_the_write(probing, shop):
    node = probing(route='on_unknown = "resend"')
    shop.lose(node, then=FOUND)
    assert shop.send(node)["Picket-Reconciled"] == "true" and len(shop.writes) == 1


def test_reconcile_goes_through_every_page_and_counts(probing, shop):
    node = probing()
    for number in range(260):
        shop.lose(node, f"/orders/{number}", key=f"k{number}")
    shop.lose(node, "/unprobed")
    done = node.run("reconcile", "--json")
    assert json.loads(done.stdout) == {
        "probed": 260,
        "applied": 0,
        "not_applied": 0,
        "unknown": 261,
        "unprobed": 1,
        "reasons": [{"count": 1, "example": "op_261", "reason": "the route defaults has no probe"}],
    }
    shop.shows = FOUND
    assert node.run("reconcile").returncode == 0
    assert Board(node).column("operations", "path", state="unknown") == ["/unprobed"]


def test_reconcile_counts_what_was_settled_meanwhile_as_it_now_is(probing, shop):
    node = probing()
    operations = [shop.lose(node, f"/orders/{n}", key=f"k{n}") for n in range(30)]
    is_settled, waiting = threading.Event(), []

    def hold(call):
        waiting.append(call)
        is_settled.wait(PATIENCE)
        call.release(404)

    shop.shows = hold
    reconciling = Board(node).begin("/v1/reconcile")
    eventually(lambda: len(waiting) > 8)  # more than the background sends
    for each in operations:
        ok(Board(node).post(f"/v1/operations/{each}/resolve", outcome="applied", note="seen"))
    is_settled.set()
    counts = reconciling.response().json
    assert (counts["applied"], counts["unknown"]) == (30, 0)


@pytest.mark.parametrize("kind", ["exists", "changed"])
def test_a_write_cut_off_by_a_crash_is_found_after_the_restart(probing, shop, upstream, kind):
    node = probing(kind)
    if kind == "changed":
        upstream.answer(404)
    held = upstream.hold()
    node.begin("POST", "/orders/7", {"ref": "r7"}, key="k")
    held.wait()
    node.kill()
    shop.shows = FOUND
    eventually(lambda board=Board(node.start()): board.list("operations", state="completed"))
    assert shop.send(node)["Picket-Reconciled"] == "true" and len(shop.writes) == 1


def test_probes_that_hang_hold_up_no_other_traffic(probing, shop):
    node, held = probing(), []
    for number in range(12):
        shop.lose(node, f"/orders/{number}", key=f"k{number}", then=held.append)
    eventually(lambda: held)
    assert shop.send(node, "/orders/new", key="new").status == 201
    assert Board(node).claim("job")["token"]
    held[0].release(*FOUND)  # it counts only if picket was still waiting for it
    eventually(lambda: Board(node).list("events", kind="resolution"))


def test_show_has_the_evidence_and_commands_that_work(probing, shop, reconciled):
    node = probing()
    operation = shop.lose(node, then=(404, "gone\x1b[2J"))
    reconciled(node, operation)
    shown = node.run("operations", "show", operation).stdout
    assert shown.startswith(f"{operation} is unknown: it may have landed.")
    assert "/orders/7" in shown and "it does not exist" in shown
    assert "gone\\x1b[2J" in shown and "\x1b" not in shown
    applied, not_applied = (shlex.split(line)[1:] for line in shown.splitlines()[-2:])
    assert node.run(*applied).stdout.startswith(f"{operation} is completed: it landed.")
    assert node.run(*not_applied).returncode == 1  # it would free a key that has since completed
    assert shop.send(node).is_replay

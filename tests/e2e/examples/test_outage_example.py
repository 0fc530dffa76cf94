"""examples/outage, as a new user runs it."""

from harness.examples import run_example


def test_an_outage_fails_no_task_and_doubles_no_order(tmp_path):
    status, output = run_example("outage/outage.py", folder=tmp_path)
    assert status == 0, output
    assert "Unknown writes: 196. Blocked tasks: 196." in output
    assert "the route /orders has no probe" in output
    assert "Orders: 205. Doubled: 0. Failed tasks: 0." in output

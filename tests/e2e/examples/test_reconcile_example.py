"""examples/reconcile, as a new user runs it."""

from harness.examples import run_example


def test_two_mails_go_out_without_picket_and_one_with_it(tmp_path):
    status, output = run_example("reconcile/reconcile.py", folder=tmp_path)
    assert status == 0, output
    straight, through = output.split("Through picket.")
    assert "The second run changed the world:\n+ /1: " in straight and "Mails sent: 2" in straight
    assert "The second run changed nothing." in through and "Mails sent: 1" in through
    assert through.index("status 504") < through.index("status 200")
    assert "op_1 is completed" in through and "| found applied by a probe | 1 |" in through

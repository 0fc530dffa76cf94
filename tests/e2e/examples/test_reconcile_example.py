"""examples/reconcile, as a new user runs it."""

import contextlib
import os
import signal
import subprocess

import pytest
from harness import BINARY, PATIENCE, ROOT, environment


def test_two_mails_go_out_without_picket_and_one_with_it(tmp_path):
    process = subprocess.Popen(
        [ROOT / "examples" / "reconcile" / "reconcile.py"],
        cwd=tmp_path,
        env=environment({"PICKET_BINARY": BINARY, "TMPDIR": tmp_path}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    try:
        output = process.communicate(timeout=4 * PATIENCE)[0]
        with pytest.raises(ProcessLookupError):  # it has left no process behind
            os.killpg(process.pid, 0)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 0, output
    straight, through = output.split("Through picket.")
    assert "The second run changed the world:\n+ /1: " in straight and "Mails sent: 2" in straight
    assert "The second run changed nothing." in through and "Mails sent: 1" in through
    assert through.index("status 504") < through.index("status 200")
    assert "op_1 is completed" in through and "| found applied by a probe | 1 |" in through
    assert list(tmp_path.iterdir()) == []

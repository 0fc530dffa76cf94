"""examples/swarm, as a new user runs it."""

import contextlib
import os
import re
import signal
import subprocess

import pytest
from harness import BINARY, PATIENCE, ROOT, environment


def run_swarm(folder, binary):
    """Returns its status and output. It must leave no process and no file behind."""
    process = subprocess.Popen(
        [ROOT / "examples" / "swarm" / "swarm.py"],
        cwd=folder,
        env=environment({"PICKET_BINARY": binary, "TMPDIR": folder}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    try:
        output = process.communicate(timeout=4 * PATIENCE)[0]
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert list(folder.iterdir()) == []
    return process.returncode, output


def test_each_step_takes_effect_once_despite_the_mishaps(tmp_path):
    status, output = run_swarm(tmp_path, BINARY)
    assert status == 0, output
    assert "w1: is killed" in output and "w3: is paused" in output
    assert re.findall(r": (\w+ \w+): replayed", output) == [
        "reserve kettle",
        "charge kettle",
        "reserve lamp",
        "charge lamp",
    ]
    assert "w3: refused with lease_ended" in output and "w3: ship" not in output
    assert output.count("twice; report 1 stands") == 4
    assert re.findall(r"(\d+) x POST", output) == ["1"] * 12
    assert len(set(re.findall(r"(?m)^op_\d+ +completed +201 +(goal-\w+/\w+/\w+)", output))) == 12


def test_a_missing_binary_is_explained(tmp_path):
    status, output = run_swarm(tmp_path, tmp_path / "none")
    assert status == 1 and "set PICKET_BINARY" in output

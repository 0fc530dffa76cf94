"""examples/swarm, as a new user runs it."""

import re

from harness.examples import run_example


def test_each_step_takes_effect_once_despite_the_mishaps(tmp_path):
    status, output = run_example("swarm/swarm.py", folder=tmp_path)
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
    status, output = run_example("swarm/swarm.py", folder=tmp_path, binary=tmp_path / "none")
    assert status == 1 and "set PICKET_BINARY" in output

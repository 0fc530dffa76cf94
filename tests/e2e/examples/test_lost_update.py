"""examples/lost-update, on both ledgers."""

import re

import pytest
from harness import PATIENCE
from harness.examples import run_example

EXIT_MISSING = 77


@pytest.mark.full
@pytest.mark.parametrize("ledger", ["sqlite", "postgres"])
def test_a_paused_holder_loses_updates_only_without_picket(request, tmp_path, ledger):
    command = ["lost-update/run.py", "--pauses=1"]
    if ledger == "postgres":
        command += ["--ledger", request.getfixturevalue("postgres").create_database().url]
    status, output = run_example(*command, folder=tmp_path, timeout=6 * PATIENCE)
    if status == EXIT_MISSING:
        pytest.skip(output)
    assert status == 0, output
    unfenced, fenced = map(int, re.findall(r"lost (\d+) of [1-9]", output))
    assert unfenced > 0 and fenced == 0, output
    assert "is refused: stale_token" in output

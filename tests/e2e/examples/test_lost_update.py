"""examples/lost-update, on both ledgers."""

import contextlib
import os
import re
import signal
import subprocess

import pytest
from harness import BINARY, PATIENCE, ROOT, environment

EXIT_MISSING = 77


@pytest.mark.full
@pytest.mark.parametrize("ledger", ["sqlite", "postgres"])
def test_a_paused_holder_loses_updates_only_without_picket(request, tmp_path, ledger):
    command = [ROOT / "examples" / "lost-update" / "run.py", "--pauses=1"]
    if ledger == "postgres":
        command += ["--ledger", request.getfixturevalue("postgres").create_database().url]
    process = subprocess.Popen(
        command,
        env=environment({"PICKET_BINARY": BINARY, "TMPDIR": tmp_path}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    try:
        output = process.communicate(timeout=6 * PATIENCE)[0]
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    if process.returncode == EXIT_MISSING:
        pytest.skip(output)
    assert process.returncode == 0, output
    unfenced, fenced = map(int, re.findall(r"lost (\d+) of [1-9]", output))
    assert unfenced > 0 and fenced == 0, output
    assert "is refused: stale_token" in output
    assert list(tmp_path.iterdir()) == []

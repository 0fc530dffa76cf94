"""Running an example as a new user does."""

import contextlib
import os
import signal
import subprocess

import pytest

from .process import BINARY, ROOT, environment
from .waiting import PATIENCE


def run_example(script, *arguments, folder, binary=BINARY, timeout=4 * PATIENCE):
    """Returns its status and output. It must leave no process, and no file in `folder`."""
    process = subprocess.Popen(
        [ROOT / "examples" / script, *arguments],
        cwd=folder,
        env=environment({"PICKET_BINARY": binary, "TMPDIR": folder}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    try:
        output = process.communicate(timeout=timeout)[0]
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert list(folder.iterdir()) == [], output
    return process.returncode, output

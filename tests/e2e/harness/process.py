"""Running the binary under test."""

import os
import pathlib
import re
import subprocess

from .waiting import PATIENCE

ROOT = pathlib.Path(__file__).resolve().parents[3]
BINARY = os.path.abspath(os.environ.get("PICKET_BINARY", ROOT / "build" / "picket"))


def environment(extra=None):
    """This process's environment, without what would steer picket or its clients."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("PICKET_") and not name.lower().endswith("_proxy")
    }
    return kept | {name: str(value) for name, value in (extra or {}).items()}


def assert_no_sanitizer_report(stderr):
    assert not re.search(r"\w+Sanitizer|: runtime error: ", stderr), stderr


def run_picket(*arguments, env=None, **options):
    """Runs a command to its end, and returns subprocess's result, as text."""
    done = subprocess.run(
        [BINARY, *map(str, arguments)],
        env=environment(env),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=2 * PATIENCE,
        **options,
    )
    assert_no_sanitizer_report(done.stderr)
    assert done.returncode >= 0, f"picket died of signal {-done.returncode}:\n{done.stderr}"
    return done

"""Waiting for what must happen."""

import time

# Seconds. Only a failing test waits this long, so it can suit a busy machine and a sanitizer.
PATIENCE = 30


def eventually(condition, what=None):
    """Polls `condition` until it returns something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or 'a condition'}"
        time.sleep(0.01)
    return value

"""Runs each inside_*.py as an ordinary user, in a network namespace that has only loopback.

Their tests call hosts by name, and whatever picket does wrong, no call can leave the machine.
"""

import pathlib
import subprocess
import sys

import pytest
from harness import BINARY, PATIENCE, environment

RAISE_LOOPBACK = """
import fcntl, os, socket, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
request = b"lo".ljust(16, b"\\0") + IFF_UP.to_bytes(2, sys.byteorder) + bytes(22)
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, request)
os.execvp(sys.argv[1], sys.argv[1:])
"""
SEALED = [
    *("unshare", "--map-root-user", "--net", sys.executable, "-c", RAISE_LOOPBACK),
    *("unshare", "--map-user=1000", "--map-group=1000"),
]


def can_seal():
    return subprocess.run([*SEALED, "true"], capture_output=True).returncode == 0


@pytest.mark.only_if(can_seal(), reason="needs user namespaces")
@pytest.mark.parametrize(
    "name",
    [
        "forwarder",
        "isolate",
        pytest.param("programs", marks=pytest.mark.full),
        pytest.param("sdks", marks=pytest.mark.full),
    ],
)
def test_inside(name, tmp_path):
    file = pathlib.Path(__file__).with_name(f"inside_{name}.py")
    options = ["-n", "0", "-p", "no:cacheprovider", "--basetemp", tmp_path / "inside"]
    done = subprocess.run(
        [*SEALED, sys.executable, "-m", "pytest", *options, file],
        env=environment({"PICKET_BINARY": BINARY}),
        capture_output=True,
        text=True,
        timeout=10 * PATIENCE,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    if "SKIPPED" in done.stdout:
        pytest.skip(done.stdout)

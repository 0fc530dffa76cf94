"""Kills the real binary at one step after another. crash_shim.cpp says what a step is."""

import contextlib
import itertools
import os
import pathlib
import signal
import subprocess

import pytest


@pytest.fixture(scope="session")
def crash_shim(tmp_path_factory):
    source = pathlib.Path(__file__).with_name("crash_shim.cpp")
    library = tmp_path_factory.mktemp("shim") / "crash_shim.so"
    compiler = os.environ.get("CXX", "c++").split()
    subprocess.run([*compiler, "-std=c++20", "-shared", "-fPIC", source, "-o", library], check=True)
    return library


@pytest.fixture
def crashes(crash_shim):
    """`for told in crashes(node, act)` kills the node, and goes on from its ledger at that time.

    Each round puts that ledger back, starts the node, and runs `act(told)` until the node dies one
    step later than in the round before. The loop's body then has the node, started again, and the
    dict in which `act` noted its answers. In the last round `act` ends before the kill.
    With `from_start`, the steps of starting count too.
    """

    def sweep(node, act, from_start=False, stride=1):
        if node.process:
            node.kill()
        ledger = {file: file.read_bytes() for file in node.folder.glob("picket.db*")}
        armed = node.folder / "armed"
        for step in itertools.count(1, stride):
            for file in [*node.folder.glob("picket.db*"), armed]:
                file.unlink(missing_ok=True)
            for file, content in ledger.items():
                file.write_bytes(content)
            if from_start:
                armed.touch()
            node.env = {
                "LD_PRELOAD": crash_shim,
                "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
                "CRASH_ARMED": armed,
                "CRASH_AT": step,
            }
            told, has_survived = {}, False
            try:
                # The harness notices a dead node as a failed assertion or a broken connection.
                with contextlib.suppress(AssertionError, OSError):
                    node.start()
                    armed.touch()
                    act(told)
                    has_survived = True
            finally:
                node.env = {}
            node.kill() if has_survived else node.wait(-signal.SIGKILL)
            print(f"step {step}: {list(told)}")
            node.start()
            yield told
            if has_survived:
                assert step > 1, "the shim killed nothing"
                return
            node.kill()

    return sweep

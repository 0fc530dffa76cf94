import shutil
import subprocess

import pytest
from harness import environment


@pytest.fixture(scope="session")
def run():
    """Runs a program that must succeed, and returns all that it prints. Skips if it is missing."""

    def run_program(*command, env=None, timeout=300, **options):
        if "/" not in str(command[0]) and not shutil.which(command[0]):
            pytest.skip(f"{command[0]} is not installed")
        done = subprocess.run(
            [str(word) for word in command],
            env=environment(env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=timeout,
            **options,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    return run_program

import fcntl
import os
import shutil
import subprocess

import pytest
from harness import ROOT, environment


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


@pytest.fixture(scope="session")
def built(tmp_path_factory, run):
    """A folder with clone/, which pytest's workers share, so that there is one build."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with open(folder / "clone.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "clone").exists():
            run("git", "clone", "--quiet", ROOT.as_uri(), folder / "clone")
        # The options and the folder's name are those of tests/run.sh, so ccache has every object.
        build = folder / "clone" / "build"
        werror = "-DPICKET_WERROR=" + os.environ.get("PICKET_WERROR", "OFF")
        run("cmake", "-S", folder / "clone", "-B", build, werror)
        run("cmake", "--build", build, "--parallel", os.cpu_count(), timeout=3600)
        run("cmake", "--install", build, "--prefix", folder / "prefix")
        if shutil.which("dpkg-shlibdeps") and not list(build.glob("*.deb")):
            run("cpack", cwd=build)
    return folder


@pytest.fixture
def deb(built):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("dpkg-shlibdeps is not installed")
    [package] = (built / "clone" / "build").glob("*.deb")
    return package

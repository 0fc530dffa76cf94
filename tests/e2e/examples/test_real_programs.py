"""The examples that put picket between real clients and real servers, as a new user runs them."""

import contextlib
import pathlib
import re
import shlex
import shutil
import signal
import subprocess

import pytest
from harness import BINARY, PATIENCE, ROOT, environment, eventually

pytestmark = pytest.mark.full

EXIT_MISSING = 77
# For each example: a line of its story, and what it reports when picket protects nothing.
EXAMPLES = {
    "rest-sdks": ("its code: stale_token", "rows from one stripe call: 2\nThat should have been 1"),
    "s3": ("(stale_token) when calling the DeleteObjects", "should have failed with (stale_token)"),
    "s3-retries": ("the copy: [ 'completed' ]", "versions: 2\nThat should have been 1"),
    "webdav": ("index.html: by worker B", "should have failed with stale_token"),
    "mcp": ("stale_token: ", "the answer: sent as message 2\nThat should have been"),
    "mcp-rounds": ("the revision: 2026-07-28", "'7: paid', '7: account?'"),
    "mcp-stdio": ("maybe_done: ", "send_email ann: sent as message 2\nThat should have been"),
    "graphql": ("its code: stale_token", "charges: [ '7', '7' ]\nThat should have been"),
    "dokuwiki": ("picket: key_other_credential", "the page: a draft\nThat should have been"),
    "webhook": ("effects: [ 'deploy', 'ship' ]", "[ 'deploy', 'deploy' ]\nThat should have been"),
    "etcd": ("the balance: 160", "That should have been 'stale_token'"),
}


def processes_in(folder):
    """Each program has a session of its own, so they are told by their working directory."""
    found = []
    for link in pathlib.Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if link.readlink().is_relative_to(folder):
                found.append(link.parent.name)
    return found


@pytest.fixture
def example(tmp_path):
    """Runs an example, and returns its status and output. It must leave nothing behind."""
    node = shutil.which("node") or pytest.skip("Missing: node")
    folder = tmp_path / "a folder"
    folder.mkdir()

    def run(name, interrupt_at=None, **env):
        output = ""
        with subprocess.Popen(
            [node, ROOT / "examples" / name / "run.mjs"],
            env=environment({"PICKET_BINARY": BINARY, "TMPDIR": folder, **env}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                while interrupt_at and (line := process.stdout.readline()):
                    output += line
                    if interrupt_at in line:
                        process.send_signal(signal.SIGINT)
                        break
                output += process.communicate(timeout=10 * PATIENCE)[0]
            finally:
                process.terminate()
        eventually(lambda: not processes_in(folder), "the example's programs to end")
        assert list(folder.iterdir()) == []
        if process.returncode == EXIT_MISSING and "PATH" not in env:
            pytest.skip(output.strip())
        return process.returncode, output

    return run


@pytest.fixture
def careless_picket(tmp_path):
    """The real binary, which keeps an example's protocol but ignores all keys and tokens."""
    script = tmp_path / "careless-picket"
    script.write_text(
        rf"""#!/bin/sh
        if [ "$1 $2" = "serve --config" ]; then
          printf '[defaults]\nkey = "off"\ntoken = "off"\n' >careless.toml
          grep '^protocol' "$3" >>careless.toml
          shift 3
          set -- serve --config careless.toml "$@"
        fi
        exec {shlex.quote(BINARY)} "$@"
        """
    )
    script.chmod(0o755)
    return script


@pytest.mark.parametrize("name", EXAMPLES)
def test_what_the_example_shows_holds(example, name):
    status, output = example(name)
    assert status == 0, output
    assert EXAMPLES[name][0] in output and output.endswith("All of that held.\n")


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_fails_when_picket_protects_nothing(example, careless_picket, name):
    status, output = example(name, PICKET_BINARY=careless_picket)
    assert status == 1 and EXAMPLES[name][1] in output, output


def test_an_agent_makes_duplicates_on_its_own_and_none_with_picket(example):
    status, output = example("agent")
    assert status == 0, output
    rows = re.findall(r"With(?:out)? picket +(\d+) +(\d+) +(\d+)", output)
    alone, fenced = ([int(cell) for cell in row] for row in rows)
    assert (alone, fenced[:2]) == ([12, 0, 39], [0, 0]) and fenced[2] < alone[2], output


def test_ctrl_c_ends_every_program_even_a_paused_one(example):
    status, output = example("etcd", interrupt_at="2. A's lease runs out")
    assert status == 1 and "2. A's lease" in output and "held" not in output, output


def test_a_missing_program_is_named(example, tmp_path):
    status, output = example("webdav", PATH=tmp_path)
    assert status == EXIT_MISSING and "rclone" in output and "install-examples.sh" in output


def test_a_missing_binary_is_explained(example, tmp_path):
    status, output = example("mcp", PICKET_BINARY=tmp_path / "none")
    assert status == 1 and "set PICKET_BINARY" in output

"""picket run as a job of an interactive shell."""

import os
import pty
import select
import shlex
import subprocess

import pytest
from harness import BINARY, PATIENCE, environment, eventually
from harness.job import python_command, state_of


class Shell:
    """bash on a terminal of its own."""

    def __init__(self, folder, api):
        self.folder = folder
        self._unread = ""
        self._ours, theirs = pty.openpty()
        self._process = subprocess.Popen(
            ["setsid", "--ctty", "bash", "--norc", "--noediting", "+o", "history", "-i"],
            cwd=folder,
            env=environment({"PICKET_API": api, "PS1": "ready> "}),
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
        )
        os.close(theirs)
        self.expect("ready> ")

    def type(self, text):
        os.write(self._ours, text.encode())

    def expect(self, text):
        while text not in self._unread:
            assert select.select([self._ours], [], [], PATIENCE)[0], self._unread
            self._unread += os.read(self._ours, 65536).decode()
        self._unread = self._unread.partition(text)[2]

    def start(self, script, redirection="", options="--task t"):
        """Returns the command's process id once it runs."""
        python, _, source = python_command(f'note("up", os.getpid()); {script}')
        (self.folder / "job.py").write_text(source)
        words = [BINARY, "run", *options.split(), "--ttl", "10m", "--", python, "job.py"]
        self.type(f"{shlex.join(words)} {redirection}\n")
        eventually((self.folder / "up").exists, "the command to start")
        return int((self.folder / "up").read_text())

    def expect_status(self, status):
        self.expect("ready> ")
        self.type("echo status=$?.\n")
        self.expect(f"status={status}.")

    def close(self):
        (self.folder / "go").touch()
        os.close(self._ours)  # the hang-up ends the shell and its jobs
        self._process.wait(PATIENCE)


@pytest.fixture
def shell(node, tmp_path):
    shell = Shell(tmp_path, node.api.url)
    yield shell
    shell.close()


def test_the_command_reads_the_terminal(shell, board):
    shell.start("print(input().upper())")
    shell.type("hello\n")
    shell.expect("HELLO")
    shell.expect_status(0)
    assert board.task("t")["state"] == "completed"


@pytest.mark.parametrize("redirection", ["", "</dev/null"], ids=["terminal", "redirected"])
def test_ctrl_c_ends_the_command_and_releases(shell, board, redirection):
    shell.start('until("go")', redirection)
    shell.type("\x03")
    shell.expect_status(130)
    assert board.task("t")["state"] == "open"


def test_ctrl_c_ends_a_loop(shell, board):
    board.add("t")
    shell.start('until("go")', options="--pool default --loop")
    shell.type("\x03")
    shell.expect_status(130)


def test_ctrl_z_suspends_the_command_and_fg_gives_it_the_terminal_back(shell):
    command = shell.start("print(input().upper())")
    shell.type("\x1a")
    shell.expect("Stopped")
    shell.expect("ready> ")
    assert state_of(command) == "T"
    shell.type("fg\n")
    eventually(lambda: state_of(command) != "T")
    shell.type("hello\n")
    shell.expect("HELLO")
    shell.expect_status(0)


def test_ctrl_z_suspends_the_command_when_input_is_redirected(shell):
    command = shell.start('until("go")', "</dev/null")
    shell.type("\x1a")
    shell.expect("Stopped")
    eventually(lambda: state_of(command) == "T", "the command to be suspended")

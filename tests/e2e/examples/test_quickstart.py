"""examples/quickstart.sh, as a new user runs it."""

import contextlib
import os
import pty
import re
import select
import shlex
import signal
import socket
import subprocess

import pytest
from harness import BINARY, PATIENCE, ROOT, Endpoint, environment, eventually


class Quickstart:
    """The script in a process group of its own, run from `folder`, which is its TMPDIR too."""

    def __init__(self, folder, arguments, on_terminal, env):
        self.folder = folder
        self.output = ""
        self._ours, theirs = pty.openpty() if on_terminal else os.pipe()
        ports = {"PICKET_LISTEN": "127.0.0.1:0", "PICKET_API_LISTEN": "127.0.0.1:0"}
        self.process = subprocess.Popen(
            [ROOT / "examples" / "quickstart.sh", *arguments],
            cwd=folder,
            env=environment({"PICKET_BINARY": BINARY, "TMPDIR": folder, **ports, **env}),
            stdin=theirs if on_terminal else subprocess.DEVNULL,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
        )
        os.close(theirs)

    def _read(self):
        """False at the end of the output."""
        assert select.select([self._ours], [], [], PATIENCE)[0], self.output
        try:
            data = os.read(self._ours, 65536)
        except OSError:  # how a terminal ends
            data = b""
        self.output += data.decode().replace("\r", "")
        return bool(data)

    def proxy(self):
        """Waits until the script is serving."""
        while "Ctrl-C" not in self.output:
            assert self._read(), self.output
        return Endpoint(re.search(r"The proxy is at (\S+),", self.output)[1])

    def signal_group(self, number):
        """False if no process is left."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)
            return True
        return False

    def ends_cleanly(self, status=0):
        while self._read():
            pass
        assert self.process.wait(PATIENCE) == status, self.output
        eventually(lambda: not self.signal_group(0), "the script's servers to end")
        return not list(self.folder.iterdir())

    def close(self):
        self.signal_group(signal.SIGKILL)
        self.process.wait()
        os.close(self._ours)


@pytest.fixture
def quickstart(tmp_path):
    with contextlib.ExitStack() as stack:

        def start(*arguments, on_terminal=False, **env):
            folder = tmp_path / "a folder"
            folder.mkdir()
            script = Quickstart(folder, arguments, on_terminal, env)
            stack.callback(script.close)
            return script

        yield start


def test_it_shows_a_retry_charged_once_and_a_stale_write_refused(quickstart):
    script = quickstart()
    assert script.ends_cleanly()
    story = ["Replayed: true", '"charges": 1,', "412", "stale_token", '"status": "shipped"']
    assert re.search(".*".join(story), script.output, re.DOTALL), script.output


@pytest.mark.parametrize("setting", ["PICKET_LISTEN", "PICKET_API_LISTEN"])
def test_it_finds_other_ports_if_one_is_in_use(quickstart, setting):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        script = quickstart(**{setting: f"127.0.0.1:{taken.getsockname()[1]}"})
        assert script.ends_cleanly() and "stale_token" in script.output


def test_on_a_terminal_the_commands_that_it_suggests_work_until_ctrl_c(quickstart):
    script = quickstart(on_terminal=True)
    proxy = script.proxy()
    answers = [
        subprocess.check_output(shlex.split(command), env=environment(), timeout=PATIENCE)
        for command in re.findall(r"\$ (curl .*)", script.output.split("Your turn")[1])
    ]
    assert [answer.split()[1] for answer in answers] == [b"201", b"422", b"428"]
    for mistake in ["{", [], {"item": "kettle"}, {"item": "kettle", "cents": -1}]:
        assert proxy.post("/orders", mistake).status == 400
    assert proxy.get("/charges").json == {"charges": 2, "cents": 4300}
    script.signal_group(signal.SIGINT)
    assert script.ends_cleanly()


def test_it_serves_the_users_own_api_and_sends_it_nothing(quickstart, upstream):
    script = quickstart("--upstream", f"{upstream.url}/")
    proxy = script.proxy()
    assert not upstream.wires
    assert [proxy.post("/mine", key="k").is_replay for _ in range(2)] == [False, True]
    assert [request.target for request in upstream.requests] == ["/mine"]
    script.process.terminate()
    assert script.ends_cleanly()


@pytest.mark.parametrize(
    "arguments, status, words",
    [(["--upstream", "nonsense"], 1, "must be a URL"), (["--upstream"], 2, "--upstream URL")],
)
def test_it_explains_a_bad_argument(quickstart, arguments, status, words):
    script = quickstart(*arguments)
    assert script.ends_cleanly(status) and words in script.output

"""`picket run` in the background, and a way to the API that a test can break."""

import contextlib
import os
import pathlib
import signal
import subprocess
import sys
import textwrap

from .process import BINARY, assert_no_sanitizer_report, environment
from .waiting import PATIENCE, eventually

# What a job's script starts with. `note` tells the test; `until` waits for Job.tell.
PRELUDE = f"""
import os, signal, subprocess, sys, time

def note(name, text=""):
    with open(name + ".part", "w") as file:
        file.write(str(text))
    os.rename(name + ".part", name)

def until(name):
    for _ in range({400 * PATIENCE}):
        if os.path.exists(name):
            return
        time.sleep(0.01)
    sys.exit(99)
"""


def state_of(pid):
    """The kernel's letter for a process, such as T for stopped. None once it has ended."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        state = pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
        return None if state in "ZX" else state


def python_command(script):
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]


class Job:
    """`picket run OPTIONS -- python -c SCRIPT` in `folder`. Use it in a `with`."""

    def __init__(self, folder, api, options, script='note("up", os.getpid()); until("go")'):
        self.folder = folder
        with open(folder / "job-stderr", "wb") as stderr:
            self.process = subprocess.Popen(
                [BINARY, "run", *options.split(), "--", *python_command(script)],
                cwd=folder,
                env=environment({"PICKET_API": api, "TMPDIR": folder}),
                stdin=subprocess.DEVNULL,
                stderr=stderr,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tell("go")
        self.process.kill()
        self.process.wait()
        print(self.stderr)

    @property
    def stderr(self):
        return (self.folder / "job-stderr").read_text(errors="replace")

    def has_noted(self, name):
        return (self.folder / name).exists()

    def noted(self, name):
        eventually(lambda: self.has_noted(name), f"the command to note {name}")
        return (self.folder / name).read_text()

    def tell(self, name):
        (self.folder / name).touch()

    def signal(self, number=signal.SIGTERM):
        os.kill(self.process.pid, number)

    def wait(self):
        status = self.process.wait(PATIENCE)
        assert_no_sanitizer_report(self.stderr)
        return status


def relay_to(node, is_lost=lambda request: False):
    """An Upstream's handler that passes calls to the API, and drops the replies that `is_lost`."""

    def relay(call):
        request = call.request
        key = request["Idempotency-Key"]
        answer = node.api.request(request.method, request.target, request.body, key=key)
        if is_lost(request):
            call.cut()
        else:
            call.release(answer.status, answer.body, {"Picket-Error": answer.error})

    return relay

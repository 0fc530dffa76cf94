"""Child processes: starting them, reading what they use, and ending them by their id."""

import contextlib
import os
import pathlib
import signal
import socket
import subprocess
import time

BENCH = pathlib.Path(__file__).resolve().parent.parent
TOOLS = BENCH / ".tools"
MIB = 1 << 20


class Failure(Exception):
    """Something happened that makes a measurement worthless."""


def require(condition, complaint):
    if not condition:
        raise Failure(complaint)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def environment(**extra):
    """Nothing is inherited but PATH, so no PICKET_ variable or proxy setting changes a result."""
    return {"PATH": os.environ["PATH"], **{name: str(value) for name, value in extra.items()}}


def run(*command, timeout=600, env=None, **options):
    """Runs a program to its end, and returns what it printed."""
    words = [str(word) for word in command]
    options.update(env=env or environment(), timeout=timeout, capture_output=True, text=True)
    try:
        ended = subprocess.run(words, **options)
    except subprocess.TimeoutExpired:
        raise Failure(f"{words[0]} did not end in {timeout} s") from None
    require(ended.returncode == 0, f"{words[0]} failed: {(ended.stderr or ended.stdout).strip()}")
    return ended.stdout


def _process_table():
    """Each process's parent, and the clock ticks used by it and by the children that it reaped."""
    table = {}
    for path in pathlib.Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            fields = (path / "stat").read_bytes().rpartition(b")")[2].split()
            table[int(path.name)] = int(fields[1]), sum(map(int, fields[11:15]))
    return table


class Process:
    """A server, in a process group of its own so that Ctrl-C reaches only the benchmark."""

    def __init__(self, command, folder, env, stop_signal=signal.SIGTERM, **options):
        self.name = pathlib.Path(command[0]).name
        self.log = folder / f"{self.name}.log"
        self.stop_signal = stop_signal
        with self.log.open("ab") as log:
            options.update(stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=folder, env=env)
            self.child = subprocess.Popen(
                list(map(str, command)), start_new_session=True, **options
            )

    def wait_until(self, is_ready, seconds=300):
        deadline = time.monotonic() + seconds
        while not is_ready():
            if self.child.poll() is not None or time.monotonic() > deadline:
                raise Failure(f"{self.name} did not start: {self.log.read_text()[-2000:].strip()}")
            time.sleep(0.005)

    def cpu_seconds(self):
        """User and system time so far, with that of all its descendants."""
        table = _process_table()
        family = [self.child.pid]
        for member in family:
            family.extend(pid for pid, (parent, _) in table.items() if parent == member)
        require(self.child.poll() is None, f"{self.name} died: {self.log.read_text()[-2000:]}")
        return sum(table[pid][1] for pid in family) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self):
        """The most memory that was ever resident, mapped files included."""
        status = pathlib.Path(f"/proc/{self.child.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def stop(self):
        self.child.send_signal(self.stop_signal)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.child.wait(30)
        self.kill()

    def kill(self):
        if self.child.poll() is None:
            os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()

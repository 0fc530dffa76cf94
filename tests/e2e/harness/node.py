"""A running `picket serve`."""

import json
import re
import signal
import subprocess
import textwrap

from .client import Endpoint
from .process import BINARY, assert_no_sanitizer_report, environment, run_picket
from .waiting import PATIENCE, eventually


class Node(Endpoint):
    """Requests go to the proxy; `api` is the other listener.

    `config` is the text of picket.toml. Other keywords are flags (`access_log="off"`), and None
    leaves a flag out. The node runs in `folder`, where its ledger is unless `ledger` says
    otherwise. `tls` is the clients' ssl.SSLContext. A restart picks new ports.
    """

    def __init__(self, config=None, *, folder, env=None, tls=None, **flags):
        super().__init__(tls=tls)
        self.api = Endpoint(tls=tls)
        self.folder = folder
        self.env = env or {}
        self.flags = {"listen": "127.0.0.1:0", "api_listen": "127.0.0.1:0", **flags}
        self.wrapper = []  # a command that executes the node's
        self.process = None
        folder.mkdir(parents=True, exist_ok=True)
        if config is not None:
            self.configure(config)

    def configure(self, config):
        """Writes picket.toml, for the next start or reload."""
        self.flags["config"] = self.folder / "picket.toml"
        self.flags["config"].write_text(textwrap.dedent(config))

    @property
    def arguments(self):
        given = {name: value for name, value in self.flags.items() if value is not None}
        return ["serve"] + [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]

    @property
    def stdout(self):
        return (self.folder / "stdout").read_text(errors="replace")

    @property
    def stderr(self):
        """What the node has printed since it last started."""
        return (self.folder / "stderr").read_text(errors="replace")

    def access_log(self, count=0):
        """The lines on standard output, parsed, once there are at least `count`."""
        eventually(lambda: self.stdout.count("\n") >= count, f"{count} lines in the access log")
        return [json.loads(line) for line in self.stdout.split("\n")[:-1]]

    def start(self):
        assert self.process is None, "the node is running"
        with open(self.folder / "stdout", "wb") as out, open(self.folder / "stderr", "wb") as err:
            self.process = subprocess.Popen(
                [*self.wrapper, BINARY, *self.arguments],
                cwd=self.folder,
                env=environment(self.env),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )
        self.url = self.wait_for_message(r"picket: proxy listening on (\S+)\n")[1]
        self.api.url = self.wait_for_message(r"picket: API listening on (\S+)\n")[1]
        return self

    def wait_for_message(self, pattern):
        """Waits for standard error to match the regular expression, and returns the match."""

        def match():
            has_exited = self.process.poll() is not None
            found = re.search(pattern, self.stderr)
            assert found or not has_exited, f"picket has exited:\n{self.stderr}"
            return found

        return eventually(match, f"picket to print {pattern!r}")

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self, status=0):
        """Waits for the process to end, which it must do with `status` and no sanitizer report."""
        process, self.process = self.process, None
        try:
            process.wait(PATIENCE)
        finally:
            process.kill()
            process.wait()
        assert_no_sanitizer_report(self.stderr)
        assert process.returncode == status, self.stderr

    def stop(self):
        self.signal(signal.SIGTERM)
        self.signal(signal.SIGCONT)  # a test may have paused it
        self.wait()
        return self

    def kill(self):
        """As a crash would. `node.kill().start()` recovers."""
        self.signal(signal.SIGKILL)
        self.wait(-signal.SIGKILL)
        return self

    def restart(self):
        return self.stop().start()

    def run(self, *arguments, env=None, **options):
        """Runs another picket command in the node's folder, as a client of its API."""
        env = {**self.env, "PICKET_API": self.api.url, **(env or {})}
        return run_picket(*arguments, env=env, cwd=self.folder, **options)

    def close(self):
        if self.process:
            print(self.stderr)  # pytest shows it if the test has failed
            self.stop()

"""The worker libraries, as installed from their wheel and their tarball.

Each has a puppet: a worker whose handler connects to the test, and then does what it is told.
"""

import contextlib
import fcntl
import json
import os
import pathlib
import shutil
import signal
import socket
import subprocess
import sys

import pytest
from harness import BINARY, PATIENCE, ROOT, environment

PUPPETS = pathlib.Path(__file__).with_name("puppets")


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=4 * PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr


def copy_source(language, folder):
    made = shutil.ignore_patterns("node_modules", "dist", "build", "*.egg-info", "*.tgz")
    return shutil.copytree(ROOT / "clients" / language, folder / "source", ignore=made)


def install_python(folder):
    pip = [sys.executable, "-m", "pip", "--isolated", "--no-cache-dir"]
    source = copy_source("python", folder)
    run(*pip, "wheel", "--no-index", "--no-build-isolation", source, cwd=folder)
    # With no index, any dependency would fail this.
    run(*pip, "install", "--no-index", "--target", "site", *folder.glob("*.whl"), cwd=folder)
    assert (folder / "site/picket/py.typed").exists()


def install_typescript(folder):
    tools = ROOT / "clients/typescript/node_modules"
    if not tools.exists() or not shutil.which("npm"):
        pytest.skip("Missing: npm, or tsc. Run deploy/install-examples.sh.")
    source = copy_source("typescript", folder)
    (source / "node_modules").symlink_to(tools)
    npm = ["npm", "--offline", "--cache", folder / "cache"]
    run(*npm, "pack", "--pack-destination", folder, cwd=source)
    (folder / "package.json").write_text('{"type": "module"}')
    run(*npm, "install", *folder.glob("*.tgz"), cwd=folder)
    # The puppet is compiled against the declarations in the package, and those are checked too.
    shutil.copy(PUPPETS / "puppet.ts", folder)
    options = ["--strict", "--module", "nodenext", "--lib", "es2023", "--types", "node"]
    run(tools / ".bin/tsc", *options, "--typeRoots", tools / "@types", "puppet.ts", cwd=folder)


@pytest.fixture(scope="session")
def installed(tmp_path_factory, worker_id):
    """Gives a language's folder. It is made once for all of pytest's processes."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared if worker_id == "master" else shared.parent

    def folder_of(language):
        folder = shared / f"installed-{language}"
        with open(shared / f"{language}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "done").exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                {"python": install_python, "typescript": install_typescript}[language](folder)
                (folder / "done").touch()
        return folder

    return folder_of


class Handler:
    """One run of a puppet's handler. `task` is what it was given."""

    def __init__(self, connection):
        connection.settimeout(PATIENCE)
        self.lines = connection.makefile("rw")
        connection.close()
        self.task = self.reply()

    def begin(self, *words):
        print(json.dumps(words), file=self.lines, flush=True)

    def reply(self):
        return json.loads(self.lines.readline())

    def do(self, *words):
        self.begin(*words)
        reply = self.reply()
        assert "value" in reply, reply
        return reply["value"]

    def fail(self, *words):
        """The `error`'s class, its `code` and its `text`."""
        self.begin(*words)
        reply = self.reply()
        assert "error" in reply, reply
        return reply


class Puppet:
    def __init__(self, command, settings, env, log):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(PATIENCE)
        self.log = log
        with open(log, "wb") as output:
            self.process = subprocess.Popen(
                [*command, str(self.listener.getsockname()[1]), json.dumps(settings)],
                env=environment(env),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    @property
    def output(self):
        return self.log.read_text()

    def next(self):
        return Handler(self.listener.accept()[0])

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self):
        return self.process.wait(PATIENCE)

    def close(self):
        print(self.output)  # pytest shows it if the test has failed
        if self.process.poll() is None:
            children = pathlib.Path(f"/proc/{self.process.pid}/task").glob("*/children")
            for group in [self.process.pid, *" ".join(map(read, children)).split()]:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(int(group), signal.SIGKILL)
        self.process.wait()
        self.listener.close()


def read(path):
    with contextlib.suppress(OSError):
        return path.read_text()
    return ""


@pytest.fixture(params=["typescript", "plain", "asynchronous"])
def flavour(request):
    """A puppet, and after a `+` the HTTP client that it uses in place of `task.fetch`."""
    return request.param


@pytest.fixture
def worker(flavour, installed, tmp_path):
    """Starts a puppet for a node. Keywords are those of `work`; `under` has flags of `run`."""
    name, _, client = flavour.partition("+")
    started = []

    def start(node, mode="work", under=None, env=None, **settings):
        # Nothing listens there: the libraries must not obey these.
        variables = dict.fromkeys(["http_proxy", "https_proxy"], "http://127.0.0.1:1")
        variables = ({} if under else variables) | {"PICKET_API": node.api.url} | (env or {})
        if name == "typescript":
            command = ["node", installed("typescript") / "puppet.js", mode]
        else:
            command = [sys.executable, "-B", PUPPETS / f"{name}.py", mode]
            variables["PYTHONPATH"] = installed("python") / "site"
        if under:
            command = [BINARY, "run", "--ttl", "10m", *under, "--", *command]
        settings = {"ttl": 600, "grace": 600, "client": client} | settings
        started.append(Puppet(command, settings, variables, tmp_path / f"worker{len(started)}.log"))
        return started[-1]

    yield start
    for each in started:
        each.close()

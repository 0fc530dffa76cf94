"""A private PostgreSQL with default settings, so every commit is synced."""

import itertools
import os
import pwd
import secrets
import shutil
import signal

from rig.peers import peer_environment
from rig.process import TOOLS, free_port, run


def _start(stage):
    folder, port, password = stage.folder("postgres"), free_port(), secrets.token_hex(16)
    (folder / "password").write_text(password)
    tools, account = TOOLS, {}
    if os.geteuid() == 0:
        # PostgreSQL refuses to run as root, and another user may be unable to reach the checkout.
        nobody = pwd.getpwnam("nobody")
        account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        tools = shutil.copytree(TOOLS, folder / "tools", symlinks=True)
        stage.root.chmod(0o711)
        for path in (folder, folder / "password"):
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
    folder.chmod(0o700)

    programs, env = max(tools.glob("usr/lib/postgresql/*/bin")), peer_environment(tools)
    login = ["--username=bench", "--pwfile=password", "--auth=scram-sha-256"]
    initdb = [programs / "initdb", "--pgdata=data", "--no-locale", "--encoding=UTF8", *login]
    run(*initdb, cwd=folder, env=env, **account)

    def is_ready():
        status = folder / "data/postmaster.pid"
        return status.exists() and "ready" in status.read_text().split()

    command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""]
    process = stage.start(command, folder, env, is_ready, stop_signal=signal.SIGINT, **account)
    return port, password, process


class Postgres:
    def __init__(self, stage):
        self.port, self._password, self.process = _start(stage)
        self._numbers = itertools.count(1)

    def url(self, database="postgres", port=None):
        """`port` is a relay's."""
        place = f"127.0.0.1:{port or self.port}/{database}"
        return f"postgresql://bench:{self._password}@{place}?sslmode=disable"

    def client(self, program, database="postgres"):
        """The start of a command line for psql or pg_dump, and its environment."""
        command = [max(TOOLS.glob(f"usr/lib/postgresql/*/bin/{program}")), f"--dbname={database}"]
        login = {"PGUSER": "bench", "PGPASSWORD": self._password}
        return command, {
            **peer_environment(),
            **login,
            "PGHOST": "127.0.0.1",
            "PGPORT": str(self.port),
        }

    def create_database(self):
        name, (psql, env) = f"ledger{next(self._numbers)}", self.client("psql")
        run(*psql, "--no-psqlrc", f"--command=CREATE DATABASE {name}", env=env)
        return name

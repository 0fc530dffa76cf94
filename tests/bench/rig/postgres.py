"""A private PostgreSQL with default settings, so every commit is synced."""

import os
import pwd
import secrets
import shutil
import signal

from rig.peers import peer_environment
from rig.process import TOOLS, free_port, run


def start_postgres(stage):
    """Returns its URL and its process."""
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
    return f"postgresql://bench:{password}@127.0.0.1:{port}/postgres?sslmode=disable", process

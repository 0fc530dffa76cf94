"""A PostgreSQL server of the tests' own, in a temporary folder and on loopback."""

import itertools
import os
import pathlib
import secrets
import shutil
import signal
import subprocess
import tempfile

from .ports import reserve_port
from .waiting import PATIENCE, eventually

# The server refuses to run as root. Either way it ends with the process that started it.
_OWNER = 65534 if os.geteuid() == 0 else None
_AS_OWNER = ["setpriv", "--pdeathsig=QUIT"] + (
    [f"--reuid={_OWNER}", f"--regid={_OWNER}", "--clear-groups"] if _OWNER else []
)

# No test cuts the power, so what the server has written is kept without a sync.
_SETTINGS = """
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
fsync = off
shared_buffers = 32MB
dynamic_shared_memory_type = mmap
wal_keep_size = 64MB
wal_retrieve_retry_interval = 100ms
"""


def _program(name):
    """Debian keeps the server's programs off the PATH, in a folder for each version."""
    found = pathlib.Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(found, key=lambda path: float(path.parts[-3]), default=shutil.which("initdb"))
    assert newest, "PostgreSQL is not installed: run deploy/install-deps.sh test"
    return pathlib.Path(newest).resolve().with_name(name)


def _run(*command, **options):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    return subprocess.run(
        command,
        env=environment,
        cwd="/",
        capture_output=True,
        text=True,
        timeout=4 * PATIENCE,
        **options,
    )


def _must(done):
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Database:
    """`url` is for `--ledger`."""

    def __init__(self, server, name):
        self.server = server
        self.name = name
        self.url = self.url_through(server)

    def url_through(self, *hosts):
        """Its URL on these servers or relays: anything that has a `port`."""
        authority = ",".join(f"127.0.0.1:{host.port}" for host in hosts)
        return f"postgresql://picket:{self.server.password}@{authority}/{self.name}"

    def sql(self, script):
        """What psql prints: a line for each row, with | between the columns."""
        options = ["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "-vON_ERROR_STOP=1"]
        return _must(_run(_program("psql"), *options, self.url, input=script))

    def dump(self, *options):
        """A script for `sql` that makes a copy."""
        return _must(_run(_program("pg_dump"), *options, self.url))

    def drop(self):
        self.server.sql(f"DROP DATABASE {self.name} WITH (FORCE)")


class Postgres:
    """A running server, for a `with`. Given a `primary`, it is that one's streaming standby."""

    def __init__(self, primary=None):
        self.password = primary.password if primary else secrets.token_hex(12)
        self._folder = pathlib.Path(tempfile.mkdtemp(prefix="picket-postgres-"))
        self._data = self._folder / "data"
        self._numbers = itertools.count(1)
        self._process = None
        self._reservation = reserve_port()
        self.port = self._reservation.getsockname()[1]
        self._own = Database(self, "postgres")
        try:
            if _OWNER:
                os.chown(self._folder, _OWNER, _OWNER)
            self._copy(primary) if primary else self._initialise()
            self.start()
        except BaseException:
            self.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def sql(self, script):
        return self._own.sql(script)

    def create_database(self):
        name = f"ledger{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name}")
        return Database(self, name)

    def start(self):
        log = self._folder / "log"
        with open(log, "ab") as output:
            self._process = subprocess.Popen(
                [*_AS_OWNER, _program("postgres"), "-D", self._data, "-p", str(self.port)],
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

        def is_ready():
            assert self._process.poll() is None, log.read_text()
            status = self._data / "postmaster.pid"
            return status.exists() and status.read_text().split()[-1:] == ["ready"]

        eventually(is_ready, "PostgreSQL to start")
        return self

    def stop(self, how=signal.SIGINT):
        process, self._process = self._process, None
        process.send_signal(how)
        process.wait(PATIENCE)
        return self

    def crash(self):
        """Ends at once, with no checkpoint and no last word to a standby."""
        return self.stop(signal.SIGQUIT)

    def promote(self):
        assert self.sql("SELECT pg_promote()") == "t"

    def close(self):
        if self._process:
            self.crash()
        self._reservation.close()
        shutil.rmtree(self._folder)

    def _initialise(self):
        password = self._folder / "password"
        password.write_text(self.password)
        password.chmod(0o644)
        access = ["--username=picket", "--auth=scram-sha-256", f"--pwfile={password}"]
        options = ["--no-sync", "--no-locale", "--encoding=UTF8", "--wal-segsize=1"]
        _must(_run(*_AS_OWNER, _program("initdb"), *access, *options, self._data))
        with open(self._data / "postgresql.conf", "a") as settings:
            settings.write(_SETTINGS)

    def _copy(self, primary):
        options = ["--no-sync", "--checkpoint=fast", "--write-recovery-conf", "--no-manifest"]
        places = ["-d", primary._own.url, "-D", self._data]
        _must(_run(*_AS_OWNER, _program("pg_basebackup"), *options, *places))

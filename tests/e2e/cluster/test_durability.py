"""Settings and poolers under which a commit might not be durable."""

import contextlib
import os
import shutil
import socket
import subprocess

import pytest
from harness import eventually, run_picket
from harness.ports import reserve_port


class Pooler:
    """PgBouncer before the database's server."""

    def __init__(self, database, folder, settings):
        server = database.server
        self._reservation = reserve_port()
        self.port = self._reservation.getsockname()[1]
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n{database.name} = host=127.0.0.1 port={server.port} user=picket"
            f" password={server.password}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {self.port}\nunix_socket_dir =\nauth_type = any\n{settings}\n"
        )
        program = shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")
        assert program, "PgBouncer is not installed: run deploy/install-deps.sh full"
        user = ["--user=nobody"] if os.geteuid() == 0 else []
        self._process = subprocess.Popen([program, *user, folder / "pgbouncer.ini"])

    def is_listening(self):
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    def close(self):
        self._process.kill()
        self._process.wait()
        self._reservation.close()


@pytest.fixture
def pooled(database, tmp_path):
    """`pooled(settings)` is the database's URL through a pooler."""
    with contextlib.ExitStack() as stack:

        def start(settings):
            pooler = stack.enter_context(contextlib.closing(Pooler(database, tmp_path, settings)))
            eventually(pooler.is_listening, "PgBouncer to start")
            return database.url_through(pooler)

        yield start


def test_a_server_that_does_not_sync_is_named_at_the_start(own_database, serve):
    node = serve(ledger=own_database.url).stop()
    assert "fsync = off" in node.stderr
    own_database.server.sql("ALTER SYSTEM SET fsync = on; SELECT pg_reload_conf()")
    eventually(lambda: own_database.sql("SHOW fsync") == "on")
    assert "fsync" not in node.start().stop().stderr


@pytest.mark.parametrize("default, used", [("off", "on"), ("remote_apply", "remote_apply")])
def test_each_commit_is_synchronous_whatever_the_session_has(join, database, default, used):
    database.sql(f"ALTER DATABASE {database.name} SET synchronous_commit = {default}")
    node = join()
    # It runs at the commit, and then spoils the session as another client of a pooler might.
    database.sql(
        "CREATE TABLE public.seen (setting text);"
        "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        " INSERT INTO public.seen VALUES (current_setting('synchronous_commit'));"
        f" SET synchronous_commit = {default}; RETURN NULL; END $$;"
        "CREATE CONSTRAINT TRIGGER note AFTER INSERT ON picket.operations"
        " INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()"
    )
    assert [node.post("/things", key=key).status for key in "ab"] == [200, 200]
    assert database.sql("SELECT * FROM public.seen").split() == [used, used]


@pytest.mark.full
@pytest.mark.parametrize("in_turn", [0, 1])
def test_a_pooler_in_transaction_mode_is_refused(pooled, join, database, in_turn):
    url = pooled(f"pool_mode = transaction\nserver_round_robin = {in_turn}")
    node = join(ledger=url, start=False)
    for _ in range(2):
        done = run_picket(*node.arguments, cwd=node.folder)
        assert done.returncode == 1 and "session mode" in done.stderr
    assert database.sql("SELECT 1 FROM pg_namespace WHERE nspname = 'picket'") == ""


@pytest.mark.full
def test_a_pooler_in_session_mode_will_do(pooled, join):
    node = join(ledger=pooled("pool_mode = session\ndefault_pool_size = 2"))
    assert [node.post("/things", key="k").is_replay for _ in range(2)] == [False, True]
    node.stop()

"""What a node makes of the database that it is pointed at."""

import pytest
from harness import run_picket
from harness.board import Board, at_once


def refusal_of(node):
    done = run_picket(*node.arguments, cwd=node.folder)
    assert done.returncode == 1, done.stderr
    return done.stdout + done.stderr


def test_nodes_that_start_together_make_one_ledger(join, database):
    nodes = at_once(*(join(start=False).start for _ in range(3)))
    tokens = [Board(node).claim(f"task{number}")["token"] for number, node in enumerate(nodes)]
    assert tokens == sorted(set(tokens))
    assert database.sql("SELECT count(DISTINCT id) FROM picket.nodes") == "3"


def test_a_node_that_joins_leaves_the_others_attempts_in_flight(join, upstream, watch):
    held = upstream.hold()
    pending = join().begin("POST", "/orders", key="k")
    held.wait()
    assert watch.operation(join(), "k")["state"] == "in_flight"
    held.release(201)
    assert pending.response().status == 201


def test_a_role_that_owns_only_the_schema_is_enough(join, database):
    role = f"{database.name}_user"
    database.sql(
        f"CREATE ROLE {role} LOGIN PASSWORD '{database.server.password}';"
        f"CREATE SCHEMA picket AUTHORIZATION {role}"
    )
    node = join(ledger=database.url.replace("//picket:", f"//{role}:"))
    assert node.post("/orders", key="k").status == 200
    assert node.post("/orders", key="k").is_replay


def test_tables_outside_the_schema_are_left_alone(join, database):
    database.sql("CREATE TABLE operations AS SELECT 'ours' AS note")
    assert join().post("/orders", key="k").status == 200
    assert database.sql("SELECT * FROM public.operations") == "ours"


def test_a_schema_with_someone_elses_tables_is_refused_and_left_alone(join, database):
    database.sql("CREATE SCHEMA picket; CREATE TABLE picket.ledger (account text)")
    assert "no picket ledger" in refusal_of(join(start=False))
    assert database.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'picket'") == "ledger"


def test_a_newer_format_stops_running_nodes_and_refuses_new_ones(join, database, upstream):
    node = join()
    database.sql("UPDATE picket.ledger SET format = format + 1")
    assert node.post("/orders", key="k").error == "ledger_unavailable"
    assert upstream.requests == []
    assert "newer picket" in node.stderr
    assert "newer picket" in refusal_of(join(start=False))


def test_the_password_may_come_from_the_environment(join, database):
    password = database.server.password
    node = join(ledger=database.url.replace(f":{password}", ""), env={"PGPASSWORD": password})
    assert Board(node).try_claim("task").status == 201


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://picket:hunter2@{server}/postgres",
        "postgresql://picket@{server}/postgres?password=hunter2",
        "postgresql://picket:hunter2@{server}/postgres?sslmode=perhaps",
        "postgresql://picket:hunter2@{server}/postgres?colour=red",
        "postgresql://picket:hunter2%zz@{server}/postgres",
        "postgresql://picket:x@127.0.0.1:hunter2@{server}/postgres",
        "postgresql://127.0.0.1:hunter2/x@{server}/postgres",
        "postgresql+psycopg://picket:hunter2@{server}/postgres",
        "host=127.0.0.1 port={port} user=picket password=hunter2",
    ],
)
def test_no_error_repeats_a_password(serve, postgres, url):
    url = url.format(server=f"127.0.0.1:{postgres.port}", port=postgres.port)
    source = serve().stop().folder / "picket.db"
    for arguments in (
        serve(start=False, ledger=url).arguments,
        ["migrate", "--from", source, "--to", url],
    ):
        done = run_picket(*arguments, cwd=source.parent)
        assert done.returncode in (1, 2) and done.stderr
        assert "hunter2" not in done.stdout + done.stderr


def test_a_backup_is_left_to_the_databases_own_tools(join):
    done = join().run("backup", "copy")
    assert done.returncode == 1 and "database's own tools" in done.stderr

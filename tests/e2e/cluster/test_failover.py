"""A standby is promoted, and the nodes find it in their URL."""

import pytest
from harness import eventually
from harness.board import Board
from harness.postgres import Postgres

pytestmark = pytest.mark.full


class Servers:
    def __init__(self, database, standby):
        self.primary = database.server
        self.standby = standby
        self.url = database.url_through(self.primary, standby)

    def make_synchronous(self):
        self.primary.sql(
            "ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()"
        )
        state = "SELECT sync_state FROM pg_stat_replication"
        eventually(lambda: self.primary.sql(state) == "sync", "the standby to be synchronous")

    def fall_behind(self):
        """The standby has all that is committed now, and gets nothing later."""
        position = self.primary.sql("SELECT pg_current_wal_flush_lsn()")
        has_it = f"SELECT pg_last_wal_replay_lsn() >= '{position}'"
        eventually(lambda: self.standby.sql(has_it) == "t", "the standby to catch up")
        self.standby.stop()

    def promote_the_laggard(self):
        self.primary.crash()
        self.standby.start().promote()


@pytest.fixture
def servers(own_database):
    with Postgres(own_database.server) as standby:
        yield Servers(own_database, standby)


@pytest.fixture
def join(servers, serve):
    def start(settle="100ms", wait="30s"):
        return serve(f'[defaults]\nsettle = "{settle}"\nwait = "{wait}"', ledger=servers.url)

    return start


def until_back(*nodes):
    for node in nodes:
        node.wait_for_message("the ledger is back")


def test_a_synchronous_standby_takes_over_with_nothing_lost(servers, join, upstream):
    servers.make_synchronous()
    here, there = join(settle="1h"), join(settle="1h")
    claim = Board(here).claim("task")
    first = Board(here).write(claim, key="done")
    held = upstream.hold()
    pending = here.begin("POST", "/things", key="under-way")
    held.wait()

    servers.primary.crash()
    held.release(201, "made")
    servers.standby.promote()
    until_back(here, there)
    assert pending.response().body == there.post("/things", key="under-way").body == b"made"
    assert Board(there).write(claim, key="done").body == first.body
    assert Board(there).write(claim).status == 200
    assert Board(there).claim("next")["token"] > claim["token"]
    assert Board(there).list("events", kind="restore") == []


def test_nothing_is_sent_on_a_commit_whose_wait_for_the_standby_was_cancelled(
    servers, own_database, relays, serve, upstream
):
    servers.make_synchronous()
    relay = relays(servers.primary)
    node = serve(ledger=own_database.url_through(relay))
    trap = relay.hold_message("the-key")  # so that the next commit is no heartbeat's
    pending = node.begin("POST", "/things", key="the-key")
    trap.wait()
    servers.standby.stop()
    trap.release()
    cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
    eventually(lambda: servers.primary.sql(cancel), "the commit to wait")
    assert pending.response().error == "ledger_unavailable" and upstream.requests == []

    servers.standby.start()
    until_back(node)
    assert node.post("/things", key="the-key").status == 200


@pytest.mark.parametrize("witnesses", ["alive", "dead"])
def test_a_lagging_standby_issues_no_token_twice_and_ends_all_leases(servers, join, witnesses):
    nodes = join(), join()
    kept = Board(nodes[0]).claim("kept")
    servers.fall_behind()
    lost = [Board(node).claim(f"lost{number}") for number, node in enumerate(nodes)]

    if witnesses == "dead":
        for node in nodes:
            node.kill()
    servers.promote_the_laggard()
    if witnesses == "dead":
        nodes = join(), join()
    else:
        until_back(*nodes)

    for node, old in zip(nodes, lost):
        assert Board(node).write(kept).error == "lease_ended"
        new = Board(node).claim(old["task"], wait_ms=20_000)
        assert lost[-1]["token"] < new["token"] < 2**53
        assert Board(node).write(old).error == "stale_token"
    assert Board(nodes[0]).list("events", kind="restore")


def test_writes_that_a_lagging_standby_forgot_are_given_time_to_end(servers, join):
    node = join(settle="1h", wait="0s")
    servers.fall_behind()
    assert node.post("/things", fence="f", token=33).status == 200
    servers.promote_the_laggard()
    until_back(node)
    assert "may have lost commits" in node.stderr
    for each in node, join(settle="1h", wait="0s"):
        assert each.post("/things", fence="f", token=34).error == "fence_draining"
        assert Board(each).try_claim("task").error == "fence_draining"
        assert each.get("/things").status == 200


def test_an_answer_that_the_standby_never_got_leaves_its_operation_unknown(
    servers, join, upstream, watch
):
    node = join()
    held = upstream.hold()
    pending = node.begin("POST", "/things", key="k", fence="f", token=33)
    held.wait()
    servers.fall_behind()
    held.release(201)
    assert pending.response().status == 201

    servers.promote_the_laggard()
    until_back(node)
    watch.until_state(node, "k", "unknown")
    assert node.post("/things", fence="f", token=34).status == 200


def test_a_node_never_goes_back_to_the_primary_that_was_replaced(servers, join):
    node = join()
    servers.fall_behind()
    servers.promote_the_laggard()
    until_back(node)
    assert node.post("/things", fence="f", token=34).status == 200

    servers.primary.start()
    servers.standby.stop().start()
    eventually(lambda: node.stderr.count("the ledger is back") > 1, "the node to reconnect")
    assert node.post("/things", fence="f", token=33).error == "stale_token"


def test_a_dump_that_is_loaded_into_a_new_server_issues_no_token_twice(own_database, serve):
    def claim_in(database):
        node = serve('[defaults]\nsettle = "100ms"', ledger=database.url)
        token = Board(node).claim(f"task{node.folder.name}", wait_ms=20_000)["token"]
        node.stop()
        return token

    tokens = [claim_in(own_database)]
    dump = own_database.dump()
    # From the second on, each server is made in the same steps as the one before it.
    for _ in range(2):
        with Postgres() as server:
            database = server.create_database()
            database.sql(dump)
            tokens.append(claim_in(database))
            dump = database.dump()
            tokens.append(claim_in(database))
    assert tokens == sorted(set(tokens))

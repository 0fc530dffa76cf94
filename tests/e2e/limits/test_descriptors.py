"""A node that has run out of file descriptors."""

import contextlib
import os
import resource

import pytest
from harness import Cut


@contextlib.contextmanager
def out_of_descriptors(node):
    pid = node.process.pid
    usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    used = {int(name) for name in os.listdir(f"/proc/{pid}/fd")}
    first_free = min(set(range(len(used) + 1)) - used)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (first_free, usual[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)


@pytest.fixture
def client(node):
    """A connection that the node has accepted, with none to the upstream beside it."""
    client = node.connect()
    assert client.request("POST", "/", key="").error == "bad_key"
    return client


@pytest.mark.parametrize(
    "size, error", [(10, "upstream_unreachable"), (100_000, "overloaded")], ids=["socket", "spool"]
)
def test_a_write_is_refused_and_its_key_stays_free(node, upstream, client, size, error):
    with out_of_descriptors(node):
        refusal = client.request("POST", "/orders", "x" * size, key="k")
    assert (refusal.error, refusal["X-Should-Retry"]) == (error, "true")
    assert node.post("/orders", "x" * size, key="k").json == {"n": 1}


def test_the_ledger_needs_no_new_descriptor(node):
    api = node.api.connect()
    assert api.request("GET", "/readyz").status == 200
    with out_of_descriptors(node):
        assert api.request("POST", "/v1/claims", {"task": "t", "owner": "ann"}).status == 201


def test_a_new_client_is_turned_away_and_not_left_waiting(node, client):
    with out_of_descriptors(node), contextlib.suppress(Cut):
        assert node.get("/").error == "overloaded"
    assert node.get("/").status == 200

"""Roles and prefixes, on both listeners."""

import signal

import pytest
from harness import eventually
from harness.board import Board, make_unknown, ok

CONFIG = """
    secret = [
      { name = "admin", value = "admin-0123456789ab", role = "operator" },
      { name = "clerk", value = "clerk-0123456789ab", role = "operator", prefix = "crawl/" },
      { name = "crawler", value = "crawler-0123456789ab", role = "worker", prefix = "crawl/" },
      { name = "worker", value = "worker-0123456789ab", role = "worker" },
    ]
    [defaults]
    access = "required"
"""


@pytest.fixture
def node(serve):
    return serve(CONFIG)


@pytest.fixture
def under(node):
    return lambda name: Board(node, f"{name}-0123456789ab")


def access(name):
    return {"Picket-Access": f"{name}-0123456789ab"}


def test_the_api_needs_a_whole_known_secret(node):
    good = "admin-0123456789ab"
    for value in None, "Bearer", f"Bearer {good[:-1]}", f"Bearer {good}c", f"Basic {good}", good:
        for path in "/v1/tasks", "/metrics", "/v1/nothing":
            answer = node.api.get(path, {"Authorization": value})
            assert (answer.status, answer.error) == (401, "unauthorized")
            assert answer["WWW-Authenticate"].startswith("Bearer")
    assert node.api.get("/v1/tasks", {"Authorization": f"bearer {good}"}).status == 200
    assert node.api.get("/healthz").status == node.api.get("/readyz").status == 200


def test_the_proxy_needs_a_secret_and_never_forwards_it(node, upstream):
    assert node.post("/things").error == "unauthorized"
    assert node.post("/things", headers=access("nobody")).error == "unauthorized"
    assert node.post("/things", headers=access("worker")).status == 200
    assert [request["Picket-Access"] for request in upstream.requests] == [None]


def test_a_worker_sees_a_token_only_in_its_claim_and_a_response_only_during_it(under):
    worker, admin = under("worker"), under("admin")
    claim = worker.claim("t")
    operation = worker.write(claim, key="k", headers=access("worker"))["Picket-Operation"]
    for what in "tasks", "fences", "operations":
        assert worker.column(what, "token") == [None]
        assert admin.column(what, "token") == [claim["token"]]
    assert ok(worker.get(f"/v1/operations/{operation}"))["response"]["status"] == 200
    ok(worker.use(claim, "release"))
    shown = ok(worker.get(f"/v1/operations/{operation}"))
    assert (shown["token"], shown["attempts"][0]["token"], shown["response"]) == (None,) * 3
    assert ok(worker.post("/v1/tasks", task="t"))["token"] is None


def test_a_claim_obeys_its_own_secret_and_operators(under):
    claim = under("crawler").claim("crawl/1")
    assert under("worker").use(claim, "complete").error == "forbidden"
    assert under("admin").use(claim, "complete").status == 200


def test_a_prefix_forbids_other_names_on_both_listeners(node, under, upstream):
    claim = under("admin").claim("pay/1")
    operation = make_unknown(
        node, upstream, fence="pay/1", token=claim["token"], headers=access("admin")
    )
    clerk = under("clerk")
    refusals = [
        clerk.write(claim, headers=access("clerk")),
        clerk.try_claim("pay/1"),
        clerk.try_claim("crawl"),
        clerk.post("/v1/tasks", task="pay/2"),
        clerk.post("/v1/tasks/reopen", task="pay/1", note="x"),
        clerk.post("/v1/fences/raise", fence="pay/3", token=1),
        clerk.post("/v1/fences/reset", fence="pay/3", token=0, note="x"),
        clerk.get(f"/v1/operations/{operation}"),
        clerk.post(f"/v1/operations/{operation}/resolve", outcome="applied", note="x"),
        clerk.get("/v1/tasks", task="pay/1"),
        *[clerk.get(f"/v1/{what}", fence="pay/1") for what in ("fences", "operations", "events")],
        *[clerk.use(claim, verb) for verb in ("renew", "release", "complete")],
    ]
    assert [each.error for each in refusals] == ["forbidden"] * len(refusals)


def test_a_prefix_narrows_lists_and_pools(node, under):
    admin, clerk = under("admin"), under("clerk")
    node.post("/things", key="k/unfenced", headers=access("admin"))
    for name in "a/1", "crawl/1", "pay/1":
        admin.add(name)
        claim = admin.claim(name)
        admin.write(claim, key=f"k/{name}", headers=access("admin"))
        ok(admin.use(claim, "release"))
    assert clerk.column("tasks", "task") == ["crawl/1"]
    assert clerk.list("tasks", prefix="pay") == []
    for what, query in ("fences", {}), ("operations", {}), ("operations", {"prefix": "k/"}):
        assert clerk.column(what, "fence", **query) == ["crawl/1"]
    assert set(clerk.column("events", "fence")) == {"crawl/1"}
    assert clerk.claim(pool="default")["task"] == "crawl/1"
    assert clerk.try_claim(pool="default").status == 204


def test_secrets_reach_neither_logs_nor_the_ledger(node, under):
    worker = under("worker")
    worker.write(worker.claim("t", key="k"), key="k", headers=access("worker"))
    assert node.post("/things", headers=access("nobody")).status == 401
    assert b"0123456789ab" not in under("nobody").get("/v1/tasks").body
    node.stop()
    files = [file for file in node.folder.iterdir() if file.name != "picket.toml"]
    assert {"picket.db", "stdout", "stderr"} <= {file.name for file in files}
    assert [file.name for file in files if b"0123456789ab" in file.read_bytes()] == []


def test_a_new_value_under_the_same_name_keeps_its_claims(node, under):
    claim = under("worker").claim("t")
    node.configure(CONFIG.replace("worker-0123", "rotated-0123"))
    node.signal(signal.SIGHUP)
    eventually(lambda: under("worker").get("/v1/tasks").status == 401, "the reload")
    assert under("rotated").use(claim, "complete").status == 200


def test_with_no_secrets_a_foreign_host_or_origin_is_forbidden(serve):
    api = serve().api
    for headers in (
        {"Host": "shop.test"},
        {"Host": "127.0.0.1.shop.test"},
        {"Origin": "http://shop.test"},
        {"Origin": "null"},
    ):
        assert api.post("/v1/tasks", {"task": "t"}, headers).error == "forbidden"
        assert api.get("/healthz", headers).status == 200
    assert api.post("/v1/tasks", {"task": "t"}, {"Origin": api.url}).status == 201

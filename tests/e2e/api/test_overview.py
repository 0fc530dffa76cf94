"""The calls that give the whole picture: outages, pools, and whose secret it is."""

import pytest
from harness.board import Board, make_unknown, ok

CONFIG = """
    secret = [
        { name = "ops", value = "an-operators-secret", role = "operator" },
        { name = "crawlers", value = "the-crawlers-secret", role = "worker", prefix = "crawl/" },
    ]
    route = [{ path = "/mails" }]
    defaults = { settle = "0s" }

    [[origin]]
    url = "http://other.localhost"
    upstream = "%s"
    token = "optional"
    route = [{ path = "/mails" }]
"""


@pytest.fixture(params=["sqlite", "postgres"])
def node(request, serve, upstream):
    shared = request.param == "postgres"
    ledger = request.getfixturevalue("database").url if shared else None
    return serve(CONFIG % upstream.url, ledger=ledger)


def test_outages_and_pools_are_counted_within_a_secrets_prefix(node, upstream):
    ops, crawlers = Board(node, "an-operators-secret"), Board(node, "the-crawlers-secret")
    assert ok(ops.get("/v1/caller")) == {"name": "ops", "role": "operator", "prefix": None}
    assert list(ok(crawlers.get("/v1/caller")).values()) == ["crawlers", "worker", "crawl/"]
    for task, pool in ("crawl/1", "shared"), ("bill/1", "shared"), ("bill/2", "billing"):
        ops.add(task, pool=pool)
    ops.claim("bill/alone")
    upstream.answer(502)
    for _ in range(3):
        claim = ops.claim(pool="shared")
        ops.write(claim, key="page")
        ok(ops.use(claim, "release"))
    make_unknown(node, upstream, key="second")
    for target in "/mails", "http://other.localhost/mails":
        upstream.answer(504)
        assert node.post(target, key=target).status == 504

    survey = ok(ops.get("/v1/operations/unknown", limit=1))
    assert (survey["count"], survey["exact"]) == (4, True)
    assert [each["key"] for each in survey["items"]] == ["page"]
    assert [
        (o["origin"], o["route"], o["count"], o["blocked_tasks"]) for o in survey["outages"]
    ] == [
        (None, "defaults", 2, 1),
        (None, "/mails", 1, 0),
        ("http://other.localhost", "/mails", 1, 0),
    ]
    outage = survey["outages"][0]
    assert outage["statuses"] == [{"status": None, "count": 1}, {"status": 502, "count": 1}]
    which = {"route": "/mails", "since": outage["since"], "until": survey["until"]}
    for origin, count in (None, 2), ("none", 1):
        named = {"origin": origin} if origin else {}
        assert ok(ops.get("/v1/operations/unknown", **which, **named))["count"] == count
        dry = ops.post("/v1/operations/resolve", **which, **named, dry_run=True)
        assert ok(dry)["matched"] == count
    assert ok(crawlers.get("/v1/operations/unknown"))["count"] == 1
    assert ops.get("/v1/operations/unknown", state="completed").error == "bad_request"

    def pools(board):
        answer = ok(board.get("/v1/pools"))
        named = [(each["pool"], each["open"], each["blocked"]) for each in answer["items"]]
        return named, answer["rest"]["claimed"]

    assert pools(ops) == ([("billing", 1, 0), ("shared", 2, 1)], 1)
    assert pools(crawlers) == ([("shared", 1, 1)], 0)

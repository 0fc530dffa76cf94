"""Filters and pages."""

import pytest
from harness.board import Board, make_unknown, ok

NAMES = ["a", "a%", "a/1", "a/10", "a/2", "a_", "b c&d=+", "é", "\U0010ffff"]
SECRETS = """
    secret = [
      { name = "admin", value = "admin-0123456789ab", role = "operator" },
      { name = "clerk", value = "clerk-0123456789ab", role = "operator", prefix = "mine/" },
    ]
"""


@pytest.mark.parametrize("what, member", [("tasks", "task"), ("fences", "fence")])
def test_names_are_paged_in_the_order_of_their_bytes(board, what, member):
    for name in reversed(NAMES):
        board.add(name)
    board.claim("a/10")
    for limit in 1, 3, 4, 9:
        pages = board.pages(what, limit=limit)
        assert [item[member] for page in pages for item in page] == NAMES
        assert all(0 < len(page) <= limit for page in pages)
    assert board.column(what, member, prefix="a/", limit=2) == ["a/1", "a/10", "a/2"]
    assert board.column(what, member, prefix="a%") == ["a%"]
    assert board.column(what, member, **{member: "a/1"}) == ["a/1"]


def test_a_page_has_a_hundred_items_unless_told(board):
    board.post_all("/v1/tasks", [{"task": f"t{n}"} for n in range(101)])
    assert [len(page) for page in board.pages("tasks")] == [100, 1]


def test_tasks_are_filtered_by_pool_and_state(board):
    for name, pool in zip("abcde", "ppppq"):
        board.add(name, pool=pool)
    board.claim("a")
    ok(board.use(board.claim("b"), "complete"))
    board.expire(board.claim("c"))
    assert board.column("tasks", "task", state="open") == list("cde")
    assert board.column("tasks", "task", state="open", pool="p") == list("cd")
    assert board.column("tasks", "state", pool="p") == ["claimed", "completed", "open", "open"]


def test_large_payloads_make_short_pages_that_miss_nothing(board):
    names = [board.add(f"t{n:02}", payload="x" * 300_000)["task"] for n in range(20)]
    pages = board.pages("tasks")
    assert len(pages) > 1
    assert [task["task"] for page in pages for task in page] == names


def test_operations_are_filtered_by_key_fence_and_state(node, board, upstream):
    node.post("/things", key="g/1", fence="f", token=1)
    node.post("/things", key="g/10")
    upstream.answer(400)
    node.post("/things", key="h/1", fence="f", token=1)
    make_unknown(node, upstream, key="g/2", fence="f", token=1)
    for query, keys in [
        ({"key": "g/1"}, ["g/1"]),
        ({"prefix": "g/"}, ["g/1", "g/10", "g/2"]),
        ({"fence": "f"}, ["g/1", "h/1", "g/2"]),
        ({"state": "not_applied"}, ["h/1"]),
        ({"prefix": "g/", "state": "unknown"}, ["g/2"]),
        ({"prefix": "g/", "fence": "f", "state": "completed"}, ["g/1"]),
        ({"prefix": "G"}, []),
    ]:
        assert board.column("operations", "key", limit=1, **query) == keys, query


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_operations_are_paged_in_either_order_past_the_ledgers_buckets(node, board, order):
    client = node.connect()
    keys = [f"{'rare' if n % 257 == 0 else 'usual'}/{n}" for n in range(1100)]
    for key in keys:
        client.request("POST", "/things", b"", key=key, fence=key.split("/")[0], token=1)
    keys = keys if order == "oldest" else keys[::-1]
    for query in {}, {"prefix": "usual"}, {"prefix": "rare"}, {"fence": "rare"}:
        wanted = [key for key in keys if key.startswith("".join(query.values()))]
        limit = 2 if len(wanted) < 10 else 333
        assert board.column("operations", "key", order=order, limit=limit, **query) == wanted


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_a_sparse_filter_gives_short_pages_that_miss_nothing(serve, order):
    node = serve(SECRETS)
    board, clerk = Board(node, "admin-0123456789ab"), Board(node, "clerk-0123456789ab")
    board.claim("mine/first")
    board.post_all("/v1/claims", [{"task": f"t{n}", "owner": "ann"} for n in range(7000)])
    board.claim("mine/last")
    pages = clerk.pages("events", order=order, kind="claim")
    assert len(pages) > 1
    found = [event["fence"] for page in pages for event in page]
    assert found == sorted(["mine/first", "mine/last"], reverse=order == "newest")


def test_a_cursor_holds_while_the_list_grows(board):
    for name in "abc":
        board.claim(name)
    first = ok(board.get("/v1/events", order="newest", limit=2))
    board.claim("d")
    rest = ok(board.get("/v1/events", order="newest", after=first["next"]))
    assert [event["fence"] for event in first["items"] + rest["items"]] == list("cba")

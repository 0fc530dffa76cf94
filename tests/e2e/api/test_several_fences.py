"""A write that stands behind several fences is listed under each, and so are its events."""

import concurrent.futures

import pytest
from harness import eventually
from harness.board import Board, ok

OPERATOR, WORKER, KEEPER = (name * 20 for name in "owk")
CONFIG = f"""
    secret = [
      {{ name = "o", role = "operator", value = "{OPERATOR}" }},
      {{ name = "w", role = "worker", value = "{WORKER}", prefix = "/a/" }},
      {{ name = "k", role = "operator", value = "{KEEPER}", prefix = "/b/" }},
    ]
    defaults.fence = "{{path}}"
    route = [{{ path = "/brief/{{name}}", keep_key = "1ms", keep_response = "1ms" }}]
"""


@pytest.fixture(params=["sqlite", "postgres"])
def node(request, serve):
    is_shared = request.param == "postgres"
    node = serve(CONFIG, ledger=request.getfixturevalue("database").url if is_shared else None)
    yield node
    node.close()


def move(node, source, destination):
    answer = node.request("MOVE", source, b"", {"Destination": destination}, token=1)
    return answer["Picket-Operation"]


def test_pages_mix_the_writes_from_and_to_a_fence_in_order(node):
    ways = [("/a/x", "/a/y")] * 4 + [("/a/y", "/a/z"), ("/a/z", "/a/y")] * 2 + [("/a/y", "/a/x")]
    ids = [move(node, *way) for way in ways]
    move(node, "/a/x", "/a/z")
    for board in Board(node, OPERATOR), Board(node, WORKER):
        for limit in 1, 2, 100:
            assert board.column("operations", "id", fence="/a/y", limit=limit) == ids
            newest = board.column("operations", "id", fence="/a/y", limit=limit, order="newest")
            assert newest == ids[::-1]


def test_an_unknown_write_is_found_from_the_fence_that_it_blocks(node, upstream):
    operator, keeper = Board(node, OPERATOR), Board(node, KEEPER)
    upstream.then(lambda call: call.cut())
    lost = move(node, "/a/x", "/b/y")
    assert operator.column("operations", "id", fence="/b/y", state="unknown") == [lost]
    assert keeper.list("operations", fence="/b/y") == [], "it names a fence outside the prefix"
    ok(operator.post(f"/v1/operations/{lost}/resolve", outcome="applied", note="seen"))
    for events in (
        operator.list("events", fence="/a/x"),
        operator.list("events", fence="/b/y"),
        keeper.list("events"),
    ):
        kinds = [event["kind"] for event in events if event["operation"] == lost]
        assert kinds == ["unknown", "resolution"]


def test_no_row_outlasts_an_operation_that_has_expired(database, serve):
    node = serve(CONFIG, ledger=database.url)
    move(node, "/brief/x", "/brief/y")
    move(node, "/a/x", "/a/y")
    eventually(lambda: database.sql("SELECT count(*) FROM picket.further_fences") == "1")


def test_a_cursor_on_a_further_fence_misses_none_that_arrive_meanwhile(node):
    board, seen, after = Board(node, OPERATOR), set(), 0
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        moves = [pool.submit(move, node, f"/a/{number}", "/a/y") for number in range(120)]
        while True:
            are_done = all(each.done() for each in moves)
            page = ok(board.get(f"/v1/operations?fence=/a/y&limit=1&after={after}"))
            seen.update(each["id"] for each in page["items"])
            after = page["next"] or after
            if are_done and not page["next"]:
                break
    assert seen == {each.result() for each in moves}

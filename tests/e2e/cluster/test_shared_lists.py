"""Lists on PostgreSQL: in the order of bytes, and with cursors that any node takes."""

import itertools

from harness.board import Board, ok


def in_turns(nodes, what, member, **query):
    """A whole list, with each page from the next node."""
    found = []
    for node in itertools.cycle(nodes):
        page = ok(Board(node).get(f"/v1/{what}", **query))
        found += [item[member] for item in page["items"]]
        if page["next"] is None:
            return found
        assert page["next"] != query.get("after"), "the cursor does not move"
        query["after"] = page["next"]


def test_names_are_only_bytes_to_the_database(pair):
    names = ["B", "a", "a b", "a%", "a_", "a\\", "a'; --", 'a"{,}', "ab", "é", "NULL", "\U0001f600"]
    for name, node in zip(names, itertools.cycle(pair)):
        Board(node).add(name, pool="p", payload={"text": name + "\0"})
    names.sort(key=str.encode)
    assert in_turns(pair, "fences", "fence", limit=5) == names
    assert in_turns(pair, "tasks", "task", limit=5, pool="p", state="open") == names
    assert in_turns(pair, "tasks", "payload", limit=5) == [{"text": name + "\0"} for name in names]
    for prefix in "a%", "a_", "a\\":
        assert in_turns(pair, "tasks", "task", prefix=prefix) == [prefix]


def test_operations_are_found_in_both_orders_across_gaps_in_their_ids(pair, database):
    keys = [f"{'ab'[number % 2]}/{number}" for number in range(24)]
    for number, (key, node) in enumerate(zip(keys, itertools.cycle(pair))):
        if number % 3 == 0:  # as expiry and failovers leave them
            gap, ids = 30 ** (number // 3), "picket.operation_ids"
            database.sql(f"SELECT setval('{ids}', last_value + {gap}) FROM {ids}")
        assert node.post("/things", key=key, fence=key[0], token=1).status == 200
    for order, step in ("oldest", 1), ("newest", -1):
        for query, expected in (
            ({}, keys),
            ({"state": "completed"}, keys),
            ({"state": "unknown"}, []),
            ({"prefix": "a/"}, keys[::2]),
            ({"fence": "b"}, keys[1::2]),
            ({"key": "a/12"}, ["a/12"]),
        ):
            found = in_turns(pair, "operations", "key", limit=5, order=order, **query)
            assert found == expected[::step], query


def test_the_audit_trail_has_all_nodes_events_in_order(pair):
    boards = itertools.cycle(map(Board, pair))
    tokens = []
    for _ in range(5):
        claim = next(boards).claim("task")
        ok(next(boards).use(claim, "release"))
        tokens.append(claim["token"])
    assert in_turns(pair, "events", "kind", limit=3, fence="task") == ["claim", "release"] * 5
    assert in_turns(pair, "events", "token", limit=2, kind="release") == tokens

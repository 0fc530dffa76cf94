"""The warning about a worker that mints a key for each attempt."""

from harness import eventually


def warnings_up_to_a_marker(node, board):
    """Warnings are written a little later, in order, so one of the test's own ends the list."""
    node.post("/marker", key="marker-1")
    marker = node.post("/marker", key="marker-2")["Picket-Operation"]
    eventually(lambda: marker in board.column("events", "operation", kind="possible_duplicate"))
    return board.list("events", kind="possible_duplicate")[:-1]


def test_the_same_request_under_a_new_key_is_sent_and_reported(node, board, upstream):
    first = node.post("/mails", {"to": "a", "text": "b"}, key="try-1")
    second = node.post("/mails", {"text": "b", "to": "a"}, key="try-2")
    assert len(upstream.requests) == 2
    [event] = warnings_up_to_a_marker(node, board)
    assert event["operation"] == second["Picket-Operation"]
    assert first["Picket-Operation"] in event["detail"]


def test_retries_other_requests_and_other_senders_are_not_reported(node, board, upstream):
    upstream.answer(429)
    for _ in range(3):
        node.post("/mails", "a", key="1")
    node.post("/mails", "b", key="2")
    node.post("/mails", "a", {"Authorization": "Bearer other"}, key="3")
    assert warnings_up_to_a_marker(node, board) == []

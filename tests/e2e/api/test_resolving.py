"""Reading operations, and resolving them."""

from harness.board import make_unknown, ok


def resolve(board, operation, outcome, **fields):
    return board.post(f"/v1/operations/{operation}/resolve", outcome=outcome, note="seen", **fields)


def test_an_operation_shows_its_attempts_and_response(node, board, upstream):
    upstream.answer(429)
    upstream.answer(201, "made", {"X-Order": "7"})
    for _ in range(2):
        answer = node.post("/things", key="k", fence="f", token=3)
    shown = ok(board.get(f"/v1/operations/{answer['Picket-Operation']}"))
    assert (shown["key"], shown["fence"], shown["token"], shown["status"]) == ("k", "f", 3, 201)
    assert [each["state"] for each in shown["attempts"]] == ["not_applied", "completed"]
    assert (shown["response"]["body"], shown["response"]["headers"]["X-Order"]) == ("made", "7")


def test_a_binary_response_is_shown_in_base64(node, board, upstream):
    upstream.answer(200, b"\xff\x00")
    operation = node.post("/things", key="k")["Picket-Operation"]
    response = ok(board.get(f"/v1/operations/{operation}"))["response"]
    assert (response["body"], response["body_base64"]) == (None, "/wA=")


def test_applied_completes_the_key_without_the_upstream(node, board, upstream):
    operation = make_unknown(node, upstream, key="k")
    assert ok(resolve(board, operation, "applied"))["resolution"]["note"] == "seen"
    retry = node.restart().post("/things", key="k")
    assert retry.json == {"operation": operation, "state": "completed"}
    assert retry["Picket-Reconciled"] == "true"
    assert len(upstream.requests) == 1
    assert board.column("events", "operation", kind="resolution") == [operation]


def test_retries_get_the_operators_response_with_its_true_length(node, board, upstream):
    operation = make_unknown(node, upstream, key="k")
    headers = {"X-Order": "7", "Content-Length": "1", "Transfer-Encoding": "chunked"}
    response = {"status": 201, "headers": headers, "body": "made"}
    ok(resolve(board, operation, "applied", response=response))
    retry = node.post("/things", key="k")
    assert (retry.status, retry["X-Order"], retry.body) == (201, "7", b"made")


def test_not_applied_frees_an_unknown_or_a_completed_key(node, board, upstream):
    operation = make_unknown(node, upstream, key="k")
    for sent in 2, 3:
        assert ok(resolve(board, operation, "not_applied"))["state"] == "not_applied"
        assert node.post("/things", key="k").json == {"n": sent}


def test_applied_cannot_take_a_key_back_from_a_later_operation(node, board, upstream):
    operation = make_unknown(node, upstream, key="k")
    ok(resolve(board, operation, "not_applied"))
    assert node.post("/other", key="k").status == 200
    assert resolve(board, operation, "applied").error == "conflict"


def test_an_operation_that_does_not_exist_is_not_found(board):
    for operation in "op_9", "9", "op_", "op_99999999999999999999":
        assert board.get(f"/v1/operations/{operation}").error == "not_found"
        assert resolve(board, operation, "applied").error == "not_found"

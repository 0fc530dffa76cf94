"""Bad input gets a bad_request that names the field, and changes nothing."""

from harness import chunked
from harness.board import ok

CLAIM = {"task": "t", "owner": "ann"}
HOLDER = {"task": "t", "token": 1}
RESOLVE = "/v1/operations/op_1/resolve"
VERDICT = {"outcome": "applied", "note": "seen"}
BAD_NAMES = [None, "", 7, ["t"], "a\nb", "a\0b", "a\x9bb", "x" * 1025]
BAD_NUMBERS = [-1, 1.5, "soon", "", True, [1], 2**63]

# A good call, one of its fields, and values that the field does not take.
BODIES = [
    ("/v1/tasks", {}, "task", BAD_NAMES),
    ("/v1/tasks", {"task": "t"}, "pool", ["", 7, "x" * 256]),
    ("/v1/tasks", {"task": "t"}, "max_claims", [0, *BAD_NUMBERS]),
    ("/v1/claims", CLAIM, "task", BAD_NAMES),
    ("/v1/claims", CLAIM, "owner", BAD_NAMES),
    ("/v1/claims", CLAIM, "pool", ["beside-a-task"]),
    ("/v1/claims", CLAIM, "ttl_ms", [0, 31 * 86_400_000, *BAD_NUMBERS]),
    ("/v1/claims", CLAIM, "wait_ms", [86_400_001, *BAD_NUMBERS]),
    ("/v1/claims", CLAIM, "ttl", [1000]),
    ("/v1/claims/renew", HOLDER, "token", [None, 0, *BAD_NUMBERS]),
    ("/v1/claims/release", HOLDER, "error", [7, {}]),
    ("/v1/claims/release", HOLDER, "result", [1]),
    ("/v1/claims/complete", HOLDER, "error", ["x"]),
    ("/v1/tasks/reopen", {"task": "t"}, "note", [None, 7, "x" * 4097]),
    ("/v1/fences/raise", {"token": 1}, "fence", BAD_NAMES),
    ("/v1/fences/raise", {"fence": "f"}, "token", [None, 0, *BAD_NUMBERS]),
    ("/v1/fences/reset", {"fence": "f", "token": 0}, "note", [None]),
    (RESOLVE, VERDICT, "outcome", [None, "maybe", True]),
    (RESOLVE, VERDICT, "response", ["ok", []]),
    (RESOLVE, VERDICT | {"outcome": "not_applied"}, "response", [{"status": 200}]),
]


def assert_names(answer, field):
    assert (answer.status, answer.error) == (400, "bad_request"), (field, answer.body)
    assert f'"{field}"' in answer.json["detail"]


def test_a_bad_field_in_a_body_is_named(node, board):
    for path, good, field, values in BODIES:
        for value in values:
            assert_names(node.api.post(path, good | {field: value}), field)
    assert board.list("fences") == board.list("events") == []


def test_a_bad_field_in_a_response_is_named_by_its_path(board):
    for response, field in [
        ({}, "status"),
        ({"status": 101}, "status"),
        ({"status": 204, "body": "x"}, "body"),
        ({"status": 200, "body": {}}, "body"),
        ({"status": 200, "text": ""}, "text"),
        ({"status": 200, "headers": {"A": "b\r\nC: d"}}, "headers.A"),
        ({"status": 200, "headers": {"A B": "c"}}, "headers.A B"),
    ]:
        assert_names(board.post(RESOLVE, **VERDICT, response=response), f"response.{field}")


def test_a_bad_field_in_a_query_is_named(node):
    for target in [
        "tasks?limit=0",
        "tasks?limit=1001",
        "tasks?limit=1&limit=2",
        "tasks?state=done",
        "tasks?prefix=%ff",
        "tasks?owner=ann",
        "fences?fence=%0a",
        "operations?after=op_1",
        "operations?order=up",
        "operations/op_1?full=1",
        "events?kind=party",
    ]:
        assert_names(node.api.get(f"/v1/{target}"), target.split("?")[1].split("=")[0])


def test_a_misspelt_field_is_named_rather_than_the_missing_one(board):
    assert_names(board.post("/v1/claims", task="t", onwer="ann"), "onwer")


def test_a_name_with_half_a_surrogate_pair_is_refused(node, board):
    assert_names(node.api.post("/v1/tasks", b'{"task": "\\ud800"}'), "task")
    assert board.list("tasks") == []


def test_a_body_that_is_not_one_json_object_is_refused(node, board):
    for body in [
        b'{"task": "t",}',
        b'{"task": "t"} {}',
        b'["t"]',
        b"task=t",
        b'{"task": "t", "task": "u"}',
        b'{"task": "\xff"}',
        b'{"task": "t", "payload": NaN}',
        b'{"task": "t", "payload": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    ]:
        answer = node.api.post("/v1/tasks", body)
        assert answer.error == "bad_request" and "body" in answer.json["detail"], body[:40]
    assert board.list("tasks") == []


def test_usual_spellings_of_good_input_are_taken(node):
    body = '\ufeff{"task": "t", "pool": null, "owner": "ann", "ttl_ms": 1.5e3, "wait_ms": 0.0}\r\n'
    assert ok(node.api.post("/v1/claims", body), 201)["expires_in_ms"] == 1500


def test_a_body_may_have_one_mebibyte(node):
    body = b'{"task": "t"}'.ljust(1 << 20)
    assert node.api.post("/v1/tasks", body).status == 201
    announced = node.api.post("/v1/tasks", None, {"Content-Length": len(body) + 1})
    streamed = node.api.post("/v1/tasks", chunked(body, " ", ""), {"Transfer-Encoding": "chunked"})
    assert announced.error == streamed.error == "body_too_large"


def test_a_wrong_method_a_query_on_a_post_and_a_bad_key_are_refused(node, board):
    assert node.api.request("DELETE", "/v1/tasks").error == "not_found"
    assert node.api.post("/v1/tasks?pool=p", {"task": "t"}).error == "bad_request"
    assert board.try_claim("t", key="k" * 256).error == "bad_key"

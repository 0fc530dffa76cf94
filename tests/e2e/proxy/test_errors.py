"""The form of picket's own answers."""

import pytest

CONFIG = """
    defaults = { wait = "0s", max_body = "1KiB" }
    route = [
      { path = "/keyed", key = "required" },
      { path = "/named", fence = "named" },
      { path = "/claimed", token = "claim" },
      { path = "/unkept", max_recorded = "1B" },
    ]
"""

# Each code, with its status, whether a retry can help, and the write that earns it.
REFUSALS = {
    "bad_request": (400, False, {"fence": ""}),
    "bad_token": (400, False, {"fence": "f", "token": "x"}),
    "bad_key": (400, False, {"key": ""}),
    "key_required": (400, False, {"target": "/keyed"}),
    "fence_required": (400, False, {"token": 1}),
    "in_flight": (409, True, {"key": "held"}),
    "response_gone": (410, False, {"target": "/unkept", "key": "done"}),
    "stale_token": (412, False, {"fence": "f", "token": 1}),
    "no_claim": (412, False, {"target": "/claimed", "fence": "g", "token": 1}),
    "fence_mismatch": (412, False, {"target": "/named", "fence": "g", "token": 1}),
    "body_too_large": (413, False, {"body": "x" * 1025, "key": "new"}),
    "key_reused": (422, False, {"key": "done"}),
    "key_other_credential": (422, False, {"headers": {"Api-Key": "other"}, "key": "held"}),
    "token_required": (428, False, {"fence": "f"}),
    "headers_too_large": (431, False, {"headers": {"Large": "x" * 32768}}),
    "fence_draining": (503, True, {"fence": "f", "token": 3}),
    "outcome_unknown": (504, False, {"key": "doubtful"}),
}


def assert_is_problem(answer, code, status, should_retry):
    assert (answer.error, answer.status) == (code, status)
    assert answer["Content-Type"] == "application/problem+json; charset=utf-8"
    problem = answer.json
    assert (problem["code"], problem["status"], problem["error"]["code"]) == (code, status, code)
    assert all(problem[name] for name in ("type", "title", "detail", "message"))
    assert problem["error"]["type"] and problem["error"]["message"]
    assert answer["Proxy-Status"].startswith("picket; error=")
    assert answer["X-Should-Retry"] == answer["Stripe-Should-Retry"] == str(should_retry).lower()
    assert (answer["Retry-After"] or "").isdigit() == should_retry
    assert answer["Date"]


@pytest.mark.parametrize("code", REFUSALS)
def test_a_refusal_is_a_problem_document_and_reaches_no_upstream(serve, upstream, code):
    node = serve(CONFIG)
    node.post("/unkept", key="done")
    upstream.answer(502)
    node.post("/", key="doubtful")
    held = upstream.hold()
    node.begin("POST", "/", key="held", fence="f", token=2)
    held.wait()

    status, should_retry, write = REFUSALS[code]
    answer = node.post(**{"target": "/", **write})
    assert_is_problem(answer, code, status, should_retry)
    assert answer["Picket-Operation"] or code not in ("in_flight", "outcome_unknown")
    assert len(upstream.requests) == 3


def test_an_upstream_that_is_down_is_502(node, upstream):
    upstream.refuse()
    for answer in (node.get("/"), node.post("/", key="k")):
        assert_is_problem(answer, "upstream_unreachable", 502, True)


def test_silence_on_a_request_that_is_no_operation_is_504(serve, upstream):
    upstream.hold()
    answer = serve('defaults.timeout = "100ms"').get("/")
    assert_is_problem(answer, "upstream_unreachable", 504, True)


def test_a_connection_beyond_the_limit_is_told_why(serve):
    node = serve("max_connections = 1")
    first = node.connect()
    first.request("GET", "/")
    assert_is_problem(node.get("/"), "overloaded", 503, True)
    assert first.request("GET", "/").status == 200


def test_an_unknown_api_call_is_404(node):
    assert_is_problem(node.api.get("/v1/nothing"), "not_found", 404, False)


def test_a_name_in_a_refusal_stays_text(node):
    name = '"},"code":"ok\\'
    node.put("/", fence=name, token=2)
    assert_is_problem(node.put("/", fence=name, token=1), "stale_token", 412, False)

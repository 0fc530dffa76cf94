"""`protocol = "mcp"`, on the wire."""

import gzip
import json

import pytest
from harness import chunked, response_bytes

STREAM = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
RESULT = {"content": [{"type": "text", "text": "sent"}]}
PROGRESS = {"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progress": 1}}


@pytest.fixture
def node(serve):
    return serve('route = [{ path = "/mcp", protocol = "mcp", fence = "mail" }]')


def tool_call(id, key="k", name="send_email", arguments=None, **meta):
    params = {"name": name, "arguments": arguments or {"to": "a", "text": "b"}}
    params["_meta"] = {"idempotencyKey": key, **meta}
    return {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}


def answer_to(id):
    return {"jsonrpc": "2.0", "id": id, "result": RESULT}


def event(message):
    return f"id: 1\r\nevent: message\r\ndata: {json.dumps(message)}\r\n\r\n"


def messages_in(stream):
    return [json.loads(line[5:]) for line in stream.splitlines() if line.startswith(b"data:")]


def test_only_a_tool_call_is_fenced(node, upstream):
    node.post("/mcp", tool_call(1), token=5)
    others = [{"id": 2, "method": "tools/list"}, PROGRESS, answer_to(3), [PROGRESS]]
    for token in (None, 4, 6):
        answers = [node.post("/mcp", message, token=token, key="k") for message in others]
        answers += [node.request(method, "/mcp", token=token) for method in ("GET", "DELETE")]
        assert {(each.error, each["Picket-Operation"]) for each in answers} == {(None, None)}
    assert len(upstream.requests) == 19
    assert node.post("/mcp", tool_call(4, key=None), token=5).error is None


@pytest.mark.parametrize("id", [0, 'a"b', 2**70])
def test_a_refusal_is_a_json_rpc_error_with_the_calls_id(node, id):
    node.post("/mcp", tool_call(1, key=None), token=5)
    refusal = node.post("/mcp", tool_call(id), token=4)
    assert (refusal.status, refusal.error) == (200, "stale_token")
    assert refusal["Content-Type"] == "application/json"
    assert (refusal.json["jsonrpc"], refusal.json["id"]) == ("2.0", id)
    error = refusal.json["error"]
    assert isinstance(error["code"], int) and "stale_token" in error["message"]


@pytest.mark.parametrize("is_coded", [False, True])
def test_a_replay_has_the_retrys_id_and_not_the_first_session(node, upstream, is_coded):
    body = json.dumps(answer_to(1)).encode()
    headers = {"Mcp-Session-Id": "first", "Content-Encoding": "gzip" if is_coded else None}
    upstream.answer(200, gzip.compress(body) if is_coded else body, headers)
    node.post("/mcp", tool_call(1), {"Mcp-Session-Id": "first"})
    headers = {"Mcp-Session-Id": "second", "Accept-Encoding": "gzip"}
    replay = node.post("/mcp", tool_call("again", progressToken=9), headers)
    assert replay.is_replay and replay.json == answer_to("again")
    assert replay["Mcp-Session-Id"] is None


def test_the_fingerprint_is_the_tools_name_and_arguments(node):
    node.post("/mcp", tool_call(1))
    assert node.post("/mcp", tool_call(2, arguments={"text": "b", "to": "a"})).is_replay
    assert node.post("/mcp", tool_call(3, arguments={"to": "c"})).error == "key_reused"
    assert node.post("/mcp", tool_call(4, name="send_fax")).error == "key_reused"


def test_the_header_beats_the_key_in_meta(node, upstream):
    node.post("/mcp", tool_call(1, key="a"), key="k")
    assert node.post("/mcp", tool_call(2, key="k")).is_replay
    assert node.post("/mcp", tool_call(3, key="a")).json == {"n": 2}
    assert [request["Idempotency-Key"] for request in upstream.requests] == ["k", "a"]


def test_key_from_can_name_an_argument(serve):
    node = serve('defaults = { protocol = "mcp", key_from = "{json:/params/arguments/to}" }')
    node.post("/mcp", tool_call(1, key="a"))
    assert node.post("/mcp", tool_call(2, key="b")).is_replay


def test_a_malformed_key_does_not_pass_for_none(node, upstream):
    for key in ("", {}, ["k"], "k" * 1025):
        assert node.post("/mcp", tool_call(1, key=key)).error == "bad_key"
    assert not upstream.requests


def test_a_call_is_complete_at_a_large_event_too(node, upstream):
    held = upstream.hold()
    client = node.begin("POST", "/mcp", tool_call(1))
    large = {**answer_to(1), "result": {"text": "x" * 1_000_000}}
    held.send(response_bytes(200, chunked(event(large)), STREAM))
    assert messages_in(client.response().body) == [large]
    assert messages_in(node.post("/mcp", tool_call(1)).body) == [large]


def test_a_call_is_complete_at_its_answers_event_though_the_stream_stays_open(node, upstream):
    held = upstream.hold()
    client = node.begin("POST", "/mcp", tool_call(1))
    held.send(response_bytes(200, chunked(event(PROGRESS)), STREAM))
    client.head()
    pieces, seen = client.pieces(), b""
    while not seen.endswith(b"\r\n\r\n"):
        seen += next(pieces)
    answer = event(answer_to(1))
    held.send(chunked(answer[:50], answer[50:]))
    assert messages_in(seen + b"".join(pieces)) == [PROGRESS, answer_to(1)]

    replay = node.kill().start().post("/mcp", tool_call(2))
    assert replay["Content-Type"] == "text/event-stream"
    assert messages_in(replay.body) == [answer_to(2)]
    assert b"\nid:" not in b"\n" + replay.body


def test_a_stream_without_an_answer_is_unknown_until_an_operator_resolves_it(node, upstream):
    upstream.answer(200, chunked(event(PROGRESS), ""), STREAM)
    operation = node.post("/mcp", tool_call(1))["Picket-Operation"]
    retry = node.post("/mcp", tool_call(2))
    assert (retry.error, retry.json["id"]) == ("outcome_unknown", 2)
    resolution = {"outcome": "applied", "note": "it is in the outbox"}
    assert node.api.post(f"/v1/operations/{operation}/resolve", resolution).status == 200
    resolved = node.post("/mcp", tool_call(3)).json
    assert (resolved["id"], resolved["result"]["isError"]) == (3, False)
    assert len(upstream.requests) == 1


def test_an_expired_session_leaves_the_key_free(node, upstream):
    upstream.answer(404)
    assert node.post("/mcp", tool_call(1)).status == 404
    assert node.post("/mcp", tool_call(1)).json == {"n": 2}


def test_a_message_that_may_hide_a_tool_call_is_refused(node, upstream):
    text = json.dumps(tool_call(1))
    for body in ([tool_call(1)], text[:-1], '{"method": "ping", ' + text[1:]):
        assert node.post("/mcp", body).error == "bad_request"
    coded = node.post("/mcp", gzip.compress(text.encode()), {"Content-Encoding": "gzip"})
    assert coded.error == "bad_request"
    assert node.post("/mcp", text + " " * (8 << 20)).error == "body_too_large"
    assert not upstream.requests


def test_neither_escapes_nor_a_media_type_hide_a_tool_call(node):
    node.post("/mcp", tool_call(1, key=None), token=5)
    text = json.dumps(tool_call(2)).replace("tools/call", r"tools\/c\u0061ll")
    assert node.post("/mcp", text, {"Content-Type": "text/plain"}, token=4).error == "stale_token"

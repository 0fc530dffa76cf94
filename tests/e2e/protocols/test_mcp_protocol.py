"""`protocol = "mcp"`, on the wire."""

import contextlib
import gzip
import json
import time

import pytest
from harness import chunked, eventually, response_bytes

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


def test_a_stream_that_is_compressed_unasked_is_judged_all_the_same(node, upstream):
    headers = {"Content-Type": "text/event-stream", "Content-Encoding": "gzip"}
    for key, message in ("done", answer_to(1)), ("lost", PROGRESS):
        upstream.answer(200, gzip.compress(event(message).encode()), headers)
        node.post("/mcp", tool_call(1, key=key))
    assert node.post("/mcp", tool_call(2, key="done")).is_replay
    assert node.post("/mcp", tool_call(2, key="lost")).error == "outcome_unknown"


def test_the_header_beats_the_key_in_meta(node, upstream):
    node.post("/mcp", tool_call(1, key="a"), key="k")
    assert node.post("/mcp", tool_call(2, key="k")).is_replay
    assert node.post("/mcp", tool_call(3, key="a")).json == {"n": 2}
    assert [request["Idempotency-Key"] for request in upstream.requests] == ["k", "a"]


def test_key_from_can_name_an_argument(serve):
    node = serve('defaults = { protocol = "mcp", key_from = "{json:/params/arguments/to}" }')
    node.post("/mcp", tool_call(1, key="a"))
    assert node.post("/mcp", tool_call(2, key="b")).is_replay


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


def test_a_message_is_decoded_and_one_too_large_to_read_is_refused(node, upstream):
    text = json.dumps(tool_call(1)).encode()
    for body, coding in (
        (text + b" " * (8 << 20), None),
        (gzip.compress(b" " * (9 << 20)), "gzip"),
    ):
        assert node.post("/mcp", body, {"Content-Encoding": coding}).error == "body_too_large"
    node.post("/mcp", gzip.compress(text), {"Content-Encoding": "gzip"})
    assert node.post("/mcp", text).is_replay and len(upstream.requests) == 1


def test_a_round_is_replayed_after_a_crash_and_the_call_goes_on(node, upstream):
    asking = {"resultType": "input_required", "requestState": "s"}
    upstream.answer(200, {**answer_to(1), "result": asking})
    node.post("/mcp", tool_call(1))
    assert node.kill().start().post("/mcp", tool_call(2)).json["result"] == asking
    going_on = tool_call(3)
    going_on["params"]["requestState"] = "s"
    upstream.answer(200, answer_to(3))
    assert node.post("/mcp", going_on).json == answer_to(3)
    assert node.post("/mcp", tool_call(4)).json == answer_to(4)
    assert len(upstream.requests) == 2


def test_a_stream_that_is_resumed_at_another_node_completes_its_call(serve, upstream, database):
    one, other = (serve('defaults.protocol = "mcp"', ledger=database.url) for _ in range(2))
    session = {"Mcp-Session-Id": "s"}
    upstream.answer(200, chunked("id: 1\ndata:\n\n", ""), STREAM)
    one.post("/mcp", tool_call(1), session)
    upstream.answer(200, chunked(event(answer_to(1)), ""), STREAM)
    assert messages_in(other.get("/mcp", {**session, "Last-Event-ID": "1"}).body) == [answer_to(1)]
    assert messages_in(one.post("/mcp", tool_call(2)).body) == [answer_to(2)]


@pytest.mark.parametrize("how", ["cancels", "leaves"])
def test_keep_alives_do_not_keep_a_call_in_flight_that_nobody_wants(serve, upstream, how):
    def keep_alive(call):
        call.send(response_bytes(200, chunked(": alive\n\n"), STREAM))
        with contextlib.suppress(OSError):
            while not call.ended.is_set():
                time.sleep(0.05)
                call.send(chunked(": alive\n\n"))

    node = serve('defaults = { protocol = "mcp", timeout = "2s", linger = "100ms" }')
    upstream.then(keep_alive)
    client = node.begin("POST", "/mcp", tool_call(7), {"Mcp-Session-Id": "s"})
    path = f"/v1/operations/{client.head()['Picket-Operation']}"
    if how == "leaves":
        client.close()
    else:
        notice = {"method": "notifications/cancelled", "params": {"requestId": 7}}
        assert node.post("/mcp", notice, {"Mcp-Session-Id": "s"}).status == 200
    eventually(lambda: node.api.get(path).json["state"] == "unknown")
    assert "no result has come" in node.api.get(path).json["attempts"][0]["cause"]


def test_a_tasks_handle_is_pending_and_holds_a_successor_back(serve, upstream):
    node = serve('defaults = { protocol = "mcp", fence = "mail", wait = "0s" }')
    upstream.answer(200, {**answer_to(1), "result": {"resultType": "task", "taskId": "t"}})
    path = f"/v1/operations/{node.post('/mcp', tool_call(1), token=1)['Picket-Operation']}"
    shown = node.kill().start().api.get(path).json
    assert (shown["state"], shown["pending"]) == ("completed", True)
    assert node.post("/mcp", tool_call(2, key="l"), token=2).error == "fence_draining"

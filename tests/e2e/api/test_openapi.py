"""openapi.json, held against the endpoint tables and against real answers."""

import json
import re

import jsonschema
import pytest
from harness import ROOT
from harness.board import LONG, Board, make_unknown, ok

API = ROOT / "proxy" / "api"
DOCUMENT = json.loads((API / "assets" / "openapi.json").read_text())
CALLS = {
    (method.upper(), path): call
    for path, calls in DOCUMENT["paths"].items()
    for method, call in calls.items()
}
SECURITY = {
    "anyone": [],
    "visitors": [],
    "workers": [{"secret": []}],
    "operators": [{"secret": ["operator"]}],
}


def inline(node):
    """Replaces each $ref with its target, and an allOf of objects with one object."""
    if isinstance(node, list):
        return [inline(each) for each in node]
    if not isinstance(node, dict):
        return node
    node = {name: inline(value) for name, value in node.items()}
    if "$ref" in node:
        kind, name = node.pop("$ref").removeprefix("#/components/").split("/")
        return inline(DOCUMENT["components"][kind][name]) | node
    for part in node.pop("allOf", []):
        node["type"] = part["type"]
        node["properties"] = node.get("properties", {}) | part["properties"]
        node["required"] = node.get("required", []) + part["required"]
    return node


def closed(node):
    """The document lets answers grow, but today's must have no member that it leaves out."""
    if not isinstance(node, dict):
        return node
    strict = {"additionalProperties": False} if "properties" in node else {}
    return strict | {name: closed(value) for name, value in node.items()}


def body_schema(call):
    return call["requestBody"]["content"]["application/json"]["schema"]


def fields_of(call):
    if "requestBody" in call:
        return body_schema(call)["properties"]
    queries = [each for each in call.get("parameters", []) if each["in"] == "query"]
    return {each["name"]: each["schema"] for each in queries}


def send(board, method, path, fields, operation="op_1", key=None):
    path = path.format(id=operation)
    if method == "GET":
        return board.get(path, **fields)
    return board.node.api.post(path, fields, board.headers, key=key)


class Tour:
    """Makes calls, checks both sides of each against the document, and notes what it has seen."""

    def __init__(self, board):
        self.board = board
        self.seen = set()

    def __call__(self, line, status, id=None, key=None, **fields):
        method, path = line.split()
        call = inline(CALLS[method, path])
        if key and "key" in fields_of(call):
            fields["key"], key = key, None
        answer = send(self.board, method, path, fields, id, key)
        assert answer.status == status, answer.body
        if "requestBody" in call and status != 400:
            jsonschema.Draft202012Validator(body_schema(call)).validate(fields)
        self.seen.add((method, path, str(status)))
        described = call["responses"]["default" if status == 400 else str(status)]
        if "content" not in described:
            assert answer.body == b""
            return None
        media_type = answer["Content-Type"].split(";")[0]
        schema = closed(described["content"][media_type]["schema"])
        if media_type.endswith("json"):
            jsonschema.Draft202012Validator(schema).validate(answer.json)
            return answer.json


def test_the_node_serves_the_document_of_the_source_tree(board):
    assert board.get("/v1/openapi.json").json == DOCUMENT


def test_the_document_has_exactly_the_routes_and_audiences_of_the_tables():
    source = "".join(file.read_text() for file in API.glob("*.cpp"))
    rows = re.findall(r'\{"([A-Z]+)",\s+"(/[^"]*)",\s+Audience::(\w+)', source)
    rows = [row for row in rows if not row[1].endswith((".css", ".js"))]  # the dashboard's parts
    assert {(method, path): SECURITY[audience] for method, path, audience in rows} == {
        route: call.get("security", DOCUMENT["security"]) for route, call in CALLS.items()
    }


def test_the_document_is_well_formed():
    assert DOCUMENT["openapi"].startswith("3.1.")
    assert len({call["operationId"] for call in CALLS.values()}) == len(CALLS)
    for schema in inline(DOCUMENT)["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)
    for (_, path), call in CALLS.items():
        named = [
            each["name"] for each in inline(call).get("parameters", []) if each["in"] == "path"
        ]
        assert named == re.findall(r"\{(\w+)\}", path)


def test_each_call_needs_the_role_that_the_document_gives(serve):
    secret = "worker-0123456789ab"
    node = serve(f'secret = [{{ name = "w", value = "{secret}", role = "worker" }}]')
    for (method, path), call in CALLS.items():
        security = call.get("security", DOCUMENT["security"])
        stranger = send(Board(node), method, path, {})
        worker = send(Board(node, secret), method, path, {})
        assert (stranger.status == 401) == bool(security), path
        assert (worker.status == 403) == (security == SECURITY["operators"]), path


def test_each_call_takes_the_documented_fields_and_no_other_calls(board):
    fields = {route: fields_of(inline(call)) for route, call in CALLS.items()}
    everyones = {name for each in fields.values() for name in each}
    for route, own in fields.items():
        for name in everyones if own else ():
            answer = send(board, *route, {name: "?"})
            is_unknown = answer.error and f'no field "{name}"' in answer.json["detail"]
            assert bool(is_unknown) == (name not in own), (route, name)


def test_an_empty_filter_is_none_in_every_list(board, upstream):
    board.add("t", pool="p")
    make_unknown(board.node, upstream, key="k")
    for (method, path), call in CALLS.items():
        filters = fields_of(inline(call)).keys() - {"limit", "after", "order", "wait_ms"}
        for name in filters if method == "GET" else ():
            assert ok(board.get(path, **{name: ""})) == ok(board.get(path)), (path, name)


def test_the_document_names_each_field_that_a_handler_reads_and_each_member_of_a_refusal():
    def names_in(folders, pattern):
        files = (file for folder in folders for file in folder.rglob("*.cpp"))
        names = {name for file in files for name in re.findall(pattern, file.read_text())}
        assert names, pattern
        return names

    def members_of(schema):
        for name, member in schema.get("properties", {}).items():
            yield from (name, *members_of(member))

    calls = map(inline, CALLS.values())
    documented = {name for call in calls for name in members_of({"properties": fields_of(call)})}
    assert names_in([API], r'\binput\.\w+(?:<\w+>)?\(\s*"(\w+)"') <= documented
    members = names_in([ROOT / "policy", ROOT / "proxy"], r'\.with\("(\w+)"')
    assert members <= DOCUMENT["components"]["schemas"]["Problem"]["properties"].keys()


@pytest.mark.parametrize(
    "path, field",
    [("/v1/tasks", "state"), ("/v1/operations", "state"), ("/v1/events", "kind")],
)
def test_the_documents_words_are_those_that_the_node_offers(board, path, field):
    offered = re.findall(r'"(\w+)"', board.get(path, **{field: "?"}).json["detail"])[1:]
    assert offered == fields_of(inline(CALLS["GET", path]))[field]["enum"]


def tour_tasks(tour, node, upstream):
    tour("POST /v1/tasks", 201, task="t", pool="p", payload={"n": 1}, max_claims=3)
    tour("POST /v1/tasks", 200, task="t")
    tour("POST /v1/tasks", 400)
    tour("POST /v1/tasks", 200, tasks=[{"task": "v", "priority": -1, "delay_ms": LONG}])
    tour("POST /v1/tasks", 412, task="w", backoff_ms=1, parent="v", token=1)
    tour("POST /v1/tasks/cancel", 200, prefix="v", note="not wanted")
    tour("POST /v1/tasks/reopen", 200, prefix="v", state="cancelled", note="wanted")
    tour("GET /v1/tasks/summary", 200, pool="p", wait_ms=0)
    assert tour("GET /v1/pools", 200)["items"]
    asked = {"pool": "p", "owner": "ann", "key": "k"}
    token = tour("POST /v1/claims", 201, **asked, ttl_ms=LONG, wait_ms=0)["token"]
    tour("POST /v1/claims", 204, pool="p", owner="bob")
    tour("POST /v1/claims", 409, task="t", owner="bob")
    tour("POST /v1/claims", 422, **asked | {"pool": "q"})
    operation = make_unknown(node, upstream, fence="t", token=token)
    assert tour("GET /v1/tasks", 200)["items"][0]["unresolved"] == [operation]
    tour("POST /v1/claims/renew", 200, task="t", token=str(token), ttl_ms=LONG, checkpoint=[])
    tour("POST /v1/claims/release", 200, task="t", token=token, error="timed out")
    tour("POST /v1/claims", 412, **asked)
    tour("POST /v1/claims", 503, task="t", owner="bob")
    token = tour("POST /v1/claims", 201, task="u", owner="ann", ttl_ms=LONG)["token"]
    node.post("/things", fence="u", token=token)
    tour("POST /v1/claims/release", 200, task="u", token=token, delay_ms=1, fail=False, count=False)
    token = tour("POST /v1/claims", 201, task="u", owner="ann", ttl_ms=LONG)["token"]
    tour("POST /v1/claims/complete", 200, task="u", token=token, result=[1])
    tour("POST /v1/claims", 409, task="u", owner="bob")
    tour("POST /v1/tasks/reopen", 200, task="u", note="again")
    tour("POST /v1/tasks/reopen", 404, task="none", note="again")
    for verb in "renew", "release", "complete":
        tour(f"POST /v1/claims/{verb}", 412, task="u", token=token)


def tour_fences(tour, node, upstream):
    tour("POST /v1/fences/raise", 200, fence="f", token=9, wait_ms=0)
    tour("POST /v1/fences/raise", 412, fence="f", token=8)
    tour("POST /v1/fences/raise", 409, fence="t", token=8)
    tour("POST /v1/tasks", 409, task="f")
    tour("POST /v1/tasks/reopen", 409, task="f", note="again")
    for status, fence, token in (409, "f", 10), (404, "none", 1), (200, "f", 0):
        tour("POST /v1/fences/reset", status, fence=fence, token=token, note="a mistake")
    make_unknown(node, upstream, fence="f", token=1)
    tour("POST /v1/fences/raise", 503, fence="f", token=2)
    tour("POST /v1/fences/reset", 503, fence="f", token=1, note="a mistake")
    assert tour("GET /v1/fences", 200, limit=2)["next"]


def tour_operations(tour, node, upstream):
    show, resolve = "GET /v1/operations/{id}", "POST /v1/operations/{id}/resolve"
    verdict = {"outcome": "applied", "note": "seen"}
    held = upstream.hold()
    write = node.begin("POST", "/things", b"", key="binary")
    held.wait()
    operation = tour("GET /v1/operations", 200, state="in_flight")["items"][0]["id"]
    tour(show, 200, operation)
    tour(resolve, 409, operation, **verdict)
    for status, each in (200, operation), (409, operation), (404, "op_99"):
        tour("POST /v1/operations/{id}/abandon", status, each, note="it hangs")
    tour("POST /v1/operations/resolve", 200, state="unknown", dry_run=True, **verdict)
    held.release(200, b"\xff")
    write.response()
    assert tour(show, 200, operation)["response"]["body_base64"]
    operation = make_unknown(node, upstream, key="lost")
    assert tour("GET /v1/operations/unknown", 200, origin="none")["outages"]
    tour(show, 200, operation)
    response = {"status": 201, "headers": {"X-Order": "7"}, "body": "made"}
    tour(resolve, 409, operation, **verdict, if_state="completed")
    tour(resolve, 200, operation, **verdict, response=response, if_state="unknown", if_attempt=1)
    tour("POST /v1/operations/forget", 200, prefix="lost", note="asked to")
    tour(show, 404, "op_99")
    tour(resolve, 404, "op_99", **verdict)
    assert tour("GET /v1/operations", 200)["items"] and tour("GET /v1/events", 200)["items"]


def tour_probes(tour, node, upstream):
    show = "GET /v1/operations/{id}"
    upstream.answer(404)
    upstream.then(lambda call: call.cut())
    operation = node.post("/probed", key="probed")["Picket-Operation"]
    assert tour(show, 200, operation)["probe"]["before"]["status"] == 404
    tour("POST /v1/reconcile", 200)
    assert tour(show, 200, operation)["resolution"]["source"] == "probe"
    assert tour("GET /v1/findings", 200, order="newest")["items"][0]["operation"] == operation


def tour_attempts(tour, node, upstream):
    begin, renew, report = (f"POST /v1/attempts{verb}" for verb in ("", "/renew", "/report"))
    claim = {"task": "local", "token": tour.board.claim("local")["token"]}
    message = {"id": 1, "method": "tools/call", "params": {"_meta": {"idempotencyKey": "k"}}}
    call = {"server": "mail", "message": message, **claim}
    answered = {"result": {"jsonrpc": "2.0", "id": 1, "result": {}}, **call}
    printed = {"outcome": "completed", "output": "b2s=", "cut": True}
    for asked, end in (call, answered), ({"key": "k", "command": "true"}, printed):
        begun = tour(begin, 200, **asked)
        assert tour(renew, 200, ticket=begun["ticket"], wait_ms=1)["state"] == "in_flight"
        assert tour(report, 200, ticket=begun["ticket"], **end)["state"] == "completed"
        assert tour(begin, 200, **asked)["action"] == "replay"
    assert tour("GET /v1/operations/{id}", 200, begun["operation"])["attempts"][0]["node"] is None
    tour(begin, 400, key="k", command="true", **call)
    tour(renew, 404, ticket=begun["operation"] + ".1")
    tour(report, 404, ticket="op_99.1", outcome="unknown", cause="lost")
    tour("POST /v1/attempts/record", 200, **answered)
    tour("POST /v1/attempts/unheard", 200, operation=begun["operation"], **claim)


def tour_node(tour, node, upstream):
    for (method, path), call in CALLS.items():
        if call["tags"] == ["node"] and method == "GET":
            tour(f"GET {path}", 200)


def test_each_documented_answer_is_given_and_has_its_documented_shape(serve, upstream):
    node = serve('route = [{ path = "/probed", probe = { get = "/", applied_if = "changed" } }]')
    tour = Tour(Board(node))
    for part in tour_tasks, tour_fences, tour_operations, tour_probes, tour_attempts, tour_node:
        part(tour, node, upstream)
    documented = {(*route, status) for route, call in CALLS.items() for status in call["responses"]}
    unseen = {each for each in documented - tour.seen if each[2] != "default"}
    assert unseen == {("GET", "/readyz", "503")}  # which takes a broken ledger

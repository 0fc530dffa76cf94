"""Routes that look into requests and answers, and `check --request`, which tries them."""

import gzip
import re

from harness import run_picket

MIB = 1 << 20
ROUTES = """
[[route]]
path = "/other"

[[route]]
path = "/api"
when = { "field:op" = "list", "?json:/scale" = ["", 1.5] }
read = true

[[route]]
path = "/api"
fence = "page/{field:page}"
set_headers = { Authorization = "Bearer the-lent-key" }

[[route.outcome]]
when = [{ "json:/ok" = false }, { "cookie:session" = "deleted" }]
is = "not_applied"

[[route]]
path = "/upload"
keep_request = "8B"
"""


def test_a_body_that_comes_after_its_head_chooses_the_route(serve, upstream):
    node = serve(ROUTES)
    for op, sendings in (("list", 2), ("save", 1)):
        before = len(upstream.requests)
        body = gzip.compress(b'{"pad": "%s", "page": 1, "op": "%s"}' % (b"x" * MIB, op.encode()))
        for _ in range(2):
            assert node.post("/api", body, {"Content-Encoding": "gzip"}, key=op).status < 300
        assert len(upstream.requests) - before == sendings


def test_a_body_that_a_condition_could_not_read_is_refused_before_it_is_sent(serve):
    client = serve(ROUTES).connect()
    client.send(b"POST /api HTTP/1.1\r\nHost: localhost\r\nContent-Length: 8388609\r\n\r\n")
    refusal = client.response()
    assert refusal.error == "body_too_large"
    assert "route cannot be told" in refusal.json["detail"]


def test_an_unknown_operation_says_that_its_answer_could_not_be_read(serve, upstream):
    node = serve(ROUTES)
    upstream.answer(200, b'{"ok": true, "ok": false}')
    id = node.post("/api?page=1", key="k")["Picket-Operation"]
    (attempt,) = node.api.get(f"/v1/operations/{id}").json["attempts"]
    assert attempt["state"] == "unknown"
    assert "rules cannot judge" in attempt["cause"]


def test_the_start_of_a_body_too_large_to_look_into_is_kept(serve, upstream):
    node = serve(ROUTES)
    upstream.answer(502)
    id = node.post("/upload?a=1", b"\xff" * (9 * MIB), key="k")["Picket-Operation"]
    kept = node.api.get(f"/v1/operations/{id}").json["request"]
    assert kept == {"query": "a=1", "body": None, "body_base64": "//////8=", "truncated": True}
    assert re.search(r"query +a=1", node.run("operations", "show", id).stdout)


def explain(folder, *arguments):
    (folder / "picket.toml").write_text('upstream = "http://127.0.0.1:9"' + ROUTES)
    (folder / "answer").write_text('{"ok": false}')
    done = run_picket("check", "--config", "picket.toml", "--request", *arguments, cwd=folder)
    assert (done.returncode, done.stderr) == (0, "")
    return [re.sub("  +", ": ", line) for line in done.stdout.splitlines()]


def test_check_explains_a_request_and_judges_an_answer(tmp_path):
    request = ["POST /api", "-H", "Idempotency-Key: k", "--data", "op=save&page=start"]
    assert explain(tmp_path, *request, "--answer", "answer") == [
        "passed over: route 1, /other: its path does not match",
        "passed over: route 2, /api: its when does not hold on field:op",
        "taken by: route 3, /api",
        "upstream: http://127.0.0.1:9",
        "sets header: Authorization",
        "kind: a write, which is recorded as an operation",
        "fence: page/start",
        "key: k",
        "answer: not_applied, by outcome rule 1",
    ]
    logged_out = ["--status", "302", "--answer-header", "Set-Cookie: session=deleted; Path=/"]
    assert explain(tmp_path, *request, *logged_out)[-1] == "answer: not_applied, by outcome rule 1"
    read = explain(tmp_path, "POST /api", "--data", '{"op": "list", "scale": 1.50}')
    assert read[-1] == "kind: a read, which just passes"
    assert explain(tmp_path, "POST /api?op=a&op=b")[-2:] == [
        "stopped at: route 2, /api",
        "refused: 400 bad_request: the request's route cannot be told: the field op is repeated",
    ]


def test_a_fraction_in_a_condition_matches_its_value_and_its_spelling(serve):
    node = serve('route = [{ path = "/é", when = { "field:v" = 1.10 }, token = "required" }]')
    for body in ({"v": 1.1}, {"v": "1.10"}):
        assert node.post("/%C3%A9", body).error == "token_required"
    assert node.post("/%C3%A9", {"v": "1.100"}).status == 200

"""What the worker libraries do with claims. Each test runs in TypeScript, Python and asyncio."""

import gzip
import hashlib
import importlib.util
import re
import signal

import pytest
from harness import ROOT, eventually
from harness.board import Board, ok
from harness.certificates import Certificate

pytestmark = pytest.mark.full

ORIGIN = "https://chat.example"
ROUTES = """
[[origin]]
url = "https://files.example"
upstream = "{upstream}"

[[origin]]
url = "https://chat.example"
upstream = "{upstream}"
route = [{{ path = "/post", step = "post" }}, {{ path = "/once", step = "once", max_per_task = 1 }}]

[[origin]]
url = "https://slack.example"
upstream = "{upstream}"
preset = "slack"

[[origin]]
url = "https://github.example"
upstream = "{upstream}"
preset = "github"

[[origin]]
url = "https://tools.example"
upstream = "{upstream}"
route = [{{ protocol = "mcp", step = "call" }}]
"""
ADAPTERS = ["plain+httpx", "plain+requests", "asynchronous+httpx"]
if importlib.util.find_spec("httpx2"):  # Debian 12 has none
    ADAPTERS += ["plain+httpx2", "asynchronous+httpx2"]
with_each_client = pytest.mark.parametrize(
    "flavour", ["typescript", "plain", "asynchronous", *ADAPTERS]
)


@pytest.fixture
def node(serve, reserve, upstream):
    return serve(ROUTES.format(upstream=upstream.url), listen=reserve(), api_listen=reserve())


def post(path="/things", text="hello", **options):
    return "fetch", ORIGIN + path, {"json": {"text": text}, **options}


def keyed(key):
    return {"headers": {"Idempotency-Key": key}}


def once_it_has(board, name, member):
    return eventually(lambda: board.task(name)[member], f"{name} to have its {member}")


def assert_nothing_more_is_sent(handler, node):
    """The next line of the access log is the test's own."""
    node.get("/before")
    logged = eventually(lambda: log_up_to(node, "/before"))
    for words in [post(), ("fetch", ORIGIN), ("headers",), ("checkpoint", 1), ("heard", [])]:
        assert handler.fail(*words)["error"] in ("LeaseLost", "Stopped")
    node.get("/after")
    assert eventually(lambda: log_up_to(node, "/after")) == logged + 1


def log_up_to(node, path):
    paths = [line["path"] for line in node.access_log()]
    return path in paths and paths.index(path) + 1


def test_tasks_run_side_by_side_and_a_rerun_sees_what_was_kept(node, board, worker):
    board.add("a", pool="jobs", payload={"n": "é"})
    board.add("b", pool="jobs", backoff_ms=600_000)
    board.add("c", pool="jobs", max_claims=1)
    puppet = worker(node, concurrency=2, until_done=True)
    a, b = sorted([puppet.next(), puppet.next()], key=lambda handler: handler.task["name"])
    assert a.task == {"name": "a", "payload": {"n": "é"}, "claim_count": 1, "last_error": None}

    assert a.do("saved") is None
    a.do("checkpoint", {"page": 2})
    assert board.task("a")["checkpoint"] == {"page": 2}
    assert a.do("steps", [["id", 7], ["__proto__", None], ["id", 8]]) == [7, None, 7]
    assert a.fail("checkpoint", "x" * 1_100_000)["code"] == "body_too_large"
    a.do("steps", [["late", [1]]])
    assert board.task("c")["state"] == "open"

    b.begin("raise", "bad \ud800 luck")
    assert re.fullmatch(r"\w*Error: bad . luck", once_it_has(board, "b", "error"))
    puppet.next().begin("return_nonsense")
    assert "serializ" in once_it_has(board, "c", "error")

    a.begin("raise", "try again")
    a = puppet.next()
    assert (a.task["claim_count"], a.task["last_error"][-9:]) == (2, "try again")
    assert a.do("saved") == {"page": 2}
    assert a.do("steps", [["id", 9], ["__proto__", 9], ["late", 9], ["new", 9]]) == [
        7,
        None,
        [1],
        9,
    ]
    a.do("checkpoint", None)
    assert board.task("a")["checkpoint"]["value"] is None
    a.begin("return", {"done": True})
    assert once_it_has(board, "a", "result") == {"done": True}
    assert board.task("b")["claim_count"] == 1  # its own backoff holds
    ok(board.post("/v1/tasks/cancel", task="b", note="enough"))
    assert puppet.wait() == 0 and "try again" in puppet.output


def test_whatever_a_handler_throws_uses_up_a_claim_and_the_worker_goes_on(
    node, board, worker, flavour
):
    errors = ["Unprintable: (unprintable)", "Falsy: ", "SystemExit: 3", "KeyboardInterrupt: "]
    if flavour == "typescript":
        errors = ["(unprintable)"] * 4
    for n in range(4):
        board.add(f"t{n}", pool="jobs", payload=n, max_claims=1)
    puppet = worker(node, until_done=True)
    for _ in errors:
        handler = puppet.next()
        handler.begin("raise_odd", handler.task["payload"])
    assert puppet.wait() == 0 and puppet.output.count("is not done") == 4
    tasks = [board.task(f"t{n}") for n in range(4)]
    assert [(each["state"], each["error"]) for each in tasks] == [("failed", e) for e in errors]


def test_forget_steps_drops_the_values_of_steps_and_keeps_the_checkpoint(node, board, worker):
    board.add("t", pool="jobs")
    puppet = worker(node)
    for forgets, made, seen in [(False, 1, 1), (True, 2, 1), (False, 3, 3), (False, 4, 3)]:
        handler = puppet.next()
        assert handler.do("steps", [["id", made]]) == [seen]
        assert handler.do("saved") == (made - 1 or None)
        handler.do("checkpoint", made)
        handler.begin("return", made)
        once_it_has(board, "t", "result")
        ok(board.post("/v1/tasks/reopen", task="t", note="again", forget_steps=forgets))


def test_a_task_fans_out_and_waits_through_a_restart_of_the_node(node, board, worker):
    board.add("goal +1", pool="jobs")
    puppet = worker(node, concurrency=2)
    parent = puppet.next()
    many = [{"task": f"many/{n}", "pool": "other"} for n in range(1001)]
    large = [{"task": f"large/{n}", "pool": "other", "payload": "x" * 400_000} for n in range(3)]
    assert parent.do("add", many + large + many[:2]) == {"added": 1004, "existing": 2}
    assert parent.do("wait_outside", "large/", 0.01)["open"] == 3
    refusal = parent.fail("add", [{"task": "t", "colour": "red"}])
    assert (refusal["error"], refusal["code"]) == ("Refusal", "bad_request")

    assert parent.do("spawn", [{"task": "goal +1/part"}]) == {"added": 1, "existing": 0}
    part = puppet.next()
    parent.begin("wait", "goal +1/")
    eventually(board.waiters, "the parent to wait")
    node.kill()
    part.begin("return", "made")
    node.start()
    assert parent.reply()["value"]["completed"] == 1
    board.add("later", pool="jobs")
    assert puppet.next().task["name"] == "later"


@with_each_client
def test_requests_go_through_the_node_and_refusals_have_types(node, board, upstream, worker):
    board.add("café: 1", pool="jobs")
    handler = worker(node).next()
    key = handler.do("key", 'a/"b"')
    assert key == "caf%C3%A9:%201/a%2F%22b%22"
    whole = key[:15] + "x" * 300
    digest = hashlib.sha256(whole.encode()).hexdigest()
    assert handler.do("key", "x" * 300) == f"{whole[:189]}%%{digest}"
    first = handler.do(*post("/things?a=%2F", **keyed(key)))
    assert first == handler.do(*post("/things?a=%2F", **keyed(key))) and first[0] == 200
    (sent,) = upstream.requests
    assert (sent.target, sent["Host"]) == ("/things?a=%2F", "chat.example")
    assert board.column("operations", "fence") == ["café: 1"]

    assert handler.do("fetch", f"{node.url}/own", {"json": 1})[0] == 200
    assert node.post("/own", None, handler.do("headers")).status == 200
    assert board.column("operations", "fence") == ["café: 1"] * 3
    upstream.answer(412, "the upstream's own")
    assert handler.do(*post()) == [412, "the upstream's own"]

    assert handler.fail(*post(text="other", **keyed(key)))["error"] == "KeyReused"
    handler.do(*post("/once"))
    assert handler.fail(*post("/once", "twice"))["error"] == "StepLimit"
    upstream.then(lambda call: call.cut())
    assert handler.fail(*post("/post"))["error"] == "OutcomeUnknown"
    assert handler.fail("heard", board.task("café: 1")["in_doubt"])["error"] == "InDoubt"
    refusal = handler.fail("fetch", "http://127.0.0.1:1/")
    assert refusal["code"] == "forbidden" and "[[origin]]" in refusal["text"]


@pytest.mark.parametrize("flavour", ["typescript", "plain"])
def test_a_refusal_in_another_shape_has_its_type_and_members(node, board, upstream, worker):
    def writes(text):
        query = f'mutation {{ createIssue(input: {{title: "{text}"}}) {{ id }} }}'
        call = {"name": "send", "arguments": {"text": text}}
        rpc = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        yield "https://slack.example/api/chat.postMessage", {"json": {"text": text}}
        yield "https://github.example/graphql", {"json": {"query": query}}
        yield "https://tools.example/mcp", {"json": rpc}

    answer = {"ok": True, "data": {"createIssue": {}}, "jsonrpc": "2.0", "id": 1, "result": {}}
    upstream.handler = lambda call: call.release(200, answer)
    board.add("t", pool="jobs", backoff_ms=1)
    puppet = worker(node)
    handler = puppet.next()
    for write in writes("first"):
        handler.do("fetch", *write)
    handler.begin("raise", "again")
    handler = puppet.next()
    refusals = [handler.fail("fetch", *write) for write in writes("reworded")]
    assert all(each["text"].startswith("maybe_done: Nothing was sent") for each in refusals)
    earlier = [write["id"] for each in refusals for write in each["earlier"]]
    assert sorted(earlier) == sorted(board.column("operations", "id")) and len(earlier) == 3

    ok(board.post("/v1/tasks/cancel", task="t", note="enough"))
    assert handler.fail("fetch", *next(writes("late")))["error"] == "LeaseLost"  # under 200
    assert len(upstream.requests) == 3


@pytest.mark.parametrize("flavour", [each for each in ADAPTERS if each.startswith("plain")])
def test_an_upload_stops_with_the_lease(node, board, upstream, worker):
    board.add("t", pool="jobs")
    handler = worker(node).next()
    assert handler.do("upload", f"{ORIGIN}/things", False) == 200
    # The node would let this claim go on, so only the library can stop it.
    assert handler.fail("upload", f"{ORIGIN}/things", True)["error"] == "LeaseLost"
    assert [each.body for each in upstream.requests] == [b"one two"]


@with_each_client
@pytest.mark.parametrize("news", ["refusal", "replay"])
def test_after_news_of_the_loss_nothing_more_is_sent(node, board, upstream, worker, news):
    board.add("t", pool="jobs")
    puppet = worker(node)
    handler = puppet.next()
    handler.do(*post(**keyed("replay")))
    ok(board.post("/v1/tasks/reopen", task="t", note="taken"))
    board.claim("t")
    assert handler.fail(*post(**keyed(news)))["error"] == "LeaseLost"
    assert handler.do("signal") == "LeaseLost"
    assert_nothing_more_is_sent(handler, node)
    handler.begin("return", "all is well")
    eventually(lambda: "is not done: stale_token" in puppet.output)
    assert board.task("t")["state"] == "claimed"


def test_a_refused_renewal_cuts_a_request_that_is_under_way(node, board, upstream, worker):
    board.add("t", pool="jobs")
    handler = worker(node, ttl=4).next()
    eventually(lambda: board.task("t")["held_for_ms"] > 4000, "the lease to outlast its ttl")
    held = upstream.hold()
    handler.begin("fetch", ORIGIN)
    held.send(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nthe start")
    ok(board.post("/v1/tasks/cancel", task="t", note="enough"))
    loss = handler.reply()
    assert loss["error"] == "LeaseLost" and "cannot be renewed" not in loss["text"]
    assert handler.fail("spawn", [{"task": "orphan"}])["error"] == "LeaseLost"


def test_a_node_that_hangs_fires_the_signal_and_its_return_changes_nothing(node, board, worker):
    board.add("t", pool="jobs")
    puppet = worker(node, ttl=2)
    handler = puppet.next()
    # The node would let this claim go on, so only the library can stop it.
    claim = {"task": "t", "token": int(handler.do("headers")["Fencing-Token"])}
    ok(board.use(claim, "renew", ttl_ms=600_000))
    node.signal(signal.SIGSTOP)
    assert handler.do("signal") == "LeaseLost"
    node.signal(signal.SIGCONT)
    assert_nothing_more_is_sent(handler, node)
    handler.begin("return", "all is well")
    eventually(lambda: "cannot be renewed" in puppet.output)
    assert board.task("t")["state"] == "claimed"


def test_a_worker_that_wakes_from_a_pause_sends_nothing(node, board, worker):
    board.add("t", pool="jobs")
    puppet = worker(node, ttl=2)
    handler = puppet.next()
    puppet.signal(signal.SIGSTOP)
    board.claim("t", wait_ms=20_000)
    handler.begin(*post())
    puppet.signal(signal.SIGCONT)
    assert "cannot be renewed" in handler.reply()["text"]
    node.get("/after")
    assert eventually(lambda: log_up_to(node, "/after")) == 1


def test_a_task_in_doubt_is_completed_only_once_its_claim_has_heard(node, board, upstream, worker):
    board.add("t", pool="jobs", backoff_ms=1)
    puppet = worker(node)
    handler = puppet.next()
    held = upstream.hold()
    assert handler.fail(*post("/post", timeout=1))["error"] in ("TimeoutError", "Unreachable")
    held.wait()
    (write,) = eventually(lambda: board.task("t")["in_doubt"], "the node to see the client leave")
    held.release(201, "posted")
    refusal = handler.fail(*post("/post", "hi"))
    assert refusal["error"] == "MaybeDone"
    assert [(each["id"], each["response"]) for each in refusal["earlier"]] == [(write, "posted")]
    handler.begin("return", "all is well")

    handler = puppet.next()
    assert handler.task["last_error"] == f"in doubt about {write}"
    handler.do("heard", [write])
    assert handler.do(*post("/post", "bye"))[0] == 200
    handler.begin("return", "done")
    assert once_it_has(board, "t", "result") == "done" and len(upstream.requests) == 2


@pytest.mark.parametrize("end", ["grace", "second signal"])
def test_sigterm_lets_handlers_finish_and_gives_the_rest_back(node, board, worker, end):
    for name in ("quick", "slow", "unstarted"):
        board.add(name, pool="jobs", max_claims=1)
    puppet = worker(node, concurrency=2, grace=3 if end == "grace" else 600)
    quick, slow = sorted([puppet.next(), puppet.next()], key=lambda handler: handler.task["name"])
    puppet.signal(signal.SIGTERM)
    eventually(lambda: "stopping" in puppet.output)
    assert quick.do(*post())[0] == 200
    quick.begin("return", "done")
    assert once_it_has(board, "quick", "result") == "done"
    slow.begin("signal")
    if end == "second signal":
        puppet.signal(signal.SIGINT)
    assert slow.reply() == {"value": "Stopped"}
    if end == "grace":  # else it never ends, and is left behind
        slow.begin("return", "all is well")
    assert puppet.wait() == 0
    assert [board.task("slow")[member] for member in ("state", "error")] == ["open", None]
    assert board.task("unstarted")["claim_count"] == 0


@pytest.mark.parametrize("has_forwarder", [False, True])
def test_under_run_the_claim_is_that_of_run(node, board, worker, has_forwarder):
    board.add("t", pool="jobs", payload=[1])
    flags = ["--pool", "jobs", *(["--proxy", node.url] if has_forwarder else [])]
    puppet = worker(node, "swallow", under=flags)
    puppet.next().begin("raise", "no luck")
    assert puppet.wait() != 0 and board.task("t")["error"].endswith("no luck")

    flags[:2] = ["--task", "t"]
    puppet = worker(node, under=flags)
    handler = puppet.next()
    assert (handler.task["payload"], handler.task["claim_count"]) == ([1], 2)
    assert [handler.do(*post())[0], handler.do("fetch", "/own", {"json": 1})[0]] == [200, 200]
    handler.begin("return", {"done": True})
    assert puppet.wait() == 0 and "nothing was fenced" not in puppet.output
    assert board.task("t")["result"] == {"done": True}
    assert board.column("operations", "fence") == ["t", "t"]


def test_under_run_sigterm_fires_the_signal_at_once_and_nothing_completes(node, board, worker):
    puppet = worker(node, "swallow", under=["--task", "t"], tries=2)
    handler = puppet.next()
    puppet.signal(signal.SIGTERM)
    assert handler.do("signal") == "Stopped"
    handler.begin("return", "all is well")
    assert puppet.wait() == 1 and board.task("t")["state"] == "open"
    assert "the handler has not returned" in board.task("t")["error"]


def test_under_run_a_timeout_uses_up_a_claim(node, board, worker):
    board.add("t", pool="jobs", max_claims=1)
    # The handler gets no orders, so it hangs. After a stall it may not even start.
    puppet = worker(node, "swallow", under=["--task", "t", "--timeout", "1s"])
    assert puppet.wait() == 124
    task = board.task("t")
    assert (task["state"], task["error"]) == ("failed", "timed out after 1s")


def test_under_run_a_script_gets_the_task_but_a_worker_of_another_pool_does_not(
    node, board, worker
):
    board.add("t", pool="jobs")
    puppet = worker(node, under=["--task", "t"], pool="other")
    assert puppet.wait() == 1 and 'of the pool "jobs", not "other"' in puppet.output
    puppet = worker(node, "current", under=["--task", "t"])
    handler = puppet.next()
    assert handler.do(*post())[0] == 200
    handler.begin("return", None)
    assert puppet.wait() == 0 and board.task("t")["state"] == "completed"


@with_each_client
def test_tls_and_a_secret(serve, upstream, worker, tmp_path):
    root, secret = Certificate.root(tmp_path), "a-secret-of-some-length"
    server = root.issue()
    node = serve(
        f"""
        tls = {{ cert = "{server.chain}", key = "{server.key}" }}
        secret = [{{ name = "w", value = "{secret}", role = "worker" }}]
        defaults = {{ access = "required" }}
        """
        + ROUTES.format(upstream=upstream.url),
        tls=root.client_context(),
    )
    Board(node, secret).add("t", pool="jobs")
    handler = worker(node, env={"PICKET_SECRET": secret, "PICKET_CA_FILE": root.cert}).next()
    assert handler.do(*post())[0] == 200 and upstream.requests[0]["Picket-Access"] is None


def test_a_worker_that_cannot_start_says_why(node, upstream, worker):
    upstream.answer(200, node.api.get("/v1/origins").json)  # as through a mapped port
    causes = {
        "Set PICKET_PROXY": {"env": {"PICKET_API": upstream.url}},
        "cannot reach picket": {"env": {"PICKET_API": "http://127.0.0.1:1"}},
        "api must be http://HOST:PORT": {"env": {"PICKET_API": "localhost:8081"}},
        "concurrency must be": {"concurrency": 0},
        "bad_request": {"ttl": -1},
    }
    for cause, puppet in [(cause, worker(node, **each)) for cause, each in causes.items()]:
        assert puppet.wait() == 1 and cause in puppet.output


@pytest.mark.parametrize("flavour", ["typescript"])
def test_fetch_redirects_decodes_streams_and_is_waited_for(node, board, upstream, worker):
    board.add("t", pool="jobs")
    handler = worker(node).next()
    upstream.answer(307, "", {"Location": "/moved"})
    upstream.answer(303, "", {"Location": "https://files.example/shown"})
    upstream.answer(200, gzip.compress(b"unpacked"), {"Content-Encoding": "gzip"})
    init = {"method": "POST", "body": "text", "headers": {"Authorization": "Bearer b"}}
    assert handler.do("raw", ORIGIN, init) == [200, "https://files.example/shown", "unpacked"]
    seen = [(each.method, each.body, each["Authorization"]) for each in upstream.requests]
    assert seen == [("POST", b"text", "Bearer b")] * 2 + [("GET", b"", None)]

    upstream.answer(204, b"")
    init = {"method": "DELETE", "chunks": ["one ", "two"], "duplex": "half"}
    assert handler.do("raw", f"{ORIGIN}/things", init)[::2] == [204, ""]
    assert upstream.requests[-1].body == b"one two"

    held = upstream.hold()
    handler.do("forget", ORIGIN)
    handler.begin("return", "done")
    held.wait()
    assert handler.lines.readline() == "" and board.task("t")["state"] == "claimed"
    held.release()
    assert once_it_has(board, "t", "result") == "done"


@pytest.mark.parametrize("path", ["python/picket/_errors.py", "typescript/src/errors.ts"])
def test_the_type_of_codes_has_each_refusal(path):
    given = re.findall(r'\{Code::(\w+), "\1"', (ROOT / "policy/refusal.cpp").read_text())
    listed = re.search(r"Code =(.*?)[;\]]", (ROOT / "clients" / path).read_text(), re.DOTALL)
    assert sorted(re.findall(r'"(\w+)"', listed[1])) == sorted(given)

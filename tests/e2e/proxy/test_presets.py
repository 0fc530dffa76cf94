"""Presets: where they may stand, and what each makes of a request and an answer."""

import json
import tomllib

import pytest
from harness import run_picket
from harness.board import Board, ok

SERVICES = {
    "anthropic": "https://api.anthropic.com",
    "aws-s3": "https://reports.s3.eu-west-1.amazonaws.com",
    "github": "https://api.github.com",
    "openai": "https://api.openai.com",
    "sendgrid": "https://api.sendgrid.com",
    "slack": "https://slack.com",
    "stripe": "https://api.stripe.com",
    "twilio": "https://api.twilio.com",
}
WEBHOOKS = ["github-webhook", "slack-events", "standard-webhooks", "stripe-webhook"]
ACCOUNT = "/2010-04-01/Accounts/AC1"
REPO = "/repos/o/r"
UPSTREAM = ["--upstream", "http://127.0.0.1:9"]


def mutation(field, **arguments):
    query = f"mutation($in: Input!) {{ made: {field}(input: $in) {{ id }} }}"
    return {"query": query, "variables": {"in": arguments}}


# A ledger holds these, so a line that has been released never changes. Each is a POST's path, its
# body, and its step: "read" if it only reads, and None for a write without one.
STEPS = {
    "anthropic": [
        ("/v1/messages?beta=true", {"model": "m"}, "read"),
        ("/v1/messages/count_tokens", {}, "read"),
        ("/v1/messages/batches", {}, "batch"),
        ("/v1/sessions", {"initial_events": [{"type": "user.message"}]}, "session-message"),
        ("/v1/sessions", {"agent": "a"}, None),
        ("/v1/sessions/s1/events", {"events": [{"type": "user.message"}]}, "session-message"),
        ("/v1/sessions/s1/events", {"events": [{"type": "user.interrupt"}]}, None),
        ("/v1/deployments/d1/run", {}, "run/d1"),
        ("/v1/files", {}, None),
    ],
    "aws-s3": [("/a.csv?select&select-type=2", "<a/>", "read"), ("/a.csv?uploads", "", None)],
    "github": [
        ("/markdown", {"text": "a"}, "read"),
        (f"{REPO}/releases/generate-notes", {}, "read"),
        ("/app/installations/7/access_tokens", "", "read"),
        (f"{REPO}/issues", {"title": "a"}, "issue/o/r"),
        (f"{REPO}/issues/7/comments", {}, "comment/o/r/7"),
        (f"{REPO}/issues/7/labels", ["bug"], None),
        (f"{REPO}/pulls", {"head": "fix"}, "pull/o/r/fix"),
        (f"{REPO}/pulls/7/comments", {"path": "a.c"}, "review-comment/o/r/7/a.c"),
        (f"{REPO}/pulls/7/reviews", {}, f"{REPO}/pulls/7/reviews"),
        (f"{REPO}/releases", {"tag_name": "v1"}, "release/o/r/v1"),
        (f"{REPO}/releases/7/assets?name=a.zip", "PK", "asset/o/r/7/a.zip"),
        (f"{REPO}/deployments", {"ref": "v1", "environment": "qa"}, f"{REPO}/deployments/v1/qa"),
        ("/repositories/1/issues/7/comments", {}, "/repositories/1/issues/7/comments"),
        ("/repositories/1/milestones", {}, "/repositories/1/milestones"),
        ("/repositories/1/dispatches", {"event_type": "e"}, "/repositories/1/dispatches//e"),
        ("/gists", {}, "/gists"),
        ("/graphql", {"query": "{ viewer { login } }"}, "read"),
        ("/graphql", mutation("createIssue", repositoryId="R1"), "createIssue/R1"),
        ("/graphql", mutation("addComment", subjectId="I1"), "addComment/I1"),
        ("/graphql", mutation("copyProjectV2", projectId="P1"), "copyProjectV2/P1"),
        ("/graphql", mutation("closeIssue", issueId="I1"), None),
    ],
    "openai": [
        ("/v1/chat/completions", {"model": "m"}, "read"),
        ("/v1/responses", {"tools": [{"type": "function"}]}, "read"),
        ("/v1/responses", {"tools": [{"type": "function"}, {"type": "mcp"}]}, "response-with-mcp"),
        ("/v1/responses", {"conversation": None}, "read"),
        ("/v1/responses", {"conversation": "c1"}, "turn/c1"),
        ("/v1/responses", {"conversation": {"id": "c1"}}, "turn/c1"),
        ("/v1/responses/input_tokens", {"conversation": "c1"}, "read"),
        ("/v1/conversations/c1/items", {}, "/v1/conversations/c1/items"),
        ("/v1/threads/t1/messages", {}, "/v1/threads/t1/messages"),
        ("/v1/batches", {"endpoint": "/v1/responses"}, "batch/v1/responses"),
        ("/v1/fine_tuning/jobs", {"model": "m"}, "fine-tuning/m"),
        ("/v1/chat/completions/c1", {}, None),
    ],
    "sendgrid": [
        ("/v3/marketing/contacts/search/emails", {}, "read"),
        ("/v3/mail/send", {"personalizations": [{"to": [{"email": "a@b.test"}]}]}, "mail/a@b.test"),
        ("/v3/marketing/singlesends", {}, "/v3/marketing/singlesends"),
    ],
    "slack": [
        ("/api/conversations.history", "channel=C1", "read"),
        ("/api/users.lookupByEmail", "", "read"),
        ("/api/chat.postMessage", "channel=C1&text=a", "message/C1/"),
        ("/api/chat.postMessage", {"channel": "C1", "thread_ts": "1.2"}, "message/C1/1.2"),
        ("/api/chat.postMessage", "channel=%23general", "message/#general/"),
        ("/api/chat.postEphemeral", "channel=C1&user=U1", "ephemeral/C1/U1"),
        ("/api/files.completeUploadExternal", "channel_id=C1", "file/C1/"),
        ("/api/slackLists.items.create", "list_id=F1", "slackLists.items.create/F1"),
        ("/api/files.getUploadURLExternal", "", None),
        ("/api/chat.update", "channel=C1", None),
    ],
    "stripe": [
        ("/v1/invoices/create_preview", "", "read"),
        ("/v1/charges", "customer=cus_1&amount=5", "payment/cus_1"),
        ("/v1/payment_intents", "amount=5", "payment/"),
        ("/v1/refunds", "payment_intent=pi_1", "refund/pi_1"),
        ("/v1/transfers", "destination=acct_1", "transfers/acct_1"),
        ("/v1/credit_notes", "invoice=in_1", "credit_note/in_1"),
        ("/v1/subscription_items", "subscription=sub_1", "subscription_item/sub_1"),
        ("/v1/billing/meter_events", "payload%5Bstripe_customer_id%5D=c", "meter_event//c"),
        ("/v1/customers", "email=a%40b.test", "customer/a@b.test"),
        ("/v1/prices", "product=prod_1", "prices/prod_1"),
        ("/v1/subscriptions", "customer=cus_1", "/v1/subscriptions/cus_1"),
        ("/v1/payment_intents/pi_1/capture", "", "/v1/payment_intents/pi_1/capture/"),
        ("/v1/customers/cus_1", "name=a", None),
        ("/v1/tokens", "", None),
    ],
    "twilio": [
        ("/v2/batch/query", {}, "read"),
        (f"{ACCOUNT}/Messages.json", "To=%2B15005550006", "message/AC1/+15005550006"),
        (f"{ACCOUNT}/Calls.json", "To=client%3Aa", "call/AC1/client:a"),
        (f"{ACCOUNT}/IncomingPhoneNumbers.json", "AreaCode=500", "number/AC1"),
        (f"{ACCOUNT}/Calls/CA1/Payments.json", "", "payment/AC1/CA1"),
        ("/v2/Services/VA1/Verifications", "To=a", "verification/VA1/a"),
        ("/v2/Flows/FW1/Executions", "To=a", "execution/FW1/a"),
        ("/v1/Conversations/CH1/Messages", "Body=a", "/v1/Conversations/CH1/Messages"),
        (f"{ACCOUNT}/Messages/SM1.json", "Body=", None),
    ],
}


def failure(kind, path=("made",), data=None):
    return {"data": data, "errors": [{"type": kind, "path": path, "message": "No"}]}


NULL = {"made": None}
# A write's path and body, and the state that each answer leaves it in.
OUTCOMES = {
    "slack": (
        ("/api/chat.update", "channel=C1"),
        (200, {"ok": True}, "completed"),
        (200, {"ok": False, "error": "channel_not_found"}, "not_applied"),
        (429, {"ok": False, "error": "ratelimited"}, "not_applied"),
        (200, {"ok": False, "error": "fatal_error"}, "unknown"),
        (500, {"ok": False, "error": "other"}, "unknown"),
        (200, "<html>", "unknown"),
    ),
    "github": (
        ("/graphql", mutation("closeIssue")),
        (200, {"data": {"made": {"id": "I1"}}}, "completed"),
        (200, failure("FORBIDDEN", ["made", "id"], {"made": {"id": None}}), "completed"),
        (200, failure("NOT_FOUND", data=NULL), "not_applied"),
        (200, {"errors": [{"message": "Field 'x' doesn't exist"}]}, "not_applied"),
        (200, failure("FORBIDDEN", ["made", "id"], NULL), "unknown"),
        (200, failure(None), "unknown"),
        (200, failure("RATE_LIMITED", None), "not_applied"),
        (200, failure("RATE_LIMITED", data=NULL), "unknown"),
        (200, failure("RESOURCE_LIMITS_EXCEEDED", data=NULL), "unknown"),
        (500, "", "unknown"),
    ),
    "stripe": (
        ("/v1/tokens", ""),
        (402, {}, "not_applied"),
        (424, {}, "unknown"),
        (500, {}, "unknown"),
    ),
    "twilio": (("/v1/other", ""), (429, {}, "not_applied"), (500, {}, "unknown")),
    "sendgrid": (("/v3/other", {}), (202, "", "completed"), (500, {}, "unknown")),
    "aws-s3": (("/a?uploadId=1", "<a/>"), (200, "<Error><Code>X</Code></Error>", "unknown")),
}


def origin(name, upstream, settings=""):
    url = SERVICES[name]
    return f'[[origin]]\nurl = "{url}"\npreset = "{name}"\nupstream = "{upstream.url}"\n{settings}'


def post(board, claim, target, body, headers=None, **options):
    is_text = isinstance(body, str)
    kind = {"Content-Type": "application/" + ("x-www-form-urlencoded" if is_text else "json")}
    body = body if is_text else json.dumps(body)
    return board.write(claim, target, body=body, headers=kind | (headers or {}), **options)


def rerun(board, claim):
    ok(board.use(claim, "release"))
    return board.claim(claim["task"])


def check(tmp_path, config, *flags, **options):
    (tmp_path / "picket.toml").write_text(config)
    return run_picket("check", "--config", "picket.toml", *flags, cwd=tmp_path, **options)


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_keeps_its_steps_and_knows_its_answers(name, serve, upstream):
    board, url = Board(serve(origin(name, upstream), upstream=None)), SERVICES[name]
    upstream.handler = lambda call: call.release(200, {"ok": True})
    claim = board.claim("t")
    for path, body, step in STEPS[name]:
        answer = post(board, claim, url + path, body)
        assert answer.status == 200 and not answer.error, (path, answer.body)
        operation = answer["Picket-Operation"]
        found = ok(board.get(f"/v1/operations/{operation}")).get("step") if operation else "read"
        assert found == step, path
        # It is no folder above the routes, though some are below it.
        parent = url + path.rpartition("/")[0]
        assert not board.node.request("DELETE", parent, fence="t", token=claim["token"]).error
    (path, body), *answers = OUTCOMES.get(name, [(None, None)])
    for status, answer, state in answers:
        upstream.answer(status, answer)
        operation = post(board, claim, url + path, body)["Picket-Operation"]
        assert ok(board.get(f"/v1/operations/{operation}"))["state"] == state, answer


def test_each_preset_can_be_pasted_and_is_then_the_same(tmp_path):
    names = run_picket("presets", "list").stdout.split()
    assert names == sorted([*SERVICES, *WEBHOOKS])
    for name in names:
        text = run_picket("presets", "show", name).stdout
        pasted = check(tmp_path, text, "--upstream", "http://127.0.0.1:9")
        assert "are sound" in pasted.stdout, pasted.stderr
        if name in SERVICES:
            assert check(tmp_path, "", "--preset", name).stdout == pasted.stdout
            # A preset at the top level counts on this.
            assert tomllib.loads(text)["origin"][0]["route"][-1] == {"path": "/{rest...}"}


def test_flags_are_a_whole_configuration_and_join_the_file(serve, upstream):
    repeated = run_picket("check", *(f"--preset={name}" for name in ("github", "openai", "github")))
    assert "are sound. Origins: 3." in repeated.stdout
    node = serve(upstream=None, preset="github", env={"PICKET_PRESET": "slack"})
    hosts = ok(node.api.get("/v1/origins"))["origins"]
    assert hosts == ["https://api.github.com", "https://uploads.github.com"]

    config = f'[[origin]]\nurl = "https://API.github.com"\nupstream = "{upstream.url}"'
    board = Board(serve(config, upstream=None, env={"PICKET_PRESET": ",".join(SERVICES)}))
    assert len(ok(board.get("/v1/origins"))["origins"]) > 50
    post(board, board.claim("t"), f"https://api.github.com{REPO}/issues", {})
    assert board.column("operations", "step") == ["issue/o/r"]


@pytest.mark.parametrize(
    "config, flags, problem",
    [
        ("", ["--preset", "githib"], '--preset: there is no preset "githib"; there are anthropic,'),
        ("", ["--preset", "slack-events"], "is for a webhook"),
        ('preset = "github"', [], "picket.toml:1:1: preset: is for the top-level upstream"),
        ('[defaults]\npreset = "github"', [], "belongs above the file's first table"),
        ('[[route]]\npath = "/a"\npreset = "github"', [], "3:1: preset: github is for a service"),
        ('[[route]]\npreset = "slack-events"', ["--preset=slack"], "1:1: route: path is missing"),
        ('[[origin]]\npreset = "slack"', [], "url is missing"),
        ('[[origin]]\nurl = "https://a.test"\npreset = ["slack"]', [], "must be a string"),
        ('[[origin]]\nurl = "https://slack.com"\npreset = "github"', ["--preset=slack"], "gives"),
        ("[defaults]\nrefusal = { status = 200 }", [], "tell it from a success"),
        ("[defaults]\nrefusal = { status = 503 }", [], "must be 200, or from 400 to 499"),
        ('[defaults]\nrefusal = { members = "a" }', [], "must be a table"),
        ('[[route]]\npath = "/a"\nread = true\nwrite = true', UPSTREAM, "contradicts read"),
        ('[[route]]\npath = "/a"\nwhen = { "body:large" = false }', UPSTREAM, "only be true"),
    ],
)
def test_a_misplaced_preset_is_explained(config, flags, problem, tmp_path):
    done = check(tmp_path, config, *flags)
    assert done.returncode == 2 and problem in done.stderr, done.stderr


def test_only_a_slip_that_loses_a_preset_is_warned_of(tmp_path):
    stripe = '[[origin]]\nurl = "https://a.test"\npreset = "stripe"\n'
    overruled = 'on_unknown = "hold"\n[[origin.route]]\npath = "/v1/refunds"'
    assert check(tmp_path, stripe + overruled).stderr == ""
    for config, warning in [
        (stripe + "[[origin.route]]", "no request reaches this route"),
        (stripe + 'upstream = "https://b.test/v1"', 'adds the upstream\'s "/v1" later'),
        ('upstream = "https://b.test"\npreset = "stripe"\ndefaults.forward_key = false', "no key"),
    ]:
        (line,) = check(tmp_path, config).stderr.splitlines()
        assert warning in line


def test_an_origin_overrules_its_preset_but_not_where_money_moves(serve, upstream):
    settings = """
        on_reworded = "send"
        record = true
        [[origin.route]]
        path = "/v1/refunds"
    """
    board = Board(serve(origin("stripe", upstream, settings), upstream=None))
    url, claim = SERVICES["stripe"], board.claim("t")
    for wording in ("a", "b"):
        assert not post(board, claim, f"{url}/v1/customers", f"name={wording}").error
        assert not post(board, claim, f"{url}/v1/refunds", "charge=ch_1").is_replay
        preview = post(board, claim, f"{url}/v1/invoices/create_preview", "")
        card = "source[number]=4242424242424242&source%5Bcvc%5D=314"
        charge = post(board, claim, f"{url}/v1/charges", f"{card}&description={wording}")
        claim = rerun(board, claim)
    assert preview.is_replay and charge.error == "maybe_done"
    kept = charge.json["operations"][0]["request"]
    assert kept == f"source[number]={'*' * 16}&source%5Bcvc%5D=***&description=a"
    other = post(board, claim, f"{url}/v1/charges", "amount=5", {"Stripe-Account": "acct_2"})
    assert other.status == 200


def test_stripe_is_sent_an_unknown_write_again_under_its_first_key(serve, upstream):
    board = Board(serve(origin("stripe", upstream), upstream=None))
    claim, target = board.claim("t"), SERVICES["stripe"] + "/v1/charges"
    upstream.then(lambda call: call.cut())
    assert post(board, claim, target, "amount=5", key="first").error == "outcome_unknown"
    assert post(board, claim, target, "amount=6", key="second").error == "outcome_unknown"
    assert post(board, claim, target, "amount=5", key="third").status == 200
    assert [each["Idempotency-Key"] for each in upstream.requests] == ["first", "first"]


def test_a_top_level_preset_serves_only_the_top_level_upstream(serve, upstream, upstreams):
    other = upstreams()
    node = serve(
        f"""
        preset = "slack"
        [defaults]
        key = "required"
        outcome = [{{ when = {{ "json:/error" = "odd" }}, is = "completed" }}]
        [[route]]
        path = "/api/own"
        [[route]]
        path = "/other"
        upstream = "{other.url}"
        """
    )
    for path in ("/api/own", "/api/chat.update", "/unlisted"):
        refusal = node.post(path)
        assert (refusal.status, refusal.error, refusal.json["ok"]) == (200, "key_required", False)
        assert refusal.json["error"] == "key_required: " + refusal.json["detail"]
        for error in ("is_archived", "odd"):
            upstream.answer(200, {"ok": False, "error": error})
            assert not node.post(path, key=path).is_replay
        assert node.post(path, key=path).json["error"] == "odd"
    assert node.post("/other").status == 400
    assert [node.post("/other", key="k").is_replay for _ in range(2)] == [False, True]
    upstream.refuse()
    upstream.close_connections()
    assert node.get("/api/users.list").status == 502  # a retry can help


def test_a_large_prompt_or_upload_passes(serve, upstream):
    board = Board(serve(origin("anthropic", upstream) + origin("github", upstream), upstream=None))
    claim, body = board.claim("t"), {"content": "a" * 9 * 2**20}
    for name, path in [("anthropic", "/v1/messages"), ("github", f"{REPO}/git/blobs")]:
        assert post(board, claim, SERVICES[name] + path, body).status == 200


@pytest.mark.parametrize(
    "name, path, step",
    [
        ("anthropic", "/v1/messages", "message-with-mcp"),
        ("openai", "/v1/responses", "large-response"),
        ("sendgrid", "/v3/mail/send", "large-mail"),
    ],
)
def test_a_body_too_large_to_look_into_is_sent_once(name, path, step, serve, upstream):
    board = Board(serve(origin(name, upstream), upstream=None))
    claim, beta = board.claim("t"), {"anthropic-beta": "mcp-client-2025-11-20"}

    def send(letter):
        return post(board, claim, SERVICES[name] + path, {"text": letter * 2**23}, beta)

    assert send("a").status == 200
    claim = rerun(board, claim)
    assert send("b").error == "maybe_done" and send("a").is_replay
    assert board.column("operations", "step") == [step] and len(upstream.requests) == 1


def test_a_turn_of_a_conversation_whose_answer_is_lost_is_not_added_again(serve, upstream):
    board = Board(serve(origin("openai", upstream), upstream=None))
    claim, target = board.claim("t"), SERVICES["openai"] + "/v1/responses"
    upstream.then(lambda call: call.cut())
    for text in ("hello", "hello", "hi"):
        answer = post(board, claim, target, {"conversation": "c1", "input": text})
        assert answer.error == "outcome_unknown"
    assert len(upstream.requests) == 1


def test_slack_takes_writes_by_get(serve, upstream):
    node = serve(origin("slack", upstream), upstream=None)
    board, api = Board(node), SERVICES["slack"] + "/api/"
    upstream.handler = lambda call: call.release(200, {"ok": True})
    claim, message = board.claim("t"), "chat.postMessage?token=xoxb-private&channel=C1&text="

    def get(call):
        return node.request("GET", api + call, fence="t", token=claim["token"])

    assert not get(message + "a").error
    claim = rerun(board, claim)
    reworded = get(message + "b")
    assert reworded.error == "maybe_done" and get(message + "a").is_replay
    assert len(upstream.requests) == 1
    shown = [reworded.json, ok(board.get("/v1/operations")), node.access_log(3)]
    assert "private" not in json.dumps(shown)
    assert get("chat.delete?channel=C1")["Picket-Operation"]
    assert node.get(api + "chat.delete?channel=C1").error == "token_required"
    assert not get("users.list")["Picket-Operation"] and not node.get(api + "users.list").error


def test_a_channel_s_name_is_another_channel_under_another_token(serve, upstream):
    board = Board(serve(origin("slack", upstream), upstream=None))
    upstream.handler = lambda call: call.release(200, {"ok": True})
    claim, target = board.claim("t"), SERVICES["slack"] + "/api/chat.postMessage"

    def replays(channel, tokens):
        body, headers = {"channel": channel}, [{"Authorization": f"Bearer {t}"} for t in tokens]
        return [post(board, claim, target, body, each).is_replay for each in headers]

    assert replays("#general", "aba") == [False, False, True]
    assert replays("C1", "ab") == [False, True]


def test_a_model_that_calls_tools_by_itself_writes(serve, upstream):
    board = Board(serve(origin("anthropic", upstream), upstream=None))
    beta, body = {"anthropic-beta": "other,mcp-client-2025-04-04"}, {"mcp_servers": [{"url": "a"}]}
    post(board, board.claim("t"), SERVICES["anthropic"] + "/v1/messages", body, beta)
    assert board.column("operations", "step") == ["message-with-mcp"]


# The headers and body of a delivery whose key is e1, and what a redelivery changes in its body.
DELIVERIES = {
    "github-webhook": ({"X-GitHub-Delivery": "e1"}, {"action": "opened"}, {}),
    "slack-events": ({}, {"event_id": "e1"}, {"authorizations": [{}], "event_context": "4-a"}),
    "standard-webhooks": ({"webhook-id": "e1"}, {"type": "paid"}, {}),
    "stripe-webhook": ({}, {"id": "e1", "pending_webhooks": 2}, {"pending_webhooks": 1}),
}


@pytest.mark.parametrize("name", WEBHOOKS)
def test_a_webhook_keeps_its_key_and_each_endpoint_gets_a_delivery_once(name, serve, upstream):
    headers, body, changes = DELIVERIES[name]
    route = f'path = "/hooks/{{app}}"\npreset = "{name}"\nignore_fields = ["/try"]'
    node = serve(f'[defaults]\ntoken = "claim"\n[[route]]\n{route}')
    upstream.answer(400, "a bad signature")
    assert node.post("/hooks/a", body, headers).status == 400
    for path in ("/hooks/a", "/hooks/b"):
        first = node.post(path, body, headers)
        again = node.post(path, body | changes | {"try": 2}, headers | {"Authorization": "new"})
        assert not first.is_replay and again.is_replay and again.body == first.body
    assert set(Board(node).column("operations", "key")) == {"e1"}
    # Only these two senders have requests without an id.
    may_lack_id = name in ("slack-events", "standard-webhooks")
    answer = node.post("/hooks/a", {"type": "url_verification"})
    assert answer.error == (None if may_lack_id else "key_required")

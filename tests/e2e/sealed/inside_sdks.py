"""Each preset, under its vendor's own SDK, which calls the service by its real name."""

import json
import pathlib
import shutil
import subprocess

import pytest
from harness import BINARY, PATIENCE, ROOT, environment, eventually
from harness.board import Board

PROGRAMS = pathlib.Path(__file__).with_name("programs")
INVALID = (400, {"error": {"type": "invalid_request_error", "message": "No"}})

# The host, and the answers to a read that gives "seen", a write that fails, and one that gives "7".
SERVICES = {
    "github": (
        "api.github.com",
        (200, {"data": {"viewer": {"login": "seen"}}}),
        (422, {"message": "Validation Failed"}),
        (201, {"id": "7"}),
    ),
    "sendgrid": (
        "api.sendgrid.com",
        (200, {"result": "seen"}),
        (400, {"errors": [{"message": "No"}]}),
        (202, "", {"X-Message-Id": "7"}),
    ),
    "slack": (
        "slack.com",
        (200, {"ok": True, "channel": "seen"}),
        (200, {"ok": False, "error": "not_in_channel"}),
        (200, {"ok": True, "ts": "7"}),
    ),
    "stripe": ("api.stripe.com", (200, {"id": "seen"}), INVALID, (200, {"id": "7"})),
    "twilio": (
        "api.twilio.com",
        (200, {"body": "seen"}),
        (400, {"code": 21211, "message": "No"}),
        (201, {"sid": "7"}),
    ),
}


def openai_event(delta, finish_reason=None):
    choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
    return f"data: {json.dumps({'id': 'c1', 'choices': choices})}\n\n"


def anthropic_event(kind, **members):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **members})}\n\n"


def anthropic_text(text):
    delta = {"type": "text_delta", "text": text}
    return anthropic_event("content_block_delta", index=0, delta=delta)


# The host, and the two halves of a stream that says "Hello".
MODELS = {
    "openai": (
        "api.openai.com",
        openai_event({"role": "assistant", "content": "Hel"}),
        openai_event({"content": "lo"}, "stop") + "data: [DONE]\n\n",
    ),
    "anthropic": (
        "api.anthropic.com",
        anthropic_event("message_start", message={"role": "assistant", "content": [], "usage": {}})
        + anthropic_event(
            "content_block_start", index=0, content_block={"type": "text", "text": ""}
        )
        + anthropic_text("Hel"),
        anthropic_text("lo")
        + anthropic_event("content_block_stop", index=0)
        + anthropic_event("message_stop"),
    ),
}


@pytest.fixture(autouse=True)
def installed():
    if not shutil.which("node") or not (ROOT / "examples/node_modules/twilio").exists():
        pytest.skip("Missing: the SDKs. Run deploy/install-examples.sh")


class Worker:
    """An SDK, and a node with its preset whose origin at `host` leads to the mock."""

    def __init__(self, serve, upstream, name, host):
        config = f'[[origin]]\nurl = "https://{host}"\nupstream = "{upstream.url}"'
        self.node = serve(config, upstream=None, preset=name)
        self.name = name

    def run(self, *actions):
        """Runs under a new claim, and returns what each action gave."""
        claim = ["--task", "t", "--ttl", "10m", "--proxy", self.node.url, "--isolate"]
        command = ["node", PROGRAMS / "sdk.mjs", self.name, *actions]
        done = self.node.run("run", *claim, "--", *command, env={"PICKET_BINARY": BINARY})
        results = self.node.folder / "results.json"
        assert results.exists(), done.stderr
        text = results.read_text()
        results.unlink()
        return json.loads(text)

    def refusals(self, requests):
        """The codes of all that the node has refused, which must have had so many requests."""
        lines = self.node.access_log(requests)
        assert len(lines) == requests
        return [line["code"] for line in lines if line.get("code")]


def assert_rerun_is_caught(worker, earlier_requests):
    reworded, same, _, late = worker.run("write:reworded", "write:first", "lose", "write:late")
    assert "may have made this write already" in reworded["error"]
    assert same == "7"
    assert "Stop this work" in late["error"]
    assert worker.refusals(earlier_requests + 3) == ["maybe_done", "lease_ended"]


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_has_one_effect_and_its_sdk_shows_each_refusal_once(name, serve, upstream):
    host, *answers = SERVICES[name]
    for answer in answers:
        upstream.answer(*answer)
    worker = Worker(serve, upstream, name, host)
    seen, failed, made = worker.run("read", "write:first", "write:first")
    assert (seen, list(failed), made) == ("seen", ["error"], "7")
    assert_rerun_is_caught(worker, 3)
    assert [each["Host"] for each in upstream.requests] == [host] * 3
    assert sorted(Board(worker.node).column("operations", "state")) == ["completed", "not_applied"]


@pytest.mark.parametrize("name", MODELS)
def test_a_stream_is_relayed_as_it_arrives_and_a_rerun_reads_the_same(name, serve, upstream):
    host, start, rest = MODELS[name]
    worker = Worker(serve, upstream, name, host)

    def stream(call):
        head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
        call.send(f"{head}Content-Length: {len(start + rest)}\r\n\r\n{start}".encode())
        eventually((worker.node.folder / "has-begun").exists, "the SDK to show the start")
        call.finish(rest.encode())

    upstream.then(stream)
    upstream.answer(200, {"id": "7"})
    assert worker.run("read", "write:first") == ["Hello", "7"]
    assert worker.run("read") == ["Hello"]
    assert_rerun_is_caught(worker, 3)
    assert len(upstream.requests) == 2


def test_s3_fails_under_200_and_its_sdk_may_try_again(serve, upstream):
    worker = Worker(serve, upstream, "aws-s3", "{bucket}.s3.eu-west-1.amazonaws.com")
    upstream.answer(200, "seen")
    upstream.answer(200, "<Error><Code>InternalError</Code></Error>")
    upstream.answer(200, "<CopyObjectResult><ETag>7</ETag></CopyObjectResult>")
    seen, made, _, late = worker.run("read", "write:first", "lose", "write:late")
    assert (seen, made) == ("seen", "7") and "Stop this work" in late["error"]
    assert worker.refusals(4) == ["lease_ended"]
    assert Board(worker.node).column("operations", "state") == ["completed"]


def test_a_redelivery_gets_the_first_answer_and_the_signature_holds(serve, upstream):
    names = ["github-webhook", "standard-webhooks", "stripe-webhook"]
    node = serve("".join(f'[[route]]\npath = "/{name}"\npreset = "{name}"\n' for name in names))

    def webhooks(*arguments, **options):
        command = ["node", PROGRAMS / "webhooks.mjs", *arguments]
        output = subprocess.check_output(command, env=environment(), timeout=PATIENCE, **options)
        return output.decode().split()

    for name in names:
        upstream.answer(200, name)
    assert webhooks(node.url) == sorted(names * 2)
    deliveries = [
        {
            "path": each.target,
            "body": each.body.decode(),
            "headers": {name.lower(): value for name, value in each.headers},
        }
        for each in upstream.requests
    ]
    assert webhooks(input=json.dumps(deliveries).encode()) == [f"/{name}" for name in names]

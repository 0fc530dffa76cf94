"""picket's main job, for the installed binary. test_installed.py runs it with only loopback."""

import itertools
import json
import socket

from harness.board import Board

# It knows nothing of picket. It has a model word an issue, opens that, and may die before the end.
AGENT = """
post() { curl --silent --show-error --fail-with-body --json "$2" "https://$1"; }
issues=api.github.com/repos/acme/shop/issues
title=$(post api.openai.com/v1/chat/completions "{\\"model\\": \\"$1\\"}")
number=$(post $issues "{\\"title\\": $title}")
[ "$2" != dies ] || kill -9 $$
post "$issues/$number/comments" '{"body": "On it"}'
"""


def test_a_rerun_repeats_no_effect(serve, upstream):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run test_installed.py instead"
    wordings = (f'"Wording {number}"' for number in itertools.count(1))

    def answer(call):
        is_model = call.request["Host"] == "api.openai.com"
        call.release(200, next(wordings) if is_model else "7", {"Content-Type": "application/json"})

    def run_agent(*arguments):
        claim = ["--task", "triage", "--proxy", node.url, "--isolate"]
        return node.run("run", *claim, "--", "sh", "-ec", AGENT, "agent", *arguments)

    upstream.handler = answer
    origin = '[[origin]]\nurl = "https://api.{}.com"\nupstream = "{}"\n'
    settings = origin.format("github", upstream.url) + origin.format("openai", upstream.url)
    node = serve(settings, upstream=None, env={"PICKET_PRESET": "github,openai"})

    assert run_agent("small", "dies").returncode == 128 + 9
    node.kill().start()
    reworded = run_agent("large")
    assert reworded.returncode != 0 and "422" in reworded.stderr, reworded.stderr
    rerun = run_agent("small")
    assert rerun.returncode == 0, rerun.stderr

    assert Board(node).task("triage")["state"] == "completed"
    assert [(each.target, json.loads(each.body)) for each in upstream.requests] == [
        ("/v1/chat/completions", {"model": "small"}),
        ("/repos/acme/shop/issues", {"title": "Wording 1"}),
        ("/v1/chat/completions", {"model": "large"}),
        ("/repos/acme/shop/issues/7/comments", {"body": "On it"}),
    ]

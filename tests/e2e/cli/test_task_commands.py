"""Adding tasks from a file, one task's timeline, and waiting for many."""

import json
import re

from harness.board import Board, make_unknown, ok


def add_from(node, text, *flags):
    (node.folder / "tasks.jsonl").write_text(text, newline="")
    return node.run("tasks", "add", "--from", "tasks.jsonl", "--json", *flags)


def lines_of(count):
    return "".join(f'{{"task": "t{n:04}"}}\r\n' for n in range(count))


def test_a_long_file_goes_in_batches_with_the_flags_as_its_defaults(node, board):
    large = [json.dumps({"task": name, "pool": "p", "payload": "x" * 600_000}) for name in "ab"]
    exact = '{"task": "n", "priority": -2, "payload": 12345678901234567890.10}'
    text = "\ufeff" + lines_of(1001) + "\n".join(["", *large, exact])
    done = add_from(node, text, "--pool", "q", "--priority", "-1")
    assert json.loads(done.stdout) == {"added": 1004, "existing": 0}, done.stderr
    assert [ok(board.get("/v1/tasks/summary", pool=each))["open"] for each in "pq"] == [2, 1002]
    assert [board.task(name)["priority"] for name in "an"] == [-1, -2]
    assert b"12345678901234567890.10" in board.get("/v1/tasks", task="n").body
    assert json.loads(add_from(node, "").stdout) == {"added": 0, "existing": 0}


def test_a_bad_line_is_named_and_nothing_of_its_file_is_added(node, board):
    for line, cause in (
        ('{"task": "x", "priorty": 1}', 'no field "priorty"'),
        ('{"task": "x", "max_claims": 0}', '"max_claims" must be'),
        ('{"pool": "p"}', '"task" is missing'),
        ('{"task": "x", "payload": ' + "[" * 511 + "]" * 511 + "}", "nested too deeply"),
        ('{"task": "x",}', "comma"),
    ):
        done = add_from(node, lines_of(1500) + "\n" + line)
        assert done.returncode == 2 and re.search(f"tasks.jsonl:1502: .*{cause}", done.stderr)
    ok(board.post("/v1/fences/raise", fence="t0002", token=1))
    done = add_from(node, lines_of(5))
    assert done.returncode == 1 and "tasks.jsonl:1 to line 5: conflict" in done.stderr
    assert board.list("tasks") == []


def test_show_tells_a_tasks_story_and_run_and_wait_name_its_block(serve, upstream):
    node = serve('defaults = { settle = "0s" }')
    board = Board(node)
    board.add("t")
    claim = board.claim(pool="default")
    lost = make_unknown(node, upstream, key="k", fence="t", token=claim["token"])
    ok(board.use(claim, "release", error="no\x1b[2J answer"))
    retry = 'curl -so /dev/null -d "" -H "Idempotency-Key: k" -H "Fencing-Name: t" '
    retry += f'-H "Fencing-Token: $PICKET_TOKEN" {node.url}/things; exit 3'
    runs = [node.run("run", "--pool", "default", "--", "sh", "-c", retry) for _ in range(2)]
    assert f'no result of these writes: ["{lost}"]' in runs[0].stderr
    assert "is blocked until" in runs[1].stderr

    timeline = json.loads(node.run("tasks", "show", "t", "--json").stdout)["timeline"]
    rerun = ["claim", "refusal", "release"]
    kinds = ["claim", "write", "unknown", "release", *rerun, *rerun, "task_blocked"]
    assert [each["kind"] for each in timeline] == kinds
    shown = node.run("tasks", "show", "t").stdout
    assert 'POST /things with the key "k": unknown' in shown and "\x1b" not in shown
    waited = node.run("tasks", "wait", "--pool", "default")
    assert waited.returncode == 1 and re.search(r"blocked +1", waited.stdout)


def test_the_flags_of_a_claims_life_and_a_wait_that_times_out(node, board):
    def run(*words, status=0):
        done = node.run(*words, "--json")
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    token = str(board.claim("parent")["token"])
    under = "--parent", "parent", "--token", token
    child = run("tasks", "add", "child", "--delay", "1h", "--backoff", "2s", *under)
    assert child["delayed_until"] and child["backoff_ms"] == 2000
    run("renew", "parent", token, "--checkpoint", '{"page": 2}')
    failed = run("release", "parent", token, "--fail", "--no-count", "--delay", "1s")
    assert (failed["state"], failed["checkpoint"]) == ("failed", {"page": 2})
    assert run("tasks", "wait", "child", "--timeout", "50ms", status=1)["open"] == 1
    for order in "cancel", "reopen":  # as with a shell variable that is not set
        done = node.run("tasks", order, "--pool", "default", "--prefix", "", "--note", "oops")
        assert done.returncode == 2 and "--prefix: is empty" in done.stderr
    assert run("tasks", "cancel", "child", "--note", "no") == {"cancelled": 1}
    assert run("tasks", "reopen", "--prefix", "p", "--note", "yes") == {"reopened": 1}


def test_an_empty_name_is_bad_usage(node, board):
    board.add("t")
    for command in "tasks show", "tasks wait", "operations show", "backup", "restore x --ledger":
        done = node.run(*command.split(), "")
        assert (done.returncode, done.stdout) == (2, ""), command

"""The commands that are clients of the API."""

import json
import re
import shlex

import pytest
from harness import run_picket
from harness.board import Board, make_unknown, ok


def output(node, line, **options):
    done = node.run(*shlex.split(line), **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def rows(text):
    return [re.split(r"  +", line) for line in text.splitlines()]


def helps(words=()):
    """The help of each command, by its name."""
    done = run_picket(*words, "--help")
    assert done.returncode == 0
    names = re.findall(r"(?m)^  (\w+) ", done.stdout.partition("Subcommands:")[2].split("\n\n")[0])
    if not names:
        return {" ".join(words): done.stdout}
    return {name: text for each in names for name, text in helps((*words, each)).items()}


def example_of(text):
    return shlex.split(text.partition("Example:")[2])


def test_every_command_shows_an_example_of_itself():
    commands = helps()
    assert {"run", "tasks add", "operations resolve"} < commands.keys()
    for name, text in commands.items():
        assert " ".join(example_of(text)).startswith(f"picket {name}"), text


def test_every_option_has_a_description():
    for name, text in helps().items():
        assert not re.search(r"(?m)^  --[\w-]+ *$", text), name


def test_the_examples_work_as_they_are_printed(node, board, upstream):
    for n in range(41):
        node.post("/things", key=f"goal-7/{n}")
    assert make_unknown(node, upstream, key="k") == "op_42"
    for n in range(16):
        board.claim(f"t{n}")
    script = node.folder / "crawl.sh"
    script.write_text('#!/bin/sh\necho "$PICKET_PAYLOAD"\n')
    script.chmod(0o755)
    commands = helps()
    for name, expected in [
        ("tasks add", "crawl/42"),
        ("claim", "17"),
        ("tasks list", "crawl/42"),
        ("renew", "120000"),
        ("complete", '{"pages":3}'),
        ("tasks reopen", "open"),
        ("run", '{"depth":2}'),
        ("operations list", "goal-7/40"),
        ("operations show", "it may have landed"),
        ("operations resolve", "it landed"),
        ("fences raise", "34"),
        ("fences reset", "34"),
        ("fences list", "order/7"),
        ("events", "reset"),
    ]:
        assert expected in output(node, shlex.join(example_of(commands[name])[1:])), name
    release = node.run(*example_of(commands["release"])[1:])
    assert release.returncode == 1 and "stale_token" in release.stderr


def test_a_claim_can_be_carried_through_in_json(node, board):
    output(node, "tasks add t --payload '[1, 2]' --max-claims 2")
    claim = json.loads(output(node, "claim --pool default --ttl 10m --json"))
    assert (claim["payload"], claim["expires_in_ms"]) == ([1, 2], 600_000)
    assert re.fullmatch(r".+:\d+", claim["owner"])
    task = json.loads(output(node, f"release t {claim['token']} --error 'timed out' --json"))
    assert task == board.task("t")
    assert (task["error"], task["max_claims"]) == ("timed out", 2)


def test_users_json_keeps_its_digits_in_json_in_tables_and_under_run(node):
    exact = '{"n":[18446744073709551617,1e400,1.50]}'
    assert exact in output(node, f"tasks add t --payload '{exact}'")
    assert output(node, "run --task t --release -- printenv PICKET_PAYLOAD") == exact + "\n"
    token = json.loads(output(node, "claim --task t --json"))["token"]
    assert output(node, f"complete t {token} --result '{exact}' --json").count(exact) == 2
    assert output(node, "tasks list --json").count(exact) == 2
    assert exact in node.run("claim", "--task", "t", "--json").stdout


def test_a_list_is_a_table_with_a_dash_for_nothing(node, board):
    board.add("t")
    heading, row = rows(output(node, "tasks list"))
    task = dict(zip(heading, row, strict=True))
    assert (task["TASK"], task["STATE"], task["OWNER"]) == ("t", "open", "-")


def test_a_list_follows_pages_and_says_how_to_go_on(node, board):
    names = [f"t{n:04}" for n in range(1005)]
    board.post_all("/v1/tasks", [{"task": name} for name in names])
    listing = json.loads(output(node, "tasks list --limit 2000 --json"))
    assert ([task["task"] for task in listing["items"]], listing["next"]) == (names, None)
    hint = re.search(r"--after .*", node.run("tasks", "list").stderr)[0]
    assert [row[0] for row in rows(output(node, f"tasks list {hint}"))[1:]] == names[1000:]


def test_a_filter_is_text_and_no_part_of_the_query(node, board):
    board.add("a&state=failed #+%")
    assert len(rows(output(node, "tasks list --prefix 'a&state=failed #+%'"))) == 2


def test_show_prints_resolve_commands_that_work(node, upstream):
    operation = make_unknown(node, upstream, key="k")
    shown = output(node, f"operations show {operation}")
    assert "it had no effect" in output(node, re.search(r"picket (.* not_applied .*)", shown)[1])
    output(
        node, f"""operations resolve {operation} applied --note x --response '{{"status":202}}'"""
    )
    assert node.post("/things", key="k").status == 202


def test_a_refusal_exits_1_and_is_json_when_asked(node, board):
    board.claim("t")
    plain = node.run("claim", "--task", "t")
    assert (plain.returncode, plain.stdout) == (1, "") and "task_held" in plain.stderr
    as_json = node.run("claim", "--task", "t", "--json")
    assert (as_json.returncode, json.loads(as_json.stdout)["owner"]) == (1, "ann")
    empty = node.run("claim", "--pool", "p")
    assert empty.returncode == 1 and "nothing ready" in empty.stderr


def test_bad_usage_exits_2_and_names_the_cause(node):
    for line, cause in [
        ("tasks", "subcommand"),
        ("tasks add", "TASK"),
        ("tasks add t --payload {", "--payload"),
        ("tasks add t --colour red", "--colour"),
        ("tasks list --limit 0", "--limit"),
        ("tasks reopen t", "--note"),
        ("claim --task t --ttl 30", "--ttl"),
        ("operations show 42", "op_42"),
        ("health --api nowhere", "--api"),
        ("run -- true", "--task"),
        ("run --task t --pool p -- true", "--task"),
        ("run --task t", "COMMAND"),
        ("run --task t --ttl 1ms -- true", "--ttl"),
    ]:
        done = node.run(*line.split())
        assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr, line


@pytest.mark.parametrize("line", ["claim", "tasks list --state done", "renew t soon"])
def test_a_value_that_the_api_rejects_is_bad_usage(node, line):
    assert node.run(*line.split()).returncode == 2


def test_health_tells_a_node_from_nothing_and_from_another_server(node, upstream):
    assert "up" in output(node, "health")
    assert json.loads(output(node, "health --json")) == {"status": "ok"}
    upstream.answer(200, "<html>")
    other = node.run("health", "--api", upstream.url)
    assert other.returncode == 1 and "not from picket" in other.stderr
    upstream.refuse()
    nothing = node.run("health", "--api", upstream.url)
    assert nothing.returncode == 1 and "no answer" in nothing.stderr


def test_the_secret_comes_from_the_environment(serve):
    secret = "worker-0123456789ab"
    node = serve(f'secret = [{{ name = "w", value = "{secret}", role = "worker" }}]')
    assert "unauthorized" in node.run("tasks", "list").stderr
    output(node, "run --task t -- true", env={"PICKET_SECRET": secret})
    assert Board(node, secret).task("t")["state"] == "completed"
    assert "forbidden" in node.run("events", env={"PICKET_SECRET": secret}).stderr


def test_hostile_text_cannot_steer_the_terminal_or_forge_a_row(node, board, upstream):
    hostile = "x\x1b[2J\x9b31m\u202e\r\nforged\x07"
    name = "t\u202e{}%s"
    board.add(name, payload=hostile)
    claim = board.claim(name, owner="ann\u2028forged")
    upstream.answer(200, hostile.encode() + b"!")
    operation = board.write(claim, "/a%1b%5b2J%0aforged", key="k")["Picket-Operation"]
    refusal = node.run("claim", "--task", name).stderr
    ok(board.use(claim, "release", error=hostile))
    ok(board.post(f"/v1/operations/{operation}/resolve", outcome="applied", note=hostile))
    lines = ["tasks list", "fences list", "operations list", "events", f"tasks add '{name}'"]
    for text in refusal, *[output(node, x) for x in [*lines, f"operations show {operation}"]]:
        assert "{}%s" in text
        assert all(line.isprintable() for line in text.split("\n")), text
        assert "\nforged" not in text


def test_adding_a_task_that_exists_says_what_differs(node):
    def add(*options):
        done = node.run("tasks", "add", "t", *options)
        assert done.returncode == 0
        return done.stderr

    assert add("--payload", '{"a": 1, "b": 2}', "--max-claims", "3") == ""
    assert add("--payload", '{"b": 2, "a": 1.0}', "--max-claims", "3") == add() == ""
    assert "another pool and payload, and was not changed" in add("--payload", "2", "--pool", "p")


def test_the_table_of_tasks_shows_the_error(node, board):
    board.use(board.claim("t"), "release", error="timed out")
    headings, row = node.run("tasks", "list").stdout.splitlines()
    assert row[headings.index("ERROR") :] == "timed out"

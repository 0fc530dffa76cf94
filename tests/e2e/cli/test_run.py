"""picket run: what the command gets, and what its end does to the task."""

import json
import os
import signal
import sys

import pytest
from harness import eventually
from harness.board import make_unknown, ok
from harness.job import Job, python_command, state_of
from harness.process import BINARY


def run(node, options, *command, **more):
    return node.run("run", *options.split(), "--", *command, **more)


def test_the_command_gets_its_claim_as_text_and_success_completes(node, board):
    name, payload = "t $(touch made) 'é'", {"say": "`touch made`\n"}
    board.add(name, payload=payload)
    script = "import json, os; print(json.dumps(dict(os.environ)))"
    done = run(node, "--pool default", sys.executable, "-c", script, env={"PICKET_TOKEN": "old"})
    seen, task = json.loads(done.stdout), board.task(name)
    assert (seen["PICKET_TASK"], json.loads(seen["PICKET_PAYLOAD"])) == (name, payload)
    assert (done.returncode, task["state"]) == (0, "completed")
    assert seen["PICKET_TOKEN"] == str(task["token"])
    assert not (node.folder / "made").exists()


def test_a_payload_too_large_for_a_variable_is_in_the_claims_private_file(node, board):
    board.add("t", payload="x" * 140_000)
    script = """
        path = os.environ["PICKET_CLAIM_FILE"]
        print(path, os.stat(path).st_mode & 0o77, "PICKET_PAYLOAD" in os.environ)
        print(os.environ["PICKET_API"], open(path).read())
    """
    options = f"--pool default --api {node.api.url}"
    done = run(node, options, *python_command(script), env={"PICKET_PAYLOAD": 1, "PICKET_API": "x"})
    path, others_rights, has_variable, api, claim = done.stdout.split()
    assert (done.returncode, others_rights, has_variable, api) == (0, "0", "False", node.api.url)
    assert json.loads(claim)["payload"] == "x" * 140_000
    assert not os.path.exists(os.path.dirname(path))


def test_the_claim_is_held_until_what_the_command_left_behind_has_ended(node, board, tmp_path):
    script = """
        if os.fork() == 0:
            signal.signal(signal.SIGTERM, lambda *_: note("term"))
            note("child", os.getpid())
            until("go")
        until("child")
    """
    with Job(tmp_path, node.api.url, "--task t --ttl 10m", script) as job:
        job.noted("term")
        assert board.task("t")["state"] == "claimed"
        job.tell("go")
        assert job.wait() == 0 and state_of(job.noted("child")) is None
    assert board.task("t")["state"] == "completed"


def test_what_is_left_behind_and_ignores_sigterm_is_killed(node, board):
    done = run(node, "--task t --ttl 4s --release", "sh", "-c", "trap '' TERM; sleep 120 & echo $!")
    assert done.returncode == 0 and state_of(done.stdout.strip()) is None
    assert board.column("events", "kind") == ["claim", "release"]


@pytest.mark.parametrize("options, seconds", [("--ttl 3s", 3.5), ("--ttl 10m --release", 0)])
def test_a_command_that_completes_its_own_task_runs_on(node, board, tmp_path, options, seconds):
    script = f"""
        subprocess.run(["{BINARY}", "complete", "t", os.environ["PICKET_TOKEN"], "--result", "7"])
        time.sleep({seconds})
        note("end")
    """
    with Job(tmp_path, node.api.url, f"--task t {options}", script) as job:
        assert job.wait() == 0 and job.has_noted("end") and not job.stderr
    assert board.task("t")["result"] == 7


def test_arguments_reach_the_command_unchanged(node):
    arguments = ["[1,2]", "[ -f x ]", "[]", "{}", "", "a b", "--", "++", "--help", "tasks"]
    done = run(node, "--task t", "printf", r"%s\n", *arguments)
    assert done.stdout.splitlines() == arguments


def test_the_command_keeps_the_standard_streams(node):
    done = run(node, "--task t", "sh", "-c", "cat; echo err >&2", input="in")
    assert (done.stdout, done.stderr) == ("in", "err\n")


@pytest.mark.parametrize(
    "command, status",
    [(["sh", "-c", "exit 3"], 3), (["sh", "-c", "kill -9 $$"], 137), (["./no"], 127), (["/"], 126)],
)
def test_a_failure_releases_the_task_and_is_passed_on(node, board, command, status):
    assert run(node, "--task t", *command).returncode == status
    task = board.task("t")
    assert (task["state"], task["error"]) == ("open", f"exit status {status}")


def test_release_makes_a_recurring_lock(node, board):
    for _ in range(2):
        assert run(node, "--task t --release", "echo", "ran").stdout == "ran\n"
    assert (board.task("t")["state"], board.task("t")["claim_count"]) == ("open", 2)


def test_without_a_claim_the_command_never_starts(node, board, upstream):
    board.claim("held")
    ok(board.use(board.claim("done"), "complete"))
    board.add("failed", max_claims=1)
    ok(board.use(board.claim("failed"), "release"))
    draining = board.claim("draining")
    make_unknown(node, upstream, fence="draining", token=draining["token"])
    ok(board.use(draining, "release"))
    upstream.refuse()
    for options, status in [
        ("--task held", 75),
        ("--task draining", 75),
        ("--pool empty --wait 20ms", 75),
        ("--task done", 0),
        ("--task failed", 1),
        (f"--task t --api {upstream.url}", 1),
    ]:
        done = run(node, options, "echo", "ran")
        assert (done.returncode, done.stdout) == (status, "") and done.stderr, options


def test_wait_starts_the_command_once_the_task_is_free(node, board, tmp_path):
    claim = board.claim("t")
    with Job(tmp_path, node.api.url, "--task t --wait 5m", 'note("up")') as job:
        eventually(board.waiters)
        assert not job.has_noted("up")
        ok(board.use(claim, "release"))
        assert job.wait() == 0 and job.has_noted("up")


def test_proxy_fences_a_command_that_knows_nothing_of_picket(node, board, upstream):
    script = f"from urllib.request import urlopen; urlopen('{upstream.url}/things', b'x')"
    done = run(
        node, f"--task a/b:c --proxy {node.url}", *python_command(script), env={"no_proxy": "*"}
    )
    assert done.returncode == 0, done.stderr
    assert board.column("operations", "fence") == ["a/b:c"]


@pytest.mark.parametrize("name", ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2"])
def test_a_signal_is_passed_on_and_the_command_decides(node, board, tmp_path, name):
    script = f"""
        signal.signal(signal.{name}, lambda *_: note("got"))
        note("up")
        until("go")
    """
    with Job(tmp_path, node.api.url, "--task t", script) as job:
        job.noted("up")
        job.signal(getattr(signal, name))
        job.noted("got")
        assert board.task("t")["state"] == "claimed"
        job.tell("go")
        assert job.wait() == 0


def test_sigterm_ends_the_whole_group_and_releases(node, board, tmp_path):
    script = 'note("up", subprocess.Popen(["sleep", "120"]).pid); until("go")'
    with Job(tmp_path, node.api.url, "--task t", script) as job:
        grandchild = job.noted("up")
        job.signal(signal.SIGTERM)
        assert job.wait() == 128 + signal.SIGTERM
        eventually(lambda: state_of(grandchild) is None)
    assert board.task("t")["state"] == "open"


def test_the_command_dies_with_a_killed_picket(node, tmp_path):
    with Job(tmp_path, node.api.url, "--task t") as job:
        command = job.noted("up")
        job.signal(signal.SIGKILL)
        eventually(lambda: state_of(command) is None)


def test_a_signal_that_picket_was_started_to_ignore_stays_ignored(node):
    inner = f"nohup {BINARY} run --task inner -- sh -c 'kill -HUP $PPID $$; echo alive'"
    done = run(node, "--task outer", "sh", "-c", inner)
    assert (done.returncode, done.stdout) == (0, "alive\n")


def test_a_claim_that_the_api_calls_malformed_is_bad_usage(node):
    assert run(node, "--task t --wait 25h", "true").returncode == 2

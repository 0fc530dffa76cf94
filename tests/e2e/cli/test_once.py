"""picket once, and how it finds the picket run above it."""

import os
import shlex
import signal
import subprocess
import time

import pytest
from harness import BINARY, PATIENCE, environment, eventually, run_picket
from harness.board import Board, ok
from harness.job import Job

SECRET = "worker-0123456789ab"
BARE_ONCE = ["env", "-i", f"PATH={os.defpath}", BINARY, "once"]
STAY = "touch $0; while [ -e $0 ]; do sleep 0.05; done; echo $0"


def once(node, script, *flags, key="k"):
    return node.run("once", "--key", key, *flags, "--", "sh", "-c", script)


def effects(node):
    return (node.folder / "effects").read_text().count("\n")


def start_once(node, key):
    process = subprocess.Popen(
        [BINARY, "once", "--api", node.api.url, "--key", key, "--", "sh", "-c", STAY, key],
        cwd=node.folder,
        env=environment(),
        stdout=subprocess.DEVNULL,
    )
    eventually((node.folder / key).exists, "the command to start")
    return process


def states(node):
    return {each["key"]: each["state"] for each in Board(node).list("operations")}


def test_a_repeat_gets_the_same_bytes_and_other_words_are_refused(node):
    def run(*words):
        script = r"echo >>effects; cat; printf '\377\0'; head -c 2000000 /dev/urandom"
        command = [BINARY, "once", "--api", node.api.url, "--key", "é", "--", "sh", "-c", script]
        return subprocess.run([*command, *words], cwd=node.folder, input=b"in", capture_output=True)

    first, repeat = run(b"\xfe", "a b"), run(b"\xfe", "a b")
    assert first.stdout[:4] == b"in\xff\0" and b"unfenced" in first.stderr
    assert (first.returncode, repeat.returncode, repeat.stdout == first.stdout) == (0, 0, True)
    for words in [b"\xff", "a b"], [b"\xfe", "a", "b"]:
        refused = run(*words)
        assert (refused.returncode, refused.stdout) == (125, b"")
        assert b"key_reused: This key belongs to a command with other words" in refused.stderr
    assert effects(node) == 1
    assert Board(node).column("operations", "origin") == ["once:"]


@pytest.mark.parametrize(
    "setting, kept", [('max_recorded = "2B"', "ab"), ('keep_response = "0s"', "")]
)
def test_a_repeat_prints_what_is_kept_whatever_else_the_defaults_say(serve, setting, kept):
    node = serve(f'[defaults]\n{setting}\nkey = "off"\ntoken = "required"\nmode = "observe"')
    first, repeat = (once(node, "echo >>effects; echo abc") for _ in range(2))
    assert (first.stdout, repeat.stdout, repeat.returncode) == ("abc\n", kept, 0)
    assert "not all is kept" in repeat.stderr and effects(node) == 1


def test_only_a_listed_status_a_failed_start_or_a_verdict_frees_the_key(serve):
    node = serve('[defaults]\non_unknown = "resend"')
    assert node.run("once", "--key", "k", "--", "./no-such-program").returncode == 127
    script = "echo >>effects; exit $(cat status)"
    for status in 3, 127, 0:
        (node.folder / "status").write_text(str(status))
        done = once(node, script, "--not-applied-on", "3")
        assert done.returncode == (status or 125), done.stderr
    assert "outcome_unknown" in done.stderr and "op_2" in done.stderr
    assert node.run("operations", "resolve", "op_2", "applied", "--note", "seen").returncode == 0
    done = once(node, script)
    assert (done.returncode, done.stdout, effects(node)) == (0, "", 2)


@pytest.mark.parametrize(
    "words, said",
    [
        ("once --key= -- true", "--key"),
        ("once --key k --not-applied-on 0 -- true", "from 1 to 255"),
        ("once --key k true", "end with --"),
        ("mcp --server a:b -- true", "a server's name"),
        ("heard 7", "like op_7"),
        ("heard", "like op_7"),
    ],
)
def test_bad_usage_is_named(words, said):
    done = run_picket(*words.split())
    assert done.returncode == 2 and said in done.stderr, done.stderr


def test_a_signal_is_passed_on_and_a_daemon_is_not_waited_for(node):
    process = start_once(node, "stopped")
    process.terminate()
    assert process.wait(PATIENCE) == 128 + signal.SIGTERM
    daemon = "touch d; (while [ -e d ]; do sleep 0.05; done) 2>/dev/null & echo started"
    assert once(node, daemon).stdout == "started\n"
    (node.folder / "d").unlink()
    assert states(node) == {"stopped": "unknown", "k": "completed"}


def test_it_takes_the_claim_node_and_secret_of_its_run_from_no_variable_or_file(serve, tmp_path):
    node = serve(f'secret = [{{ name = "w", value = "{SECRET}", role = "worker" }}]')
    script = f"""
        ! grep -r {SECRET} "$TMPDIR"/picket-run-*
        exec {shlex.join(BARE_ONCE)} --key k -- env"""
    env = {"PICKET_SECRET": SECRET, "TMPDIR": tmp_path}
    done = node.run("run", "--task", "t", "--proxy", node.url, "--", "sh", "-ec", script, env=env)
    assert (done.returncode, done.stdout, done.stderr) == (0, f"PATH={os.defpath}\n", "")
    assert Board(node, SECRET).column("operations", "fence") == ["t"]


def test_it_is_refused_under_a_lost_claim_and_holds_the_fence_under_a_live_one(node, board):
    script = f"""
        note("token", os.environ["PICKET_TOKEN"])
        once = {BARE_ONCE}
        subprocess.run([*once, "--key", "a", "--", "sh", "-c", {STAY!r}, "running"])
        until("go")
        note("status", subprocess.run([*once, "--key", "b", "--", "true"]).returncode)"""
    with Job(node.folder, node.api.url, "--task t --ttl 10m", script) as job:
        job.noted("running")
        board.expire({"task": "t", "token": job.noted("token")})
        assert board.try_claim("t").error == "fence_draining"
        (node.folder / "running").unlink()
        board.claim("t", wait_ms=10_000)
        job.tell("go")
        assert job.noted("status") == "125" and "stale_token" in job.stderr
    assert states(node) == {"a": "completed"}


def test_what_one_claim_has_left_behind_does_not_get_the_next(node, board):
    for task in "ab":
        board.add(task, pool="p")
    script = f"""
        if os.environ["PICKET_TASK"] == "b":
            note("next")
            until("status")
        elif os.fork() == 0:
            os.setsid()
            note("left")
            until("next")
            note("status", subprocess.run([*{BARE_ONCE}, "--key", "k", "--", "true"]).returncode)
        else:
            until("left")
            time.sleep(0.02)  # the kernel counts starts in hundredths of a second"""
    with Job(node.folder, node.api.url, "--pool p --loop", script) as job:
        assert (job.noted("status"), job.wait()) == ("125", 0) and "left over" in job.stderr
    assert states(node) == {}


@pytest.mark.full
def test_silence_and_not_a_nodes_death_makes_it_unknown_on_both_ledgers(serve, reserve, database):
    steps = '[[origin]]\nurl = "stdio:s"\nstep = "a"\nkey_from = "step"'
    nodes = [serve(steps, ledger=each, api_listen=reserve()) for each in (None, database.url)]
    for board in map(Board, nodes):
        call = {"server": "s", "message": {"id": 1, "method": "tools/call"}}
        ok(board.post("/v1/attempts", task="t", token=board.claim("t")["token"], **call))
    started = [{key: start_once(n, key) for key in ("lives", "dies", "stalls")} for n in nodes]
    try:
        for node, each in zip(nodes, started):
            each["dies"].kill()
            each["stalls"].send_signal(signal.SIGSTOP)
            assert set(states(node.kill().start()).values()) == {"in_flight"}
        time.sleep(10)  # of the 15 s
        expected = dict.fromkeys(["step", "dies", "stalls"], "unknown") | {"lives": "in_flight"}
        for node, each in zip(nodes, started):
            eventually(lambda: states(node) == expected, "silence to count")  # noqa: B023
            assert len(Board(node).task("t")["in_doubt"]) == 1
            each["stalls"].send_signal(signal.SIGCONT)
        for node, each in zip(nodes, started):
            for key in "lives", "stalls":
                (node.folder / key).unlink()
                assert each[key].wait(PATIENCE) == 0
                assert (
                    node.run("once", "--key", key, "--", "sh", "-c", STAY, key).stdout == f"{key}\n"
                )
    finally:
        for each in started:
            for process in each.values():
                process.kill()
                process.wait()

"""What survives a crash."""

import collections
import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.board import Board


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_fences_and_outcomes_survive_a_restart(node, upstream, ending):
    for status in (201, 400, 502):
        upstream.answer(status, f"answer {status}")
    before = [node.post("/orders", key=key) for key in ("done", "refused", "doubtful")]
    node.get("/file", fence="f", token=5)
    getattr(node, ending)().start()

    replay = node.post("/orders", key="done")
    assert (replay.status, replay.body, replay.is_replay) == (201, b"answer 201", True)
    assert replay["Picket-Operation"] == before[0]["Picket-Operation"]
    assert node.post("/orders", key="refused").json == {"n": 5}
    assert node.post("/orders", key="doubtful").error == "outcome_unknown"
    assert node.put("/file", fence="f", token=4).error == "stale_token"
    fresh = node.post("/orders", key="fresh")["Picket-Operation"]
    assert fresh not in {answer["Picket-Operation"] for answer in before}


def test_a_crash_puts_a_claim_in_doubt_about_its_steps_write(serve, upstream):
    board = Board(node := serve('route = [{ path = "/orders", step = "order" }]'))
    held = upstream.hold()
    node.begin("POST", "/orders", fence="t", token=board.claim("t")["token"])
    held.wait()
    node.kill().start()
    assert board.column("operations", "state") == ["unknown"]
    assert board.task("t")["in_doubt"] == ["op_1"]


def test_a_crash_makes_an_attempt_unknown_and_keeps_its_drain(serve, upstream):
    node = serve('defaults.wait = "20ms"')
    held = upstream.hold()
    node.begin("POST", "/orders", key="k", fence="f", token=1)
    held.wait()
    assert node.put("/file", fence="f", token=2).error == "fence_draining"
    for _ in range(2):
        node.kill().start()
        assert node.put("/file", fence="f", token=1).error == "stale_token"
        assert node.put("/file", fence="f", token=2).error == "fence_draining"
        assert node.post("/orders", key="k", fence="f", token=2).error == "outcome_unknown"
    assert len(upstream.requests) == 1


def test_an_attempt_settles_from_the_restart_and_not_from_the_crash(serve, upstream):
    node = serve('defaults.settle = "400ms"')
    held = upstream.hold()
    node.begin("PUT", "/file", fence="f", token=1)
    held.wait()
    node.kill()
    time.sleep(0.4)
    restarted_at = time.monotonic()
    assert node.start().put("/file", fence="f", token=2).status == 200
    assert time.monotonic() - restarted_at > 0.39


def test_crashes_under_load_lose_no_answer_and_send_no_key_twice(node, upstream):
    numbers, answers = itertools.count(), {}

    def write_until_cut():
        try:
            client = node.connect()
            for _ in range(2000):
                key = f"k{next(numbers)}"
                answers[key] = None
                answers[key] = client.request("POST", "/orders", key=key).body
        except OSError:
            pass

    for _ in range(3):
        with ThreadPoolExecutor(6) as pool:
            writers = [pool.submit(write_until_cut) for _ in range(6)]
            upstream.wait_for(len(upstream.requests) + 40)
            node.kill()
        for writer in writers:
            writer.result()
        node.start()

    assert any(answers.values())
    for key, body in answers.items():
        retry = node.post("/orders", key=key)
        assert retry.body == body if body else retry.error in (None, "outcome_unknown")
    sendings = collections.Counter(request["Idempotency-Key"] for request in upstream.requests)
    assert set(sendings.values()) == {1}

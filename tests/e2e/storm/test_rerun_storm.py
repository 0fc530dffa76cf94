"""A swarm of unchanged agents under `picket run` is killed and paused, at seeded points."""

import collections
import contextlib
import os
import pathlib
import random
import signal
import subprocess
import sys
import threading
import time
import uuid

from harness.board import Board, ok
from harness.process import BINARY, environment

SEED = int(os.environ.get("PICKET_STORM_SEED", 1))
WORKERS = 10
PLAN = ["post", "post", "pay", "post", "post"]
AGENT = pathlib.Path(__file__).with_name("agent.py")

ORIGINS = """
[[origin]]
url = "http://model.test"
upstream = "{model}"
route = [{{ read = true, record = {is_protected} }}]

[[origin]]
url = "http://shop.test"
upstream = "{shop}"
"""
STEPS = """
route = [
  { path = "/post", step = "post" },
  { path = "/pay", step = "pay", on_reworded = "replay" },
]
"""


class Storm:
    """The model and the shop strike an agent that is waiting for their answer."""

    def __init__(self, tasks, serve, upstreams, is_protected):
        self.jobs = [f"job/{number}" for number in range(tasks)]
        chance = random.Random(SEED)
        points = [("model", turn) for turn in range(len(PLAN) + 1)]
        points += [("shop", turn) for turn in range(len(PLAN))]
        self.faults = {
            (job, *chance.choice(points)): chance.choice([self.kill_agent, self.kill, self.pause])
            for job in chance.sample(self.jobs, tasks * 2 // 3)
        }
        self.struck = collections.Counter()
        self.paused = []
        self.lock = threading.Lock()

        self.model, self.shop = upstreams(), upstreams()
        self.model.handler, self.shop.handler = self.think, self.act
        config = ORIGINS.format(
            model=self.model.url, shop=self.shop.url, is_protected=str(is_protected).lower()
        )
        self.node = serve(config + (STEPS if is_protected else ""), upstream=None)
        self.board = Board(self.node)
        self.workers = []

    def think(self, call):
        asked = call.request.json
        turn = sum("result" in entry for entry in asked["history"])
        self.strike(call, (asked["job"], "model", turn))
        arguments = {"job": asked["job"], "turn": turn, "text": uuid.uuid4().hex}
        call.release(200, {"tool": [*PLAN, None][turn], "arguments": arguments})

    def act(self, call):
        self.strike(call, (call.request.json["job"], "shop", call.request.json["turn"]))
        call.release(201)

    def strike(self, call, point):
        with self.lock, contextlib.suppress(ProcessLookupError):
            if fault := self.faults.pop(point, None):
                _, worker, agent = call.request["User-Agent"].split()
                fault(point[0], self.workers[int(worker)].pid, int(agent))
                self.struck[fault.__name__, point[1]] += 1

    def kill_agent(self, job, run, agent):
        os.kill(agent, signal.SIGKILL)

    def kill(self, job, run, agent):
        os.kill(run, signal.SIGKILL)
        os.kill(agent, signal.SIGKILL)

    def pause(self, job, run, agent):
        self.paused.append((job, self.board.task(job)["claim_count"], [run, agent]))
        os.kill(run, signal.SIGSTOP)
        os.kill(agent, signal.SIGSTOP)

    def wake(self, all_of_them=False):
        """A paused worker goes on once a successor has its task."""
        for pause in list(self.paused):
            job, claims, processes = pause
            if all_of_them or self.board.task(job)["claim_count"] > claims:
                self.paused.remove(pause)
                for process in reversed(processes):
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(process, signal.SIGCONT)

    def start_worker(self, number):
        options = f"--pool default --loop --wait 5m --ttl 3s --proxy {self.node.url}".split()
        agent = ["sh", "-c", 'exec "$0" -IS "$1" "$PICKET_TASK"', sys.executable, AGENT]
        folder = self.node.folder
        with open(folder / "workers", "ab") as log:
            return subprocess.Popen(
                [BINARY, "run", *options, "--", *agent],
                env=environment(
                    {"PICKET_API": self.node.api.url, "WORKER": number, "TMPDIR": folder}
                ),
                stdin=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )

    def run(self):
        """Returns how often each effect has come about."""
        ok(self.board.post("/v1/tasks", tasks=[{"task": job} for job in self.jobs]))
        deadline = time.monotonic() + 240
        try:
            with self.lock:
                self.workers += map(self.start_worker, range(WORKERS))
            while True:
                counts = ok(self.board.get("/v1/tasks/summary", wait_ms=100))
                if counts["completed"] == len(self.jobs):
                    break
                assert time.monotonic() < deadline and not counts["blocked"], counts
                with self.lock:
                    self.wake()
                    for number, worker in enumerate(self.workers):
                        if worker.poll() is not None:
                            self.workers[number] = self.start_worker(number)
        finally:
            self.wake(all_of_them=True)
            for worker in self.workers:
                worker.terminate()
            for worker in self.workers:
                worker.wait(60)
        return collections.Counter((it.json["job"], it.json["turn"]) for it in self.shop.requests)


def test_no_effect_is_repeated_or_lost_and_reruns_cost_few_calls_of_the_model(serve, upstreams):
    storm = Storm(60, serve, upstreams, is_protected=True)
    effects = storm.run()
    assert effects == {(job, turn): 1 for job in storm.jobs for turn in range(len(PLAN))}
    assert not storm.faults and len(storm.struck) == 6, "each fault strikes, in both places"
    assert storm.board.list("events", kind="reworded")
    calm = len(storm.jobs) * (len(PLAN) + 1)
    print(f"{len(storm.model.requests)} calls of the model, against {calm} with no fault")
    assert len(storm.model.requests) <= 1.1 * calm


def test_without_steps_and_recorded_reads_effects_are_repeated(serve, upstreams):
    storm = Storm(60, serve, upstreams, is_protected=False)
    effects = storm.run()
    repeats = sum(effects.values()) - len(effects)
    print(f"{repeats} repeats, and {len(storm.model.requests)} calls of the model")
    assert repeats > 0

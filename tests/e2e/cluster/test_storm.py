"""The lost-update storm on three nodes: workers add to sets by read-modify-write, while nodes and
workers are killed and paused. Nodes get signals. A worker is a thread, which sleeps past its lease
before it writes, or resets its connection in the middle of the write and gives nothing back.

PICKET_STORM_SECONDS sets its length, and PICKET_STORM_SEED its choices, though not their timing.
From 60 s on, some pauses are so long that the other nodes take the sleeper for dead.
"""

import collections
import concurrent.futures
import contextlib
import itertools
import os
import random
import signal
import threading
import time
import urllib.parse

from harness import eventually
from harness.board import Board, ok

SECONDS = float(os.environ.get("PICKET_STORM_SECONDS", 6))
SEED = os.environ.get("PICKET_STORM_SEED", "1")

# A killed node's writes hold their tasks for longer than a short storm lasts, so some are spare.
TASKS = [f"task/{number}" for number in range(64)]
LEASE_SECONDS = 0.5
# A node is taken for dead after 15 s. It must wake before its writes have settled, too.
LONG_PAUSE_SECONDS = 17
CONFIG = """
    [[route]]
    path = "/{name...}"
    fence = "{name}"
    token = "required"
    wait = "300ms"
    settle = "10s"
"""
FAIR_REFUSALS = {
    *("stale_token", "lease_ended", "task_held", "fence_draining", "in_flight"),
    *("outcome_unknown", "upstream_unreachable", "ledger_unavailable"),
}
# The storm goes on until each of these has happened so often, however slow the machine is.
ENOUGH = {"task": 20, "outside": 20, "replay": 5, "stale_token": 5, "late task write": 1}

Step = collections.namedtuple("Step", "what fence token key", defaults=[None])


class Store:
    """The upstream: sets that a PUT replaces, with no check. It keeps a record, in order of time.

    Workers note their grants in that record, too.
    """

    def __init__(self):
        self.sets = collections.defaultdict(list)
        self.record = []
        self._lock = threading.Lock()

    def note_grant(self, fence, token):
        with self._lock:
            self.record.append(Step("grant", fence, token))

    def serve(self, call):
        request = call.request
        url = urllib.parse.urlsplit(request.target)
        fence, token = url.path[1:], int(url.query)
        if request.method == "PUT":
            time.sleep(request.json["takes"])
        with self._lock:
            if request.method == "PUT":
                self.sets[fence] = request.json["elements"]
            self.record.append(Step(request.method, fence, token, request["Idempotency-Key"]))
            elements = self.sets[fence]
        call.release(200, elements)

    def steps(self, what):
        return [step for step in self.record if step.what == what]

    def late_writes(self):
        """Writes that took effect after a higher token had been granted, or had been used."""
        highest, late = collections.Counter(), []
        for step in self.record:
            if step.what == "PUT" and step.token < highest[step.fence]:
                late.append(step)
            highest[step.fence] = max(highest[step.fence], step.token)
        return late


class Storm:
    """What the workers and readers share, and the faults of the nodes."""

    def __init__(self, nodes, store):
        self.nodes, self.store = nodes, store
        self.running = list(nodes)
        self.acknowledged, self.happened = set(), []
        self.is_over = threading.Event()

    def strike(self, dice):
        """Kills and pauses nodes in turn, one at a time, until it is time to stop."""
        faults = [self._kill, self._pause, self._pause] * 4
        faults += [self._pause_for_long] if SECONDS >= 60 else []
        end = time.monotonic() + SECONDS
        for number, fault in enumerate(itertools.cycle(faults)):
            time.sleep(dice.uniform(0.2, 0.8))
            if self.is_over.is_set() or (number >= 3 and time.monotonic() > end):
                return
            fault(dice.choice(self.nodes), dice)

    def has_had_enough(self):
        counts = collections.Counter(list(self.happened))
        return self.is_over.is_set() or all(counts[what] >= n for what, n in ENOUGH.items())

    def _kill(self, node, _dice):
        self.running = [other for other in self.nodes if other is not node]
        node.kill().start()
        self.running = list(self.nodes)

    def _pause(self, node, dice, at_least=0):
        node.signal(signal.SIGSTOP)
        time.sleep(at_least + dice.uniform(0.1, 1.5 * LEASE_SECONDS))
        node.signal(signal.SIGCONT)

    def _pause_for_long(self, node, dice):
        self._pause(node, dice, at_least=LONG_PAUSE_SECONDS)


class Caller:
    """Sends each request to any node, and does not wait long for one that is paused."""

    def __init__(self, storm, name):
        self.storm, self.name = storm, name
        self.dice = random.Random(f"{SEED}/{name}")

    def run(self):
        try:
            while not self.storm.is_over.is_set():
                self.step()
        finally:
            self.storm.is_over.set()

    def begin(self, method, target, *parts, **options):
        node = self.dice.choice(self.storm.running)
        with contextlib.suppress(OSError):
            listener = node.api if target.startswith("/v1/") else node
            return listener.begin(method, target, *parts, **options)

    def finish(self, pending):
        """The answer, or None for a refusal, a lost connection or silence."""
        if pending is None:
            return None
        with contextlib.closing(pending), contextlib.suppress(OSError):
            pending.socket.settimeout(2 * LEASE_SECONDS)
            answer = pending.response()
            if answer.status < 300:
                return answer
            assert answer.error in FAIR_REFUSALS, answer.body
            self.storm.happened.append(answer.error)

    def ask(self, *parts, **options):
        return self.finish(self.begin(*parts, **options))


class Worker(Caller):
    """Each update adds one element to a set, and that element is also the write's key."""

    def __init__(self, storm, name):
        super().__init__(storm, name)
        self.keys = (f"{name}.{number}" for number in itertools.count())

    def update(self, kind, fence, token, read_token):
        """Returns whether the worker is still alive."""
        target = f"/{fence}?{token}"
        if not (read := self.ask("GET", target, token=read_token)):
            return True
        fate = self.dice.choices(["well", "paused", "killed", "slow upstream"], [88, 4, 4, 4])[0]
        if fate == "paused":
            time.sleep(1.2 * LEASE_SECONDS)
            self.storm.happened.append(f"late {kind} write")
        key = next(self.keys)
        takes = 1.2 * LEASE_SECONDS if fate == "slow upstream" else self.dice.uniform(0, 0.02)
        write = "PUT", target, {"elements": [*read.json, key], "takes": takes}
        if fate == "killed":
            pending = self.begin(*write, key=key, token=token)
            time.sleep(self.dice.uniform(0, 0.02))
            if pending:
                pending.close(reset=True)
            return False
        for _ in range(2):
            twins = [
                self.begin(*write, key=key, token=token) for _ in range(self.dice.randint(1, 2))
            ]
            if answers := list(filter(None, [self.finish(twin) for twin in twins])):
                self.storm.acknowledged.add(key)
                self.storm.happened.extend([kind] + ["replay" for a in answers if a.is_replay])
                break
        return True


class Claimant(Worker):
    """Gets its tokens from claims. It reads with none, so only the grant's drain protects it."""

    def step(self):
        wanted = self.dice.choice([{"pool": "sets"}, {"task": self.dice.choice(TASKS[:4])}])
        terms = {"owner": self.name, "ttl_ms": int(1000 * LEASE_SECONDS), "wait_ms": 100}
        answer = self.ask("POST", "/v1/claims", {**wanted, **terms})
        if answer and answer.status == 201:
            task, token = answer.json["task"], answer.json["token"]
            self.storm.store.note_grant(task, token)
            if self.update("task", task, token, read_token=None):
                self.ask("POST", "/v1/claims/release", {"task": task, "token": token})


class Outsider(Worker):
    """Has tokens from elsewhere, and no lock at all: the token on its read shuts the others out."""

    tokens = itertools.count(1)

    def step(self):
        # A new fence each second, as a killed node's write holds the last one for long.
        token, fence = next(self.tokens), f"outside/{int(time.monotonic())}"
        self.update("outside", fence, token, read_token=token)
        time.sleep(self.dice.uniform(0, 0.1))


class Reader(Caller):
    """Follows a list by its cursors, as close to its end as they lead, and never looks back."""

    def __init__(self, storm, what):
        super().__init__(storm, what)
        self.items, self.cursor, self.limit = [], {}, 1

    def step(self):
        query = urllib.parse.urlencode({"limit": self.limit, **self.cursor})
        if not (answer := self.ask("GET", f"/v1/{self.name}?{query}")):
            return
        page = answer.json
        if page["next"] is None:
            # The last page gives no cursor, so it is asked for again, in smaller pieces.
            self.limit = max(1, len(page["items"]) - 1)
            time.sleep(0.002)
        else:
            self.items += page["items"]
            self.cursor, self.limit = {"after": page["next"]}, min(2 * self.limit, 1000)

    def to_the_end(self, board):
        while True:
            page = ok(board.get(f"/v1/{self.name}", **self.cursor))
            self.items += page["items"]
            if page["next"] is None:
                return self.items
            self.cursor = {"after": page["next"]}


def blow(storm, callers):
    with concurrent.futures.ThreadPoolExecutor(len(callers)) as threads:
        runs = [threads.submit(caller.run) for caller in callers]
        try:
            storm.strike(random.Random(SEED))
            eventually(storm.has_had_enough, f"the workers to reach {ENOUGH}")
        finally:
            storm.is_over.set()
            print(f"seed {SEED}: {collections.Counter(list(storm.happened))}")
    for run in runs:
        run.result()


def assert_nothing_missed(reader, board):
    assert reader.items, f"the reader of {reader.name} got nowhere during the storm"
    listed = board.column(reader.name, "id", limit=1000)
    seen = collections.Counter(item["id"] for item in reader.to_the_end(board))
    assert [each for each in listed if seen[each] != 1] == [], f"{reader.name} not seen just once"


def test_a_storm_of_kills_and_pauses_loses_no_update_and_hides_nothing_from_readers(
    join, database, relay, upstream, watch
):
    store = Store()
    upstream.handler = store.serve
    nodes = [join(CONFIG), join(CONFIG), join(CONFIG, ledger=database.url_through(relay))]
    board = Board(nodes[0])
    for task in TASKS:
        board.add(task, pool="sets")
    # One node's transactions stay open for longer, so that the others' can overtake them.
    relay.delay = 0.003

    storm = Storm(nodes, store)
    workers = [Claimant(storm, f"claimant-{number}") for number in range(8)]
    workers += [Outsider(storm, f"outsider-{number}") for number in range(4)]
    events, operations = Reader(storm, "events"), Reader(storm, "operations")
    blow(storm, [*workers, events, operations])
    watch.until_ready(*nodes)
    for node in nodes:
        eventually(lambda: b"picket_attempts_in_flight 0\n" in node.api.get("/metrics").body)

    writes, grants = store.steps("PUT"), store.steps("grant")
    applied = collections.Counter(write.key for write in writes)
    assert [key for key, count in applied.items() if count > 1] == [], "keys were applied twice"
    assert storm.acknowledged - set(applied) == set(), "writes were acknowledged, and not applied"
    assert [w for w in writes if w.key not in store.sets[w.fence]] == [], "updates were lost"
    assert store.late_writes() == []
    assert len({grant.token for grant in grants}) == len(grants), "a token was granted twice"

    assert_nothing_missed(operations, board)
    assert_nothing_missed(events, board)
    assert set(applied) <= {operation["key"] for operation in operations.items}
    claims = [event for event in events.items if event["kind"] in ("claim", "takeover")]
    assert {grant.token for grant in grants} <= {event["token"] for event in claims}

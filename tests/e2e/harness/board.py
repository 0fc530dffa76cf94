"""A node's API, as a worker or an operator calls it."""

import concurrent.futures
import re
import threading

from .waiting import eventually

# A lease or a wait that outlasts any test, in milliseconds.
LONG = 600_000


def ok(answer, status=200):
    """The JSON of an answer that must have this status."""
    assert answer.status == status, answer.body
    return answer.json


def at_once(*calls):
    """Runs each call on a thread of its own, all from one moment, and returns their results."""
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        return call()

    with concurrent.futures.ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(run, calls))


class Board:
    """Keywords are a call's fields. `get`, `post` and `try_claim` return the answer, whatever it
    is; the rest return JSON, and fail the test on a refusal.
    """

    def __init__(self, node, secret=None):
        self.node = node
        self.headers = {"Authorization": f"Bearer {secret}"} if secret else {}

    def get(self, path, **query):
        return self.node.api.get(path, self.headers, query=query)

    def begin(self, path, key=None, **fields):
        return self.node.api.begin("POST", path, fields, self.headers, key=key)

    def post(self, path, **fields):
        return self.begin(path, **fields).response()

    def add(self, task, **fields):
        return ok(self.post("/v1/tasks", task=task, **fields), 201)

    def begin_claim(self, task=None, **fields):
        named = {"task": task} if task else {}
        return self.begin("/v1/claims", **{"owner": "ann", "ttl_ms": LONG, **named, **fields})

    def try_claim(self, task=None, **fields):
        return self.begin_claim(task, **fields).response()

    def claim(self, task=None, **fields):
        return ok(self.try_claim(task, **fields), 201)

    def queue(self, task=None, **fields):
        """Begins a claim that has to wait, and returns its connection once it is in line."""
        before = self.waiters()
        pending = self.begin_claim(task, wait_ms=LONG, **fields)
        eventually(lambda: self.waiters() > before, "the claimant to wait")
        return pending

    def use(self, claim, verb, **fields):
        """The answer to `renew`, `release` or `complete`."""
        return self.post(f"/v1/claims/{verb}", task=claim["task"], token=claim["token"], **fields)

    def expire(self, claim):
        ok(self.use(claim, "renew", ttl_ms=1))
        eventually(lambda: self.task(claim["task"])["state"] != "claimed", "the lease to end")

    def write(self, claim, path="/things", **options):
        """The proxy's answer to a write under the claim."""
        return self.node.post(path, fence=claim["task"], token=claim["token"], **options)

    def pages(self, what, **query):
        pages = [ok(self.get(f"/v1/{what}", **query))]
        while pages[-1]["next"] is not None:
            pages.append(ok(self.get(f"/v1/{what}", **query, after=pages[-1]["next"])))
            assert pages[-1]["next"] != pages[-2]["next"], "the cursor does not move"
        return [page["items"] for page in pages]

    def list(self, what, **query):
        return [item for page in self.pages(what, **query) for item in page]

    def column(self, what, member, **query):
        return [item[member] for item in self.list(what, **query)]

    def task(self, name):
        (task,) = self.list("tasks", task=name)
        return task

    def waiters(self):
        return int(re.search(rb"(?m)^picket_waiters (\d+)", self.get("/metrics").body)[1])

    def post_all(self, path, bodies):
        """Posts over several connections at a time, which share the ledger's commits."""
        clients = [self.node.api.connect() for _ in range(64)]
        for start in range(0, len(bodies), len(clients)):
            batch = zip(clients, bodies[start : start + len(clients)])
            for client in [each.begin("POST", path, body, self.headers) for each, body in batch]:
                assert client.response().status < 300


def make_unknown(node, upstream, **options):
    """Sends a write whose answer the upstream never gives, and returns its operation's id."""
    upstream.then(lambda call: call.cut())
    answer = node.post("/things", **options)
    assert answer.error == "outcome_unknown"
    return answer["Picket-Operation"]

"""Clients of picket's API: single calls, crowds of them, and a line of waiting claimants."""

import base64
import concurrent.futures
import contextlib
import http.client
import json
import os
import re
import selectors
import time
import urllib.parse

from rig.process import require

# A lease or a wait that outlasts any scenario.
LONG_MS = 6 * 60 * 60 * 1000
PATIENCE_SECONDS = 120
# About the largest payload that the API's limit on a body leaves room for.
PAYLOAD_BYTES = 1_000_000


class Api(http.client.HTTPConnection):
    """One connection to a node's API, which stays open. Any unexpected status is a Failure."""

    def __init__(self, node):
        super().__init__("127.0.0.1", node.api_port, timeout=PATIENCE_SECONDS)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def begin(self, path, **fields):
        """Sends a POST of the fields, or a GET if there are none."""
        self.request(
            "POST" if fields else "GET", path, json.dumps(fields).encode() if fields else None
        )

    def answer(self, expected=200):
        response = self.getresponse()
        body = response.read()
        complaint = f"the API answered {response.status}, not {expected}: {body[:300]}"
        require(response.status == expected, complaint)
        return body

    def call(self, path, expected=200, **fields):
        self.begin(path, **fields)
        return json.loads(self.answer(expected) or "null")

    def claim(self, expected=201, **wanted):
        return self.call("/v1/claims", expected, owner="bench", ttl_ms=LONG_MS, **wanted)

    def tasks(self):
        """Every task, from as many pages as it takes."""
        page = self.call("/v1/tasks")
        yield from page["items"]
        while page["next"] is not None:
            page = self.call("/v1/tasks?" + urllib.parse.urlencode({"after": page["next"]}))
            yield from page["items"]

    def waiters(self):
        self.begin("/metrics")
        return int(re.search(rb"(?m)^picket_waiters (\d+)", self.answer())[1])


def side_by_side(function, items, threads):
    """Calls the function for each item, on several threads, and returns the results in order."""
    with concurrent.futures.ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def add_tasks(api, prefix, count, **fields):
    """Adds them to the pool `p`."""
    for first in range(0, count, 1000):
        names = (f"{prefix}{n:07}" for n in range(first, min(first + 1000, count)))
        api.call("/v1/tasks", tasks=[{"task": name, "pool": "p", **fields} for name in names])


def add_large_tasks(node, count):
    """Adds tasks to the pool `large`, and returns their payload, which does not compress."""
    payload = base64.b64encode(os.urandom(PAYLOAD_BYTES * 3 // 4)).decode()
    with Api(node) as api:
        for number in range(count):
            api.call("/v1/tasks", 201, task=f"large/{number:04}", pool="large", payload=payload)
    return payload


class Line(contextlib.ExitStack):
    """Claimants that wait for the `task` or `pool` that is wanted, each on its own connection."""

    def __init__(self, node, size, **wanted):
        super().__init__()
        self.node, self.size, self.wanted = node, size, wanted
        self.selector = self.enter_context(selectors.DefaultSelector())
        for _ in range(size):
            self.join(self.enter_context(Api(node)))
        self.require_waiting()

    def join(self, api):
        api.begin("/v1/claims", owner="bench", ttl_ms=LONG_MS, wait_ms=LONG_MS, **self.wanted)
        self.selector.register(api.sock, selectors.EVENT_READ, api)

    def next_grant(self):
        """Takes the one claimant that gets a claim out of the line. Returns it, and its claim."""
        answered = self.selector.select(PATIENCE_SECONDS)
        require(len(answered) == 1, f"{len(answered)} waiters were answered, not one")
        winner = self.selector.unregister(answered[0][0].fileobj).data
        return winner, json.loads(winner.answer(201))

    def require_waiting(self):
        """The node comes to count them all as waiters, and has answered none."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        with Api(self.node) as api:
            while True:
                waiters, answered = api.waiters(), len(self.selector.select(0))
                require(not answered, f"{answered} claimants were answered, and should wait")
                if waiters == self.size:
                    return
                require(time.monotonic() < deadline, f"{waiters} of {self.size} claimants wait")
                time.sleep(0.05)

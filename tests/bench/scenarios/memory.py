"""A node's peak memory when many clients ask for large answers at once, and are slow to read."""

import concurrent.futures
import contextlib
import http.client
import json
import socket
import threading
import time

from rig.board import LONG_MS, PATIENCE_SECONDS, add_large_tasks
from rig.client import fetch
from rig.load import wait_for_rest
from rig.node import Node
from rig.process import MIB, require
from rig.rounds import row
from rig.upstream import BulkUpstream, Upstream

TARGET_MIB = 256
ANSWER_MIB = 8
# The JSON that takes the most memory to compare by value.
LARGE_JSON = b"[" + b"1," * 4_000_000 + b"1]"


def _ask(port, may_read, path, body=None, headers=None):
    """Reads nothing until it may. `overloaded` is a right answer too, so it then asks again."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        client = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
        with contextlib.closing(client):
            client.connect()
            # Or the kernel would take much of the answer off the node's hands.
            client.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
            # A node may refuse a large body before it has all of it.
            with contextlib.suppress(ConnectionError):
                client.request("GET" if body is None else "POST", path, body, headers or {})
            may_read.wait()
            response = client.getresponse()
            answer = response.read()
        if response.getheader("Picket-Error") != "overloaded":
            require(response.status < 300, f"{path} answered {response.status}: {answer[:300]}")
            return response, answer
        require(time.monotonic() < deadline, f"{path} was refused for {PATIENCE_SECONDS} s")
        time.sleep(0.2)


def _at_once(node, clients):
    """Runs each `client(may_read)`. None may read until the node has done all it can without."""
    may_read = threading.Event()
    with concurrent.futures.ThreadPoolExecutor(len(clients)) as threads:
        try:
            results = [threads.submit(client, may_read) for client in clients]
            time.sleep(1)
            wait_for_rest(node, PATIENCE_SECONDS)
        finally:
            may_read.set()
    return [result.result() for result in results]


def _peak(node, load):
    return row(f"Peak memory, {load}", "MiB", [node.process.peak_mib()], target=TARGET_MIB)


def replays(stage):
    """peak memory with 40 replays of 8 MiB, beside two writes of 8 MB of JSON"""
    upstream, count = BulkUpstream(stage, ANSWER_MIB * MIB), stage.crowd(40)
    node, recorded = Node(stage, upstream), upstream.block.read_bytes() * ANSWER_MIB

    def client(key, body, is_replay):
        headers = {"Idempotency-Key": key, "Content-Type": "application/json"}

        def ask(may_read):
            response, answer = _ask(node.port, may_read, "/reports", body, headers)
            require(answer == recorded, f"{key} got {len(answer)} bytes that are not its answer")
            was_replay = response.getheader("Idempotent-Replayed") == "true"
            require(was_replay == is_replay, f"{key} was {'' if was_replay else 'not '}replayed")

        return ask

    keys = [f"report-{number}" for number in range(count)]
    for key in keys:
        fetch(
            node.port,
            "/reports",
            b"{}",
            {"Idempotency-Key": key, "Content-Type": "application/json"},
        )
    writes = [client(key, LARGE_JSON, is_replay=False) for key in ("large-1", "large-2")]
    _at_once(node, writes + [client(key, b"{}", is_replay=True) for key in keys])
    arrived = len(upstream.uploads)
    require(arrived == count + len(writes), f"{arrived} requests reached the upstream")
    return [_peak(node, f"{count} replays of {ANSWER_MIB} MiB and two large writes")]


def lists(stage):
    """peak memory with 100 slow readers of a list of tasks with 1 MB payloads"""
    node, count = Node(stage, Upstream(stage)), stage.crowd(100)
    payload = add_large_tasks(node, 20)

    def read(may_read):
        _, page = _ask(node.api_port, may_read, "/v1/tasks")
        payloads = {task["payload"] for task in json.loads(page)["items"]}
        require(payloads == {payload}, "a page does not have the tasks' payloads")
        return len(page) / MIB

    largest = max(_at_once(node, [read] * count))
    return [
        _peak(node, f"{count} slow readers of a list"),
        row("A page of tasks with 1 MB payloads", "MiB", [largest]),
    ]


def claims(stage):
    """peak memory with 300 claims at once, of tasks with 1 MB payloads"""
    node, count = Node(stage, Upstream(stage)), stage.crowd(300)
    payload = add_large_tasks(node, count)
    asking = json.dumps({"pool": "large", "owner": "bench", "ttl_ms": LONG_MS}).encode()

    def claim(may_read):
        response, answer = _ask(node.api_port, may_read, "/v1/claims", asking)
        require(response.status == 201, f"a claim got {response.status}, with tasks left")
        granted = json.loads(answer)
        require(granted["payload"] == payload, "a claim does not have its task's payload")
        return granted["task"]

    tasks = set(_at_once(node, [claim] * count))
    require(len(tasks) == count, f"{count} claims got {len(tasks)} tasks")
    return [_peak(node, f"{count} claims with 1 MB payloads")]

"""Workers that each claim a task, make a few fenced writes, and complete it.

wrk can call only one port, so these are generators on plain sockets.
"""

import itertools
import json
import select
import socket
import time
import uuid

from rig.load import CONNECTIONS, wait_for_rest
from rig.node import Node
from rig.process import require
from rig.rounds import compare, interleave, row
from rig.upstream import Upstream

WRITES_PER_TASK = 4
_tasks = itertools.count()


def _post(connection, path, body, headers=""):
    """Yields whenever it waits for the connection, and returns the answer's body."""
    connection.sendall(
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n{headers}"
        f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
    )
    answer = b""
    # Every answer here is one JSON object.
    while not answer.rstrip().endswith(b"}"):
        yield
        piece = connection.recv(65536)
        require(piece, f"{path} closed the connection after {answer[:300]}")
        answer += piece
    require(answer.startswith(b"HTTP/1.1 20"), f"{path} answered {answer[:600]}")
    return answer.partition(b"\r\n\r\n")[2]


def _work(api, proxy, until, done):
    series = str(uuid.uuid4())[:24]
    while not done or time.monotonic() < until:
        task = f"job/{next(_tasks):09}"
        claim = yield from _post(api, "/v1/claims", f'{{"task":"{task}","owner":"bench"}}')
        token = json.loads(claim)["token"]
        for number in range(WRITES_PER_TASK):
            key = f"{series}{task[4:]}{number:03}"
            guard = f"Idempotency-Key: {key}\r\nFencing-Name: {task}\r\nFencing-Token: {token}\r\n"
            yield from _post(proxy, "/payments", f'{{"total":4250,"memo":"{key:m<232}"}}', guard)
        yield from _post(api, "/v1/claims/complete", f'{{"task":"{task}","token":{token}}}')
        done.append(task)


class Swarm:
    def __init__(self, stage, upstream, binary):
        self.upstream = upstream
        self.node = Node(stage, upstream, binary=binary)

    def warm_up(self):
        self.measure(0.5)

    def measure(self, seconds):
        arrivals, began, done = self.upstream.count(), time.monotonic(), []
        own_cpu = time.process_time()
        self._run(began + seconds, done)
        taken, own_cpu = time.monotonic() - began, time.process_time() - own_cpu
        wait_for_rest(self.node)
        arrived = self.upstream.count() - arrivals
        require(arrived == len(done) * WRITES_PER_TASK, f"{len(done)} tasks made {arrived} writes")
        # Near 1, it is these workers that limit the rate.
        return {"count": len(done), "rate": len(done) / taken, "workers' core": own_cpu / taken}

    def _run(self, until, done):
        workers, ended = {}, object()
        with select.epoll() as poller:
            for _ in range(CONNECTIONS):
                ports = self.node.api_port, self.node.port
                pair = [socket.create_connection(("127.0.0.1", port)) for port in ports]
                worker = _work(*pair, until, done)
                next(worker)
                for connection in pair:
                    workers[connection.fileno()] = worker, pair
                    poller.register(connection, select.EPOLLIN)
            while workers:
                ready = poller.poll(60)
                require(ready, "nothing was answered for a minute")
                for descriptor, _ in ready:
                    worker, pair = workers[descriptor]
                    for connection in pair if next(worker, ended) is ended else ():
                        del workers[connection.fileno()]
                        connection.close()


def mix(stage):
    """tasks of a claim, four fenced writes and a completion, beside --baseline"""
    upstream = Upstream(stage)
    binaries = {"picket": stage.options.binary, "the baseline": stage.options.baseline}
    samples = interleave(
        stage, {name: Swarm(stage, upstream, binary) for name, binary in binaries.items() if binary}
    )
    label = "Tasks: claim, four writes, complete"
    if not stage.options.baseline:
        return [row(label, "/s", samples["picket"]["rate"])]
    return [compare(samples, label, "picket", "the baseline", target=1.5)]

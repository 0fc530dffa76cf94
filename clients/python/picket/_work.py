"""The worker's loop."""

import concurrent.futures
import functools
import inspect
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

from ._board import is_settled
from ._errors import LeaseLost, PicketError, Stopped, stopped
from ._fence import Fence
from ._lease import Lease
from ._node import Node, is_transient
from ._run import Job, is_under_run, work_under_run
from ._shutdown import Shutdown
from ._signal import in_thread
from ._task import Task, call_handler
from ._turn import complete, log, release, run_handler, text_of

# A claim that waits is never cut off, as it may just have been granted. So it waits briefly.
POLL_MS = 2000


def work(
    pool: str,
    handler: Callable[[Task], object],
    *,
    concurrency: int = 1,
    ttl: float = 30,
    grace: float = 20,
    until_done: bool = False,
    stop: threading.Event | None = None,
    owner: str | None = None,
    node: Node | None = None,
) -> None:
    """Runs `handler` on the pool's tasks, each in a thread, until SIGTERM, SIGINT or `stop`.

    What it returns is the task's result, as JSON. If it raises, the task is released, and the
    logger "picket" is told. Under `picket run` it runs once, on that claim, and its error goes on.

    `ttl` is the lease, and `grace` how long handlers may go on after a stop, in seconds. With
    `until_done` this returns once all of the pool's tasks are finished or blocked.
    """
    if not callable(handler) or inspect.iscoroutinefunction(handler):
        raise TypeError("the handler must be a plain function. An async one needs picket.aio.work")

    def job(fence: Fence, pool: str | None) -> object:
        return call_handler(handler, Task(fence, pool))

    shutdown = Shutdown(grace, stop)
    worker = Worker(node or Node(), pool, job, shutdown, concurrency, ttl, until_done, owner)
    with shutdown.catching_signals():
        shutdown.supervise(worker.run)


class Worker:
    def __init__(
        self,
        node: Node,
        pool: str,
        job: Job,
        shutdown: Shutdown,
        concurrency: int,
        ttl: float,
        until_done: bool,
        owner: str | None,
    ) -> None:
        if not isinstance(concurrency, int) or concurrency < 1:
            raise ValueError("concurrency must be a whole number, and at least 1")
        self._node, self._pool, self._job = node, pool, job
        self._shutdown, self._draining = shutdown, shutdown.draining
        self._concurrency, self._ttl, self._until_done = concurrency, ttl, until_done
        self._owner = owner or f"{socket.gethostname()}:{os.getpid()}"
        self._is_cut_off = False

    def run(self) -> None:
        if is_under_run():
            # SIGTERM is also how `picket run` says that the lease is lost, so there is no grace.
            return work_under_run(self._node, self._pool, self._job, self._draining)
        proxy = self._node.find_proxy()
        turns: set[concurrent.futures.Future[None]] = set()
        try:
            while not self._shutdown.is_draining():
                timeout = None if len(turns) >= self._concurrency else 0
                ended, turns = concurrent.futures.wait(turns, timeout, "FIRST_COMPLETED")
                for turn in ended:
                    turn.result()
                if lease := self._claim():
                    turns.add(in_thread(functools.partial(self._take_turn, Fence(lease, proxy))))
        finally:
            self._draining.fire(stopped())
            concurrent.futures.wait(turns)

    def _take_turn(self, fence: Fence) -> None:
        lease, handler = fence.lease, functools.partial(self._job, fence, self._pool)
        try:
            complete(lease, run_handler(lease, handler, self._shutdown.halted))
        except BaseException as error:
            release(lease, error)
            if not isinstance(error, Stopped):
                trace = not isinstance(error, PicketError)
                log.error("%r is not done: %s", lease.claim["task"], text_of(error), exc_info=trace)

    def _claim(self) -> Lease | None:
        """None if the pool has had nothing ready for a while."""
        fields = {
            "pool": self._pool,
            "owner": self._owner,
            "ttl_ms": round(self._ttl * 1000),
            "wait_ms": POLL_MS // 8 if self._until_done else POLL_MS,
        }
        asked_at = time.monotonic()
        if not (claim := self._insist("POST", "/v1/claims", fields, str(uuid.uuid4()))):
            query = {"pool": self._pool}
            summary = self._insist("GET", "/v1/tasks/summary", query) if self._until_done else None
            if summary and is_settled(summary):
                self._draining.fire(stopped())
            return None
        lease = Lease(self._node, claim)
        if self._shutdown.is_draining():
            lease.signal.fire(stopped())
        else:
            lease.keep(self._ttl, asked_at)
        return lease

    def _insist(
        self, method: str, path: str, fields: dict[str, Any], key: str | None = None
    ) -> Any:
        """Repeats a call while the node is away. None once the worker stops."""
        while not self._shutdown.is_draining():
            try:
                answer = self._node.call(method, path, fields, key=key, patience=0)
                self._is_cut_off = False
                return answer
            except LeaseLost:
                break  # the claim that an earlier try had got
            except PicketError as error:
                if not is_transient(error):
                    raise
                if not self._is_cut_off:
                    log.warning("trying again: %s", error)
                self._is_cut_off = True
                self._draining.wait(0.5)
        return None

"""One claim's handler, from its start to what the node is told."""

import concurrent.futures
import inspect
import logging
import threading
from collections.abc import Callable

from ._errors import InDoubt, LeaseLost, PicketError, Stopped, lease_ended, stopped
from ._lease import Lease
from ._signal import Signal, in_thread

TIME_TO_WIND_UP = 1
LONGEST_DELAY_MS = 60_000

log = logging.getLogger("picket")


def run_handler(lease: Lease, handler: Callable[[], object], stop: Signal) -> object:
    """The handler's result, if the lease has lasted as long as it did. That is over afterwards.

    This thread watches the clock. Only once `stop` has fired is a handler left behind.
    """
    if lease.is_over() and lease.signal.reason:
        raise lease.signal.reason
    running, changed = in_thread(handler), threading.Event()
    running.add_done_callback(lambda _: changed.set())
    with stop.calling(changed.set):
        while not changed.wait(None if lease.is_over() else min(lease.time_left(), 3600)):
            pass
    if not running.done():
        lease.signal.fire(stopped())
        concurrent.futures.wait([running], TIME_TO_WIND_UP)
    ended = LeaseLost(lease_ended("the handler has ended"))
    if lease.is_over() or not lease.signal.fire(ended):
        raise lease.signal.reason or ended  # whatever the handler has made of it
    if (error := running.exception()) is not None:
        raise error  # `result` would overlook one that is falsy
    result = running.result()
    if inspect.iscoroutine(result):
        result.close()
        raise TypeError("the handler is async, so it needs picket.aio.work")
    return result


def complete(lease: Lease, result: object) -> None:
    if doubts := lease.complete(result)["in_doubt"]:
        log.warning("%r has ended with no result of %s", lease.claim["task"], ", ".join(doubts))


def release(lease: Lease, error: BaseException) -> None:
    """Gives the task back, unless its claim is gone. If that fails, the lease runs out."""
    try:
        if error is not lease.signal.reason:
            lease.release(error=describe(error), delay_ms=delay_of(lease))
        elif isinstance(error, Stopped):
            lease.release(count=False)
    except LeaseLost:
        pass
    except PicketError as failure:
        log.warning("cannot release %r: %s", lease.claim["task"], failure)


def describe(error: BaseException) -> str:
    if isinstance(error, InDoubt):
        return f"in doubt about {', '.join(error.ids)}"
    return f"{type(error).__name__}: {text_of(error)}"[:4096].encode(errors="replace").decode()


def text_of(error: BaseException) -> str:
    try:
        return str(error)
    except BaseException:
        return "(unprintable)"


def delay_of(lease: Lease) -> int | None:
    """With no backoff of its own, a task that always fails would keep others from their turn."""
    query = {"task": lease.claim["task"]}
    (task,) = lease.node.call("GET", "/v1/tasks", query, timeout=2, patience=2)["items"]
    if task["backoff_ms"] is not None:
        return None
    return min(1000 << min(int(lease.claim["claim_count"]) - 1, 16), LONGEST_DELAY_MS)

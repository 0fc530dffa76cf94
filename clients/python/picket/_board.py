"""Adding tasks, and waiting for them."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypedDict

from ._http import to_json
from ._node import Node
from ._signal import Signal

MOST_TASKS = 1000
MOST_BYTES = 1_000_000  # leaves room for the other fields in a body of 1 MiB
LONGEST_POLL = 30.0


class _Named(TypedDict):
    task: str


class NewTask(_Named, total=False):
    """The fields of POST /v1/tasks."""

    pool: str
    payload: object
    priority: int
    max_claims: int
    delay_ms: int
    backoff_ms: int


class Added(TypedDict):
    added: int
    existing: int


class Summary(TypedDict):
    """`blocked` counts those of the open ones that wait for a person."""

    open: int
    claimed: int
    completed: int
    failed: int
    cancelled: int
    blocked: int


def add(tasks: Iterable[NewTask], *, node: Node | None = None) -> Added:
    """Adds the tasks that do not exist yet. After a failure, repeating the call adds the rest."""
    api = node or Node()
    return add_in_batches(tasks, lambda batch: api.call("POST", "/v1/tasks", {"tasks": batch}))


def wait(prefix: str, *, timeout: float | None = None, node: Node | None = None) -> Summary:
    """The counts, once all tasks under `prefix` are finished or blocked, or after `timeout`."""
    return wait_at(node or Node(), prefix, timeout, ())


def is_settled(summary: Summary) -> bool:
    return summary["claimed"] + summary["open"] == summary["blocked"]


def add_in_batches(tasks: Iterable[NewTask], post: Callable[[list[NewTask]], Any]) -> Added:
    total = Added(added=0, existing=0)
    for counts in map(post, batches_of(tasks)):
        total["added"] += counts["added"]
        total["existing"] += counts["existing"]
    return total


def batches_of(tasks: Iterable[NewTask]) -> Iterator[list[NewTask]]:
    batch: list[NewTask] = []
    filled = 0
    for task in tasks:
        size = len(to_json(task)) + 1
        if len(batch) == MOST_TASKS or (batch and filled + size > MOST_BYTES):
            yield batch
            batch, filled = [], 0
        batch.append(task)
        filled += size
    if batch:
        yield batch


def wait_at(node: Node, prefix: str, timeout: float | None, signals: Sequence[Signal]) -> Summary:
    until = math.inf if timeout is None else time.monotonic() + timeout
    # A wrong address fails soon, and a node that has answered once has time to restart.
    span, patience = 0.0, 5
    while True:
        query = {"prefix": prefix, "wait_ms": math.ceil(span * 1000)}
        summary: Summary = node.call(
            "GET", "/v1/tasks/summary", query, timeout=span + 10, patience=patience, signals=signals
        )
        span, patience = min(until - time.monotonic(), LONGEST_POLL), 60
        if is_settled(summary) or span <= 0:
            return summary

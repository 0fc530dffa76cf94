"""What a handler is given."""

import contextlib
import hashlib
import re
import threading
import urllib.parse
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from . import _httpx
from ._board import Added, NewTask, Summary, add_in_batches, wait_at
from ._errors import InDoubt
from ._fence import Fence
from ._http import Response
from ._memory import Memory

if TYPE_CHECKING:
    from httpx import Client
    from requests import Session

T = TypeVar("T")
LONGEST_KEY = 255


def escape(text: str, unfit: str) -> str:
    return re.sub(unfit, lambda found: urllib.parse.quote(found[0], safe=""), text)


class BaseTask:
    """Once `signal` has fired, all that needs the claim raises `LeaseLost`, and sends nothing."""

    def __init__(self, fence: Fence, pool: str | None) -> None:
        claim = fence.lease.claim
        self.name: str = claim["task"]
        self.pool = pool
        self.token: int = claim["token"]
        self.payload: Any = claim["payload"]
        self.claim_count: int = claim["claim_count"]  # so far, this one included
        self.last_error: str | None = claim["error"]  # what the claim before was released with
        # Fires when the lease is lost, the worker stops, or the handler has ended.
        self.signal = fence.lease.signal
        self._fence = fence
        self._lease = fence.lease
        self._memory = Memory(fence.lease)

    @property
    def saved(self) -> Any:
        """The latest value that this claim or an earlier one has given to `checkpoint`, or None."""
        return self._memory.value()

    def headers(self) -> dict[str, str]:
        """The claim and the secret, for another client that calls the node's proxy."""
        self._lease.check()
        is_plain = re.fullmatch("[!-~]+", self.name)
        claim = {"Fencing-Name": self.name, "Fencing-Token": str(self.token)}
        return (claim if is_plain else self._fence.credentials()) | self._lease.node.access()

    def key(self, name: str) -> str:
        """An idempotency key that is the same in every run of this task, and in no other task."""
        key = escape(self.name, '[^!-~]|["%]') + "/" + escape(name, '[^!-~]|["%/]')
        if len(key) <= LONGEST_KEY:
            return key
        end = "%%" + hashlib.sha256(key.encode()).hexdigest()
        return key[: LONGEST_KEY - len(end)] + end

    def _heard(self, ids: Iterable[str]) -> None:
        ids = [ids] if isinstance(ids, str) else list(ids)
        doubts = self._lease.tell(heard=ids)["in_doubt"]
        if left := [each for each in ids if each in doubts]:
            detail = f"{', '.join(left)} can be heard of only once settled. Do not repeat the write"
            raise InDoubt({"code": "conflict", "detail": detail, "in_doubt": left}, True)

    def _spawn(self, tasks: Iterable[NewTask]) -> Added:
        def post(batch: list[NewTask]) -> Any:
            fields = {"tasks": batch, "parent": self.name, "token": self.token}
            return self._lease.post("/v1/tasks", fields)

        def in_pool(task: NewTask) -> NewTask:
            task = task.copy()
            task.setdefault("pool", self.pool or "default")
            return task

        return add_in_batches(map(in_pool, tasks), post)


class Task(BaseTask):
    """It may be used from several threads."""

    def __init__(self, fence: Fence, pool: str | None) -> None:
        super().__init__(fence, pool)
        self._step_locks: dict[str, threading.RLock] = {}
        self._clients = contextlib.ExitStack()

    def fetch(
        self,
        url: str,
        *,
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        json: object = None,
        body: bytes | None = None,
        timeout: float = 600,
    ) -> Response:
        """Sends a request through the node, under the claim, and raises a refusal.

        A URL names an origin or an upstream, and a path one of the node's own routes. The method is
        POST if there is a body, and else GET. The answer is read whole. No redirect is followed.
        """
        return self._fence.fetch(url, method, headers, json, body, timeout)

    def httpx(self, **options: Any) -> "Client":
        """An `httpx.Client` that sends as `fetch` does, for an SDK. It closes with the task.

        Other refusals than `LeaseLost` come as responses; `picket.check` makes errors of them.
        """
        client: Client = _httpx.client("httpx", self._fence, options)
        return self._clients.enter_context(contextlib.closing(client))

    def httpx2(self, **options: Any) -> Any:
        """The same, as an `httpx2.Client`, which some SDKs want instead."""
        client = _httpx.client("httpx2", self._fence, options)
        return self._clients.enter_context(contextlib.closing(client))

    def requests(self) -> "Session":
        """The same, as a `requests.Session`."""
        from ._requests import Session

        return self._clients.enter_context(Session(self._fence))

    def heard(self, ids: Iterable[str]) -> None:
        """Says that these writes will not be made again. Raises `InDoubt` if one may still land."""
        self._heard(ids)

    def spawn(self, tasks: Iterable[NewTask]) -> Added:
        """Adds tasks while the claim is live, by default to its pool. Name them after this task."""
        return self._spawn(tasks)

    def wait(self, prefix: str, *, timeout: float | None = None) -> Summary:
        """As `picket.wait`, but it ends with the lease."""
        return wait_at(self._lease.node, prefix, timeout, [self.signal])

    def checkpoint(self, value: object) -> None:
        """Keeps a JSON value for later claims, in place of the one before."""
        self._memory.keep_value(value)

    def step(self, name: str, make: Callable[[], T]) -> T:
        """The JSON value that `make` gave when this task first got past this name.

        `make` runs again if the worker dies before its value is kept, so it suits a random id or
        the time, and no effect.
        """
        with self._step_locks.setdefault(name, threading.RLock()):
            if not self._memory.has_step(name):
                self._memory.keep_step(name, make())
        value: T = self._memory.step(name)
        return value


def call_handler(handler: Callable[[Task], object], task: Task) -> object:
    try:
        return handler(task)
    finally:
        task._clients.close()

"""The same for asyncio. A handler is cancelled when its task's signal fires.

Leases are kept by threads, so a handler that blocks the event loop loses none.
"""

import asyncio
import contextlib
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from . import _board, _httpx
from ._board import Added, NewTask, Summary
from ._errors import stopped
from ._fence import Fence
from ._http import Response
from ._node import Node
from ._run import adopt, is_under_run
from ._shutdown import Shutdown
from ._signal import Signal, in_thread
from ._task import BaseTask
from ._work import Worker

if TYPE_CHECKING:
    from httpx import AsyncClient

__all__ = ["Task", "add", "current", "wait", "work"]

T = TypeVar("T")
_Outcome = tuple[object, BaseException | None]


async def _aside(call: Callable[[Signal], T]) -> T:
    """Makes a blocking call in a thread. The signal fires if nobody waits for it any more."""
    left = Signal()
    try:
        return await asyncio.wrap_future(in_thread(lambda: call(left)))
    finally:
        # The node must see the client leave, or it would take the answer for heard.
        left.fire(stopped())


class Task(BaseTask):
    """`picket.Task`, with methods to await."""

    def __init__(self, fence: Fence, pool: str | None) -> None:
        super().__init__(fence, pool)
        self._step_locks: dict[str, asyncio.Lock] = {}
        self._saving = asyncio.Lock()  # keeps checkpoints in the order of their calls
        self._clients = contextlib.AsyncExitStack()

    async def fetch(
        self,
        url: str,
        *,
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        json: object = None,
        body: bytes | None = None,
        timeout: float = 600,
    ) -> Response:
        fetch = self._fence.fetch
        return await _aside(lambda left: fetch(url, method, headers, json, body, timeout, [left]))

    def httpx(self, **options: Any) -> "AsyncClient":
        client: AsyncClient = self._client("httpx", options)
        return client

    def httpx2(self, **options: Any) -> Any:
        return self._client("httpx2", options)

    def _client(self, package: str, options: dict[str, Any]) -> Any:
        client = _httpx.client(package, self._fence, options, is_async=True)
        self._clients.push_async_callback(client.aclose)
        return client

    async def heard(self, ids: Iterable[str]) -> None:
        await _aside(lambda _: self._heard(ids))

    async def spawn(self, tasks: Iterable[NewTask]) -> Added:
        return await _aside(lambda _: self._spawn(tasks))

    async def wait(self, prefix: str, *, timeout: float | None = None) -> Summary:
        node = self._lease.node
        return await _aside(lambda left: _board.wait_at(node, prefix, timeout, [self.signal, left]))

    async def checkpoint(self, value: object) -> None:
        async with self._saving:
            await _aside(lambda _: self._memory.keep_value(value))

    async def step(self, name: str, make: Callable[[], Awaitable[T] | T]) -> T:
        async with self._step_locks.setdefault(name, asyncio.Lock()):
            if not self._memory.has_step(name):
                made = make()
                value = await made if inspect.isawaitable(made) else made
                await _aside(lambda _: self._memory.keep_step(name, value))
        kept: T = self._memory.step(name)
        return kept


async def add(tasks: Iterable[NewTask], *, node: Node | None = None) -> Added:
    return await _aside(lambda _: _board.add(tasks, node=node))


async def wait(prefix: str, *, timeout: float | None = None, node: Node | None = None) -> Summary:
    return await _aside(lambda left: _board.wait_at(node or Node(), prefix, timeout, [left]))


async def current(*, node: Node | None = None) -> Task | None:
    return Task(*await _aside(lambda _: adopt(node or Node()))) if is_under_run() else None


async def work(
    pool: str,
    handler: Callable[[Task], Awaitable[object]],
    *,
    concurrency: int = 1,
    ttl: float = 30,
    grace: float = 20,
    until_done: bool = False,
    stop: threading.Event | None = None,
    owner: str | None = None,
    node: Node | None = None,
) -> None:
    """As `picket.work`. Cancelling it cancels the handlers, and gives their tasks back."""
    if not callable(handler):
        raise TypeError("the handler must be an async function")
    loop = asyncio.get_running_loop()

    async def call(task: Task) -> _Outcome:
        try:
            return await handler(task), None
        except asyncio.CancelledError:
            raise
        except BaseException as error:
            return None, error  # if raised, SystemExit and KeyboardInterrupt would end the loop

    async def handle(task: Task) -> _Outcome:
        running = asyncio.ensure_future(call(task))
        try:
            with task.signal.calling(lambda: loop.call_soon_threadsafe(running.cancel)):
                return await running
        finally:
            await task._clients.aclose()

    def job(fence: Fence, pool: str | None) -> object:
        result, error = asyncio.run_coroutine_threadsafe(handle(Task(fence, pool)), loop).result()
        if error is not None:
            raise error
        return result

    shutdown = Shutdown(grace, stop)
    worker = Worker(node or Node(), pool, job, shutdown, concurrency, ttl, until_done, owner)
    with shutdown.catching_signals():
        working = asyncio.wrap_future(in_thread(lambda: shutdown.supervise(worker.run)))
        try:
            await asyncio.shield(working)
        except asyncio.CancelledError:
            shutdown.halt()
            await asyncio.gather(working, return_exceptions=True)
            raise

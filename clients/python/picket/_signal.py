"""Telling other threads to stop."""

import concurrent.futures
import contextlib
import contextvars
import copy
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

from ._errors import LeaseLost

T = TypeVar("T")


class Signal:
    """Fires once, with a `reason`. It reads like a `threading.Event`."""

    def __init__(self) -> None:
        self.reason: LeaseLost | None = None
        self._event = threading.Event()
        self._lock = threading.RLock()
        self._callbacks: list[Callable[[], object]] = []

    def is_set(self) -> bool:
        return self.reason is not None

    def wait(self, timeout: float | None = None) -> bool:
        return self._event.wait(timeout)

    def check(self) -> None:
        """Raises the reason, if it has fired."""
        if self.reason:
            raise copy.copy(self.reason)  # each raise has its own traceback

    def fire(self, reason: LeaseLost) -> bool:
        """The first reason stands. Returns whether this is it."""
        with self._lock:
            if self.reason:
                return False
            self.reason = reason
            self._event.set()
            for callback in self._callbacks:
                with contextlib.suppress(Exception):  # one must not keep the news from the others
                    callback()
            return True

    @contextlib.contextmanager
    def calling(self, callback: Callable[[], object]) -> Iterator[None]:
        """Calls back, on any thread, if it has fired or fires during the block. Be quick there."""
        with self._lock:
            if self.reason:
                callback()
            self._callbacks.append(callback)
        try:
            yield
        finally:
            with self._lock:
                self._callbacks.remove(callback)


def in_thread(call: Callable[[], T]) -> "concurrent.futures.Future[T]":
    """Unlike a pool's, this thread starts at once, and does not keep the program from ending."""
    future: concurrent.futures.Future[T] = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return future

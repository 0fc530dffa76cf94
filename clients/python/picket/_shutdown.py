"""From SIGTERM to a worker's end."""

import concurrent.futures
import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator

from ._errors import stopped
from ._signal import Signal, in_thread
from ._turn import log


class Shutdown:
    def __init__(self, grace: float, stop: threading.Event | None) -> None:
        if not grace >= 0:
            raise ValueError("grace must not be negative")
        self.draining = Signal()  # no more is claimed
        self.halted = Signal()  # the handlers' grace is over
        self._grace = grace
        self._stop = stop or threading.Event()
        self._signals: list[int] = []

    @contextlib.contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Only the main thread can. A handler must take no lock, so it leaves a note."""
        with contextlib.ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGTERM, signal.SIGINT):
                    if signal.getsignal(number) not in (signal.SIG_IGN, None):
                        before = signal.signal(number, lambda got, _: self._signals.append(got))
                        stack.callback(signal.signal, number, before)
            yield

    def is_draining(self) -> bool:
        if self._signals and self.draining.fire(stopped()):
            log.warning("stopping once the handlers have ended, or at a second signal")
        if self._stop.is_set():
            self.draining.fire(stopped())
        return self.draining.is_set()

    def supervise(self, run: Callable[[], None]) -> None:
        """Runs it to its end, and fires the signals when their time comes."""
        running, halt_at = in_thread(run), math.inf
        try:
            while not concurrent.futures.wait([running], 0.1).done:
                if self.is_draining():
                    halt_at = min(halt_at, time.monotonic() + self._grace)
                if len(self._signals) > 1 or time.monotonic() >= halt_at:
                    self.halt()
        finally:
            self.halt()
        running.result()

    def halt(self) -> None:
        self.draining.fire(stopped())
        self.halted.fire(stopped())

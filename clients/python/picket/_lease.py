"""A claim as its worker sees it.

The lease is counted from when a request left, so it ends here no later than it does in the ledger.
Once it is over here it stays so, whatever the node says.
"""

import math
import time
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from ._errors import LeaseLost, PicketError, lease_ended
from ._node import Node
from ._signal import Signal, in_thread

T = TypeVar("T")
RENEW = "/v1/claims/renew"
NO_RENEWAL = "no renewal came in time"


class Lease:
    def __init__(self, node: Node, claim: dict[str, Any]) -> None:
        self.node = node
        self.claim = claim
        self.signal = Signal()
        self._names = {"task": claim["task"], "token": claim["token"]}
        self._ttl = 0.0
        self._ends_at = math.inf  # while someone else renews it
        self._problem = NO_RENEWAL

    def keep(self, ttl: float, asked_at: float) -> None:
        """Renews it until it is over. Returns once it is safe to start work, or is over."""
        self._ttl, self._ends_at = ttl, asked_at + ttl
        # After a wait for the claim, only a renewal tells how much of the lease is left.
        if self._time_to_renewal() <= 0:
            self._renew(ttl / 2)
        in_thread(self._keep_renewing)

    def time_left(self) -> float:
        """Until `picket run` would stop its command."""
        return self._ends_at - min(self._ttl / 4, 12.5) - time.monotonic()

    def is_over(self) -> bool:
        """Reads the clock, since no other thread has run if the process was paused."""
        if self.time_left() <= 0:
            detail = f"the lease cannot be renewed: {self._problem}"
            self.signal.fire(LeaseLost(lease_ended(detail)))
        return self.signal.is_set()

    def check(self) -> None:
        if self.is_over():
            self.signal.check()

    def watch(self, chunks: Iterable[T]) -> Iterator[T]:
        """A body that is still being made or read stops with the lease."""
        for chunk in chunks:
            self.check()
            yield chunk

    def post(self, path: str, fields: dict[str, Any]) -> Any:
        """A call that needs the live claim. It is tried again for as long as that may last."""
        self.check()
        patience = math.inf if self._ttl else 30
        try:
            return self.node.call("POST", path, fields, patience=patience, signals=[self.signal])
        except LeaseLost as loss:
            self.signal.fire(loss)
            raise

    def tell(self, **fields: object) -> Any:
        """Tells the node something with a renewal."""
        return self.post(RENEW, self._names | fields)

    def complete(self, result: object) -> Any:
        """An uncompleted task is done again, so this goes on trying until the lease's end."""
        fields = self._names | {"result": result, "unless_in_doubt": True}
        patience = min(self._ends_at - time.monotonic(), 600)
        return self.node.call("POST", "/v1/claims/complete", fields, timeout=5, patience=patience)

    def release(self, **terms: object) -> None:
        """An unreleased task only waits for its lease to end."""
        self.node.call("POST", "/v1/claims/release", self._names | terms, timeout=2, patience=2)

    def _time_to_renewal(self) -> float:
        return self._ends_at - self._ttl * 2 / 3 - time.monotonic()

    def _keep_renewing(self) -> None:
        while not self.is_over():
            if self._time_to_renewal() <= 0:
                self._renew(max(self.time_left() / 2, 0.001))
            self.signal.wait(max(self._time_to_renewal(), min(self._ttl / 20, 0.25)))

    def _renew(self, timeout: float) -> None:
        asked_at, timeout = time.monotonic(), min(timeout, 10)
        try:
            self.node.call(
                "POST", RENEW, self._names, timeout=timeout, patience=0, signals=[self.signal]
            )
            self._ends_at, self._problem = asked_at + self._ttl, NO_RENEWAL
        except LeaseLost as loss:
            self.signal.fire(loss)
        except PicketError as error:
            self._problem = str(error)

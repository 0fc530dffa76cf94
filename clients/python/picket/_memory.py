"""What a task keeps for its later claims.

The node has one checkpoint for each task. So that holds the handler's own value, or
{"picket_steps": {NAME: VALUE}, "round": N, "value": VALUE} once there are steps. Those of an
earlier round are from before a `forget_steps`, and do not count.
"""

import json
import threading
from typing import Any

from ._http import to_json
from ._lease import Lease

STEPS = "picket_steps"


def has_steps(value: object) -> bool:
    return isinstance(value, dict) and STEPS in value


def through_json(value: object) -> Any:
    """A value as a later claim will see it."""
    return json.loads(to_json(value))


class Memory:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._saving = threading.Lock()  # one save at a time, as each replaces the whole
        checkpoint = lease.claim["checkpoint"]
        kept = checkpoint if has_steps(checkpoint) else {STEPS: {}, "value": checkpoint}
        self._round: int = lease.claim["steps_round"]
        self._steps: dict[str, object] = kept[STEPS] if kept.get("round") == self._round else {}
        self._value: object = kept.get("value")

    def value(self) -> Any:
        return through_json(self._value)

    def keep_value(self, value: object) -> None:
        with self._saving:
            self._save(self._steps, through_json(value))

    def has_step(self, name: str) -> bool:
        self._lease.check()
        if not isinstance(name, str):  # JSON would make text of it, and a rerun would not find it
            raise TypeError("a step's name must be a str")
        return name in self._steps

    def step(self, name: str) -> Any:
        return through_json(self._steps[name])

    def keep_step(self, name: str, value: object) -> None:
        with self._saving:
            self._save({name: through_json(value)} | self._steps, self._value)

    def _save(self, steps: dict[str, object], value: object) -> None:
        """A change counts once the node has it. To the node, null means no change."""
        is_plain = not steps and value is not None and not has_steps(value)
        whole = {STEPS: steps, "round": self._round, "value": value}
        self._lease.tell(checkpoint=value if is_plain else whole)
        self._steps, self._value = steps, value

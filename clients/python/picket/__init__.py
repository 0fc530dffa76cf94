"""Workers for picket's tasks. `picket.aio` has the same for asyncio.

    def handle(task: picket.Task) -> object:
        return task.fetch("https://api.example.com/orders", json=task.payload).json()

    picket.work("orders", handle, concurrency=4)
"""

from ._board import Added, NewTask, Summary, add, wait
from ._errors import (
    Code,
    InDoubt,
    KeyReused,
    LeaseLost,
    MaybeDone,
    OutcomeUnknown,
    PicketError,
    Refusal,
    ResponseGone,
    StepLimit,
    Stopped,
    Unreachable,
    check,
)
from ._http import Response
from ._node import Node
from ._run import current
from ._signal import Signal
from ._task import Task
from ._work import work

__all__ = [
    "Added",
    "Code",
    "InDoubt",
    "KeyReused",
    "LeaseLost",
    "MaybeDone",
    "NewTask",
    "Node",
    "OutcomeUnknown",
    "PicketError",
    "Refusal",
    "Response",
    "ResponseGone",
    "Signal",
    "StepLimit",
    "Stopped",
    "Summary",
    "Task",
    "Unreachable",
    "add",
    "check",
    "current",
    "wait",
    "work",
]

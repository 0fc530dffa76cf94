"""Under `picket run`, which has made the claim, renews it, and completes the task."""

import json
import os
import pathlib
from collections.abc import Callable

from ._errors import PicketError
from ._fence import Fence
from ._http import to_json
from ._lease import Lease
from ._node import Node
from ._signal import Signal
from ._task import Task
from ._turn import release, run_handler

# A handler, with the making of its task.
Job = Callable[[Fence, str | None], object]

# In the result's place. It is not JSON, so `run` completes nothing, even after an exit with 0.
NO_RESULT = b"the handler has not returned"


def is_under_run() -> bool:
    return bool(os.getenv("PICKET_TASK") and os.getenv("PICKET_TOKEN"))


def current(*, node: Node | None = None) -> Task | None:
    """The task of the `picket run` that has started this program, or None under none."""
    return Task(*adopt(node or Node())) if is_under_run() else None


def adopt(node: Node) -> tuple[Fence, str | None]:
    """With the task's pool."""
    if not (file := os.getenv("PICKET_CLAIM_FILE")):
        raise PicketError("picket run has given no PICKET_CLAIM_FILE")
    claim = json.loads(pathlib.Path(file).read_bytes())
    (task,) = node.call("GET", "/v1/tasks", {"task": claim["task"]})["items"]
    # An earlier program under the same claim may have replaced the checkpoint.
    lease = Lease(node, claim | {"checkpoint": task["checkpoint"]})
    forwarder = os.getenv("PICKET_URL")
    return Fence(lease, forwarder or node.find_proxy(), bool(forwarder)), task["pool"]


def work_under_run(node: Node, pool: str, job: Job, stop: Signal) -> None:
    fence, claimed = adopt(node)
    if claimed not in (None, pool):
        raise PicketError(f'picket run has claimed a task of the pool "{claimed}", not "{pool}"')
    file = pathlib.Path(os.environ["PICKET_RESULT_FILE"])
    if file.exists() and file.read_bytes() == NO_RESULT:
        raise PicketError("an earlier handler under this claim has not returned")
    try:
        file.write_bytes(NO_RESULT)
        result = run_handler(fence.lease, lambda: job(fence, claimed), stop)
        file.write_bytes(to_json(result))
    except BaseException as error:
        # Only `run` knows why it has sent a signal, so after a stop the release is left to it.
        if error is not fence.lease.signal.reason:
            release(fence.lease, error)
        raise

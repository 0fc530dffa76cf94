"""What can go wrong, by type. docs/errors.md explains each code."""

import json
from typing import Any, Literal, Protocol, TypeVar

Code = Literal[
    "bad_request",
    "bad_token",
    "bad_key",
    "key_required",
    "fence_required",
    "unauthorized",
    "forbidden",
    "not_found",
    "in_flight",
    "task_held",
    "task_finished",
    "conflict",
    "response_gone",
    "stale_token",
    "lease_ended",
    "no_claim",
    "fence_mismatch",
    "body_too_large",
    "key_reused",
    "key_other_credential",
    "maybe_done",
    "step_limit",
    "token_required",
    "headers_too_large",
    "upstream_unreachable",
    "fence_draining",
    "ledger_unavailable",
    "overloaded",
    "outcome_unknown",
]


class PicketError(Exception):
    pass


class Unreachable(PicketError):
    """No whole answer has come from the node. A write may have been made all the same."""


class Refusal(PicketError):
    """`problem` has the members of its JSON, and `operation` the write that it is about."""

    def __init__(self, problem: dict[str, Any], should_retry: bool = False) -> None:
        super().__init__(problem, should_retry)
        self.problem = problem
        self.should_retry = should_retry
        self.code: Code = problem["code"]
        self.operation: str | None = problem.get("operation")

    def __str__(self) -> str:
        return f"{self.code}: {self.problem['detail']}"


class LeaseLost(Refusal):
    """The claim is over, or may be. Nothing more is sent under it."""


class Stopped(LeaseLost):
    """The worker is shutting down, and gives its task back."""


class MaybeDone(Refusal):
    """The task may have made this write already. Go on with `task.heard`."""

    @property
    def operations(self) -> list[dict[str, Any]]:
        """The earlier writes, each with its `id` and the start of its `request` and `response`."""
        return list(self.problem.get("operations", []))


class InDoubt(Refusal):
    """The claim has no result of the writes in `ids`, so its task cannot be completed."""

    @property
    def ids(self) -> list[str]:
        return list(self.problem["in_doubt"])


class OutcomeUnknown(Refusal):
    """The write may have happened. Never repeat it under a new key."""


class KeyReused(Refusal):
    """The key belongs to another request, or to another credential."""


class ResponseGone(Refusal):
    """The write was made, and its answer is no longer kept."""


class StepLimit(Refusal):
    """The task has made all the writes that this step allows."""


TYPES: dict[str | None, type[Refusal]] = {
    "stale_token": LeaseLost,
    "lease_ended": LeaseLost,
    "no_claim": LeaseLost,
    "maybe_done": MaybeDone,
    "outcome_unknown": OutcomeUnknown,
    "key_reused": KeyReused,
    "key_other_credential": KeyReused,
    "response_gone": ResponseGone,
    "step_limit": StepLimit,
}


class AnyResponse(Protocol):
    """One of httpx, of requests or of this library, whose body has been read."""

    @property
    def headers(self) -> Any:
        ...

    @property
    def text(self) -> str:
        ...


R = TypeVar("R", bound=AnyResponse)


def members_of(text: str) -> dict[str, Any]:
    """A refusal's, wherever its route has put them. S3's XML and an answer to HEAD have none."""
    try:
        body = json.loads(text)
    except ValueError:
        return {}
    match body:
        case {"detail": _}:
            return dict(body)
        case {"error": {"data": dict(members)}}:  # MCP
            return members
        case {"errors": [{"message": str(detail), "extensions": dict(members)}]}:  # GraphQL
            return members | {"detail": detail.partition(": ")[2]}
    return {}


def check(response: R) -> R:
    """Raises if the response is a refusal of picket's. An upstream's own error is returned."""
    headers = response.headers
    if (code := headers.get("Picket-Error")) is None:
        return response
    problem = {"code": code, "detail": response.text, "operation": headers.get("Picket-Operation")}
    problem |= members_of(response.text) | {"code": code}  # a route may give the JSON another
    kind = TYPES.get(code, Refusal)
    if "in_doubt" in problem:
        kind = InDoubt
    raise kind(problem, headers.get("X-Should-Retry") == "true")


def lease_ended(detail: str) -> dict[str, Any]:
    return {"code": "lease_ended", "detail": detail}


def stopped() -> Stopped:
    return Stopped(lease_ended("the worker is stopping"))

"""A worker whose handlers do what a test tells them, and swallow every error. See conftest.py."""

import contextlib
import io
import json
import socket
import sys
from collections.abc import Iterator
from typing import Any

import picket

MODE, PORT, SETTINGS = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3])
POOL, CLIENT = SETTINGS.pop("pool", "jobs"), SETTINGS.pop("client")
TRIES = SETTINGS.pop("tries", 1)


def greeting(task: Any) -> dict[str, object]:
    return {name: getattr(task, name) for name in ("name", "payload", "claim_count", "last_error")}


def describe(error: BaseException) -> dict[str, object]:
    earlier = error.operations if isinstance(error, picket.MaybeDone) else None
    code = getattr(error, "code", None)
    return {"error": type(error).__name__, "code": code, "text": str(error), "earlier": earlier}


class Unprintable(Exception):
    def __str__(self) -> str:
        raise ValueError("no text")


class Falsy(Exception):
    def __len__(self) -> int:
        return 0


def ending(verb: str, words: list[Any]) -> object:
    if verb == "raise_odd":
        raise [Unprintable(), Falsy(), SystemExit(3), KeyboardInterrupt()][int(words[0])]
    if verb == "raise":
        raise RuntimeError(words[0])
    return words[0] if verb == "return" else object()


def fetch(task: picket.Task, url: str, options: dict[str, Any]) -> object:
    method = "POST" if "json" in options else "GET"
    if CLIENT.startswith("httpx"):
        answer = picket.check(getattr(task, CLIENT)(timeout=60).request(method, url, **options))
        return answer.status_code, answer.text
    if CLIENT == "requests":
        reply = picket.check(task.requests().request(method, url, **options))
        return reply.status_code, reply.text
    response = task.fetch(url, **options)
    return response.status, response.text


def upload(task: picket.Task, url: str, outlasts_lease: bool) -> object:
    def chunks() -> Iterator[bytes]:
        yield b"one "
        if outlasts_lease:
            task.signal.fire(picket.LeaseLost({"code": "lease_ended", "detail": "midway"}))
        yield b"two"

    if CLIENT == "requests":
        body = chunks() if outlasts_lease else io.BytesIO(b"".join(chunks()))
        return task.requests().post(url, data=body).status_code
    return getattr(task, CLIENT)(timeout=60).post(url, content=chunks()).status_code


def obey(task: picket.Task, verb: str, words: list[Any]) -> Any:
    match verb:
        case "fetch":
            return fetch(task, words[0], words[1] if words[1:] else {})
        case "upload":
            return upload(task, *words)
        case "saved":
            return task.saved
        case "steps":
            pairs: list[tuple[str, object]] = words[0]
            return [task.step(name, lambda: value) for name, value in pairs]
        case "add":
            return picket.add(words[0])
        case "wait_outside":
            return picket.wait(words[0], timeout=words[1])
        case "signal":
            return task.signal.wait() and type(task.signal.reason).__name__
    return getattr(task, verb)(*words)


def handler(task: picket.Task) -> object:
    with socket.create_connection(("127.0.0.1", PORT)) as test, test.makefile("rw") as lines:
        message = greeting(task)
        while True:
            print(json.dumps(message), file=lines, flush=True)
            verb, *words = json.loads(lines.readline())
            if verb.startswith(("return", "raise")):
                return ending(verb, words)
            try:
                message = {"value": obey(task, verb, words)}
            except Exception as error:
                message = describe(error)


if __name__ == "__main__":
    if MODE == "current" and (current := picket.current()):
        handler(current)
    else:
        for _ in range(TRIES):
            with contextlib.suppress(*[Exception] if MODE == "swallow" else []):
                picket.work(POOL, handler, **SETTINGS)

"""plain.py for asyncio. Its handlers even swallow their cancellation."""

import asyncio
import contextlib
import inspect
import json
from typing import Any

import picket.aio
from plain import CLIENT, MODE, POOL, PORT, SETTINGS, TRIES, describe, ending, greeting


async def fetch(task: picket.aio.Task, url: str, options: dict[str, Any]) -> object:
    if CLIENT.startswith("httpx"):
        method = "POST" if "json" in options else "GET"
        answer = picket.check(
            await getattr(task, CLIENT)(timeout=60).request(method, url, **options)
        )
        return answer.status_code, answer.text
    timeout = options.pop("timeout", None)
    response = await asyncio.wait_for(task.fetch(url, **options), timeout)
    return response.status, response.text


async def obey(task: picket.aio.Task, verb: str, words: list[Any]) -> Any:
    match verb:
        case "fetch":
            return await fetch(task, words[0], words[1] if words[1:] else {})
        case "saved":
            return task.saved
        case "steps":

            async def step(name: str, value: object) -> object:
                return await task.step(name, lambda: asyncio.sleep(0, value))

            return await asyncio.gather(*(step(*pair) for pair in words[0]))
        case "add":
            return await picket.aio.add(words[0])
        case "wait_outside":
            return await picket.aio.wait(words[0], timeout=words[1])
        case "signal":
            await asyncio.Event().wait()
    value = getattr(task, verb)(*words)
    return await value if inspect.isawaitable(value) else value


async def handler(task: picket.aio.Task) -> object:
    reader, writer = await asyncio.open_connection("127.0.0.1", PORT, limit=1 << 24)
    message, was_cancelled = greeting(task), False
    while True:
        writer.write(json.dumps(message).encode() + b"\n")
        try:
            line = await reader.readline()
        except asyncio.CancelledError:
            line, was_cancelled = await reader.readline(), True
        verb, *words = json.loads(line)
        if verb.startswith(("return", "raise")):
            writer.close()
            return ending(verb, words)
        try:
            value = None if was_cancelled and verb == "signal" else await obey(task, verb, words)
            message = {"value": value}
        except asyncio.CancelledError as error:
            message, was_cancelled = describe(task.signal.reason or error), True
        except Exception as error:
            message = describe(error)
        if verb == "signal":
            message = {"value": type(task.signal.reason).__name__}


async def main() -> None:
    if MODE == "current" and (current := await picket.aio.current()):
        await handler(current)
    else:
        for _ in range(TRIES):
            with contextlib.suppress(*[Exception] if MODE == "swallow" else []):
                await picket.aio.work(POOL, handler, **SETTINGS)


# asyncio.run would wait for a handler that is left behind.
asyncio.new_event_loop().run_until_complete(main())

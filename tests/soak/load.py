"""The soak's upstream and clients, all on one event loop."""

import asyncio
import collections
import itertools
import json
import time

from harness import request_bytes

HOST = "127.0.0.1"
BODY = {"sku": 7, "note": "x" * 500}
SPOOLED = b"x" * (200 << 10)


async def read_message(reader):
    """The head and body of a message that is framed by its length."""
    head = await reader.readuntil(b"\r\n\r\n")
    length = head.lower().partition(b"\r\ncontent-length: ")[2].partition(b"\r")[0]
    return head, await reader.readexactly(int(length or 0))


async def answer_as_upstream(reader, writer):
    try:
        while True:
            head, _ = await read_message(reader)
            if head.startswith(b"POST /slow"):
                await asyncio.sleep(0.05)
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n" + b"x" * 1000)
    except (OSError, asyncio.IncompleteReadError):
        pass
    finally:
        writer.close()


async def connect(endpoint):
    return await asyncio.open_connection(*endpoint.authority.split(":"))


class Load:
    """`answers` counts requests, and `wrong` the answers that were not as expected."""

    def __init__(self, node):
        self.node = node
        self.answers = 0
        self.wrong = collections.Counter()
        self.idle = 0
        self._numbers = itertools.count(2)
        self._opening = asyncio.Semaphore(16)

    async def stay_idle(self, has_spoken):
        """Keeps one idle connection, and opens another when picket closes it."""
        while True:
            async with self._opening:
                reader, writer = await connect(self.node)
                if has_spoken:
                    writer.write(request_bytes("GET", "/"))
                    await read_message(reader)
            self.idle += 1
            try:
                await reader.read()
            finally:
                self.idle -= 1
                writer.close()

    async def work(self, name, until, rounds_a_second):
        while (began := time.monotonic()) < until:
            await self.play_round(name)
            await asyncio.sleep(began + 1 / rounds_a_second - time.monotonic())

    async def hurry(self, name, rounds):
        for _ in range(rounds):
            await self.play_round(name)

    async def play_round(self, name):
        number = next(self._numbers)
        await self.write(f"order/{number}")
        await self.fence(f"file/{name}", number)
        await self.claim(f"task/{name}")

    async def write(self, key):
        twins = [self.proxy(200, "POST", "/slow", BODY, key=key) for _ in range(3)]
        await asyncio.gather(*twins)
        await self.proxy(422, "POST", "/slow", "another body", key=key)
        await self.proxy(200, "POST", "/large", SPOOLED, key=f"{key}/large")
        await self.proxy(400, "POST", "/", key="")
        await self.proxy(200, "GET", "/")

    async def fence(self, fence, token):
        await self.proxy(200, "PUT", "/file", BODY, fence=fence, token=token)
        await self.proxy(412, "PUT", "/file", BODY, fence=fence, token=token - 1)

    async def claim(self, task):
        """A holder, a waiter that gives up, a waiter that hangs up, and one that is served."""
        asking = {"task": task, "owner": "soak", "ttl_ms": 600_000}
        first = json.loads(await self.api(201, "/v1/claims", asking))
        patient = asking | {"wait_ms": 600_000}
        successor = asyncio.ensure_future(self.api(201, "/v1/claims", patient))
        # The blocked task is never released, so this waiter can only leave by hanging up.
        _, leaver = await connect(self.node.api)
        leaver.write(request_bytes("POST", "/v1/claims", patient | {"task": "blocked"}, host=HOST))
        await self.api(409, "/v1/claims", asking | {"wait_ms": 20})
        leaver.close()
        await self.proxy(200, "POST", "/", BODY, fence=task, token=first["token"])
        await self.api(200, "/v1/claims/release", {"task": task, "token": first["token"]})
        token = json.loads(await successor)["token"]
        await self.api(200, "/v1/claims/release", {"task": task, "token": token})

    async def proxy(self, status, *parts, **options):
        return await self._ask(self.node, status, *parts, **options)

    async def api(self, status, path, body):
        return await self._ask(self.node.api, status, "POST", path, body, host=HOST)

    async def _ask(self, endpoint, status, method, target, *parts, **options):
        reader, writer = await connect(endpoint)
        writer.write(request_bytes(method, target, *parts, **options))
        head, body = await asyncio.wait_for(read_message(reader), 60)
        writer.close()
        self.answers += 1
        if int(head[9:12]) != status:
            self.wrong[f"{method} {target} gave {int(head[9:12])}, not {status}"] += 1
        return body

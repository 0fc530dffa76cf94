"""httpx's own transports, aimed at the node."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

import httpx

from ._fence import Fence
from ._http import trusting


class AtProxy(httpx.URL):
    """httpx would tunnel to an https:// host, and the node takes the whole URL as a target."""

    target: bytes

    @property
    def raw_path(self) -> bytes:
        return self.target


def aimed(fence: Fence, request: httpx.Request) -> httpx.Request:
    """A copy, so that no error of an SDK's shows the secret."""
    target, headers = fence.aim(str(request.url))
    copy = httpx.Request(
        request.method,
        fence.proxy,
        headers=request.headers,
        stream=request.stream,
        extensions=request.extensions,
    )
    copy.headers.update(headers)
    url = AtProxy(fence.proxy)
    url.target = target.encode()
    copy.url = url
    return copy


class Watched(httpx.SyncByteStream, httpx.AsyncByteStream):
    """An answer's body, which ends with the lease."""

    def __init__(self, fence: Fence, stream: Any) -> None:
        self._lease, self._stream = fence.lease, stream

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            self._lease.check()
            yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self._lease.check()
            yield chunk

    def close(self) -> None:
        self._stream.close()

    async def aclose(self) -> None:
        await self._stream.aclose()


class Transport(httpx.HTTPTransport):
    def __init__(self, fence: Fence) -> None:
        super().__init__(verify=trusting(fence.lease.node.ca_file))
        self._fence = fence

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        response = super().handle_request(aimed(self._fence, request))
        try:
            self._fence.observe(response.headers)
        except BaseException:
            response.close()
            raise
        response.stream = Watched(self._fence, response.stream)
        return response


class AsyncTransport(httpx.AsyncHTTPTransport):
    def __init__(self, fence: Fence) -> None:
        super().__init__(verify=trusting(fence.lease.node.ca_file))
        self._fence = fence

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        response = await super().handle_async_request(aimed(self._fence, request))
        try:
            self._fence.observe(response.headers)
        except BaseException:
            await response.aclose()
            raise
        response.stream = Watched(self._fence, response.stream)
        return response


def with_defaults(fence: Fence, options: dict[str, Any]) -> dict[str, Any]:
    if ways_round := {"proxy", "proxies", "mounts", "transport", "app"} & options.keys():
        raise TypeError(f"{', '.join(sorted(ways_round))} would lead round the fence")
    return {"base_url": fence.proxy} | options


def client(fence: Fence, options: dict[str, Any]) -> httpx.Client:
    return httpx.Client(transport=Transport(fence), **with_defaults(fence, options))


def async_client(fence: Fence, options: dict[str, Any]) -> httpx.AsyncClient:
    return httpx.AsyncClient(transport=AsyncTransport(fence), **with_defaults(fence, options))

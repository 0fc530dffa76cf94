"""httpx's own transports, aimed at the node.

httpx2 is a fork with the same interface, and an SDK takes the clients of only one of the two. So
the package is an argument here.
"""

import functools
import importlib
from collections.abc import AsyncIterator, Iterator
from typing import Any

from ._fence import Fence
from ._http import trusting
from ._lease import Lease


class AtProxy:
    """httpx would tunnel to an https:// host, and the node takes the whole URL as a target."""

    target: bytes

    @property
    def raw_path(self) -> bytes:
        return self.target


class Watched:
    """A body, of a request or an answer, which ends with the lease."""

    def __init__(self, lease: Lease, stream: Any) -> None:
        self._lease, self._stream = lease, stream

    def __iter__(self) -> Iterator[bytes]:
        return self._lease.watch(self._stream)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self._lease.check()
            yield chunk

    def close(self) -> None:
        self._stream.close()

    async def aclose(self) -> None:
        await self._stream.aclose()


@functools.cache
def derived(*bases: type) -> Any:
    return type(bases[0].__name__, bases, {})


class Transport:
    """It is sync or async as `inner` is, which does all else that a client asks."""

    def __init__(self, httpx: Any, inner: Any, fence: Fence) -> None:
        self._httpx, self._inner, self._fence = httpx, inner, fence

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner"), name)

    def handle_request(self, request: Any) -> Any:
        response = self._inner.handle_request(self._aimed(request))
        try:
            return self._observed(response)
        except BaseException:
            response.close()
            raise

    async def handle_async_request(self, request: Any) -> Any:
        response = await self._inner.handle_async_request(self._aimed(request))
        try:
            return self._observed(response)
        except BaseException:
            await response.aclose()
            raise

    def _aimed(self, request: Any) -> Any:
        """A copy, so that no error of an SDK's shows the secret."""
        target, headers = self._fence.aim(str(request.url))
        copy = self._httpx.Request(
            request.method,
            self._fence.proxy,
            headers=request.headers,
            stream=self._watched(request.stream),
            extensions=request.extensions,
        )
        copy.headers.update(headers)
        copy.url = derived(AtProxy, self._httpx.URL)(self._fence.proxy)
        copy.url.target = target.encode()
        return copy

    def _observed(self, response: Any) -> Any:
        self._fence.observe(response.headers)
        response.stream = self._watched(response.stream)
        return response

    def _watched(self, stream: Any) -> Any:
        kind = derived(Watched, self._httpx.SyncByteStream, self._httpx.AsyncByteStream)
        return kind(self._fence.lease, stream)


def client(package: str, fence: Fence, options: dict[str, Any], *, is_async: bool = False) -> Any:
    if ways_round := {"proxy", "proxies", "mounts", "transport", "app"} & options.keys():
        raise TypeError(f"{', '.join(sorted(ways_round))} would lead round the fence")
    httpx = importlib.import_module(package)
    inner = httpx.AsyncHTTPTransport if is_async else httpx.HTTPTransport
    transport = Transport(httpx, inner(verify=trusting(fence.lease.node.ca_file)), fence)
    make = httpx.AsyncClient if is_async else httpx.Client
    return make(transport=transport, **{"base_url": fence.proxy} | options)

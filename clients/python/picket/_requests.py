"""The adapter of requests, aimed at the node."""

from collections.abc import Iterator
from typing import Any

import requests
import requests.adapters

from ._fence import Fence


def blocks_of(file: Any) -> Iterator[bytes]:
    while block := file.read(65536):
        yield block.encode() if isinstance(block, str) else block


class Adapter(requests.adapters.HTTPAdapter):
    def __init__(self, fence: Fence) -> None:
        self._fence = fence
        super().__init__()

    def request_url(self, request: Any, proxies: object) -> Any:
        """requests would tunnel to an https:// host, and the node takes the whole URL."""
        return request.target

    def send(
        self,
        request: requests.PreparedRequest,
        stream: bool = False,
        timeout: Any = None,
        verify: object = True,
        cert: object = None,
        proxies: object = None,
    ) -> requests.Response:
        """The last three are meant for the origin, to which only the node connects."""
        copy: Any = request.copy()  # so that no error of an SDK's shows the secret
        copy.target, headers = self._fence.aim(request.url or "")
        copy.headers.update(headers)
        copy.url = self._fence.proxy
        if hasattr(copy.body, "read"):
            copy.body = self._fence.lease.watch(blocks_of(copy.body))
        elif isinstance(copy.body, Iterator):
            copy.body = self._fence.lease.watch(copy.body)
        try:
            response = super().send(copy, stream, timeout, self._fence.lease.node.ca_file or True)
        except requests.RequestException as error:
            error.request = request
            raise
        response.request, response.url = request, request.url or ""
        try:
            self._fence.observe(response.headers)
        except BaseException:
            response.close()
            raise
        return response


class Session(requests.Session):
    def __init__(self, fence: Fence) -> None:
        super().__init__()
        self._adapter = Adapter(fence)
        self.mount("http://", self._adapter)  # so that it is closed

    def get_adapter(self, url: str) -> Adapter:
        """SDKs mount adapters of their own, for retries, and those would lead round the fence."""
        return self._adapter

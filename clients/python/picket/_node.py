"""Where the node is, and calls of its API."""

import math
import os
import re
import time
import urllib.parse
from collections.abc import Mapping, Sequence
from typing import Any

from ._errors import PicketError, Refusal, Unreachable, check
from ._http import send, to_json, trusting
from ._signal import Signal

RETRY_PAUSE = 0.2
THIS_MACHINE = ("127.0.0.1", "::1", "0.0.0.0", "::")


def is_transient(error: Exception) -> bool:
    return isinstance(error, Unreachable) or (isinstance(error, Refusal) and error.should_retry)


def server_url(name: str, text: str) -> str:
    if not re.fullmatch(r"https?://([^\s/?#@:]+|\[[\w:.]+\])(:\d{1,5})?/?", text):
        raise ValueError(f"{name} must be http://HOST:PORT or https://HOST:PORT")
    return text.rstrip("/")


def port_of(url: urllib.parse.SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


class Node:
    """The defaults are PICKET_API, PICKET_PROXY, PICKET_SECRET and PICKET_CA_FILE.

    Without those, the API is at http://127.0.0.1:8081, and the proxy where the node has bound it.
    """

    def __init__(
        self,
        api: str | None = None,
        *,
        proxy: str | None = None,
        secret: str | None = None,
        ca_file: str | None = None,
    ) -> None:
        self.api = server_url("api", api or os.getenv("PICKET_API") or "http://127.0.0.1:8081")
        proxy = proxy or os.getenv("PICKET_PROXY")
        self._proxy = proxy and server_url("proxy", proxy)
        self._secret = (secret or os.getenv("PICKET_SECRET") or "").strip()
        if re.search("[^ -~]", self._secret):
            raise ValueError("secret must be printable ASCII")
        self.ca_file = ca_file or os.getenv("PICKET_CA_FILE") or None
        if self.ca_file:
            try:
                trusting(self.ca_file)
            except OSError as error:
                raise ValueError(f"cannot read a CA from {self.ca_file}: {error}") from error

    def access(self) -> dict[str, str]:
        """What the proxy asks of any caller."""
        return {"Picket-Access": self._secret} if self._secret else {}

    def find_proxy(self) -> str:
        bound = self.call("GET", "/v1/origins", {}, patience=1)
        if self._proxy:
            return self._proxy
        reached, api, proxy = map(urllib.parse.urlsplit, (self.api, bound["api"], bound["proxy"]))
        # Behind a tunnel or a mapped port, an address that the node has bound is another server's.
        if port_of(api) != port_of(reached):
            raise PicketError(
                f"the API listens on {api.netloc} but is reached at {reached.netloc}, so the "
                "address of the proxy cannot be told. Set PICKET_PROXY"
            )
        if proxy.hostname not in (*THIS_MACHINE, api.hostname):
            return f"{proxy.scheme}://{proxy.netloc}"
        host = re.sub(r":\d+$", "", reached.netloc)
        return f"{proxy.scheme}://{host}:{port_of(proxy)}"

    def call(
        self,
        method: str,
        path: str,
        fields: Mapping[str, Any],
        *,
        key: str | None = None,
        timeout: float = 10,
        patience: float = 5,
        signals: Sequence[Signal] = (),
    ) -> Any:
        """For calls that are safe to repeat. It tries for `patience` while the node cannot say."""
        headers = {"Authorization": f"Bearer {self._secret}"} if self._secret else {}
        if key:
            headers["Idempotency-Key"] = key
        body = None
        if method == "POST":
            body, headers["Content-Type"] = to_json(fields), "application/json"
        elif fields:
            path += "?" + urllib.parse.urlencode(fields, quote_via=urllib.parse.quote)
        until = math.inf
        while True:
            try:
                response = send(
                    *(self.api, method, path, headers, body),
                    ca_file=self.ca_file,
                    timeout=timeout,
                    signals=signals,
                )
                if check(response).status == 204:
                    return None
                if response.ok and "json" in response.headers.get_content_type():
                    return response.json()
                raise Unreachable(f"{self.api} has answered {response.status}, and not as picket")
            except PicketError as error:
                until = min(until, time.monotonic() + patience)
                if not is_transient(error) or time.monotonic() >= until:
                    raise
            time.sleep(RETRY_PAUSE)

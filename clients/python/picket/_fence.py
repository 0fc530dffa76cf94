"""The way of a request to the node's proxy under a claim, whichever client sends it.

Only the node knows which hosts are origins. It refuses the others, so nothing goes out unfenced.
"""

import base64
import dataclasses
import urllib.parse
from collections.abc import Mapping, Sequence
from typing import Any

from ._errors import TYPES, LeaseLost, check
from ._http import Response, send, to_json
from ._lease import Lease
from ._node import port_of
from ._signal import Signal


@dataclasses.dataclass(frozen=True)
class Fence:
    lease: Lease
    proxy: str
    # That of `picket run`, which adds the claim itself, and also leads to other hosts.
    is_forwarder: bool = False

    def credentials(self) -> dict[str, str]:
        """The claim as proxy credentials, which can hold any name and are part of no signature."""
        pair = "{task}:{token}".format_map(self.lease.claim).encode()
        return {"Proxy-Authorization": f"Basic {base64.b64encode(pair).decode()}"}

    def aim(self, url: str) -> tuple[str, dict[str, str]]:
        """The target to send to the proxy, and the headers to set. Call it just before sending."""
        self.lease.check()
        proxy = urllib.parse.urlsplit(self.proxy)
        is_path = url.startswith("/")
        named = urllib.parse.urlsplit(self.proxy + url if is_path else url)
        if named.scheme not in ("http", "https") or not named.hostname:
            raise ValueError("a URL must start with http://, https:// or /")
        host = named.netloc.rpartition("@")[2]
        target = (named.path or "/") + (f"?{named.query}" if named.query else "")
        headers = {"Host": host}
        if not self.is_forwarder:
            headers |= self.credentials() | self.lease.node.access()
        if server_of(named) != server_of(proxy):
            target = f"{named.scheme}://{host}{target}"
            if not self.is_forwarder:
                # So that a node with no origins refuses an unknown host too, as for `picket run`.
                headers["Via"] = "1.1 picket-run"
        return target, headers

    def observe(self, headers: Any) -> None:
        """Looks at an answer's headers, and raises if the claim is over."""
        code = "stale_token" if "Picket-Stale-Token" in headers else headers.get("Picket-Error")
        if TYPES.get(code) is LeaseLost:
            loss = LeaseLost({"code": code, "detail": "the claim is no longer live"})
            self.lease.signal.fire(loss)
        self.lease.check()

    def fetch(
        self,
        url: str,
        method: str | None,
        headers: Mapping[str, str] | None,
        json: object,
        body: bytes | None,
        timeout: float,
        signals: Sequence[Signal] = (),
    ) -> Response:
        all_headers = {"User-Agent": "picket-worker", "Accept": "*/*"}
        if json is not None:
            if body is not None:
                raise ValueError("give json or body, and not both")
            body, all_headers["Content-Type"] = to_json(json), "application/json"
        target, own = self.aim(urllib.parse.quote(url, safe="%/:?#[]@!$&'()*+,;="))
        for each in (headers or {}, own):
            all_headers |= {name.title(): value for name, value in each.items()}
        method = (method or ("GET" if body is None else "POST")).upper()
        response = send(
            *(self.proxy, method, target, all_headers, body),
            ca_file=self.lease.node.ca_file,
            timeout=timeout,
            signals=[self.lease.signal, *signals],
        )
        self.observe(response.headers)
        return check(response)


def server_of(url: urllib.parse.SplitResult) -> tuple[str, str | None, int]:
    return url.scheme, url.hostname, port_of(url)

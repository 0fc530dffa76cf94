"""One HTTP exchange, on a connection of its own, which a signal can cut."""

import contextlib
import dataclasses
import email.message
import functools
import http.client
import json
import socket
import ssl
import urllib.parse
from collections.abc import Mapping, Sequence
from typing import Any

from ._errors import Unreachable
from ._signal import Signal


@dataclasses.dataclass(frozen=True)
class Response:
    status: int
    headers: email.message.Message
    content: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        return self.content.decode(self.headers.get_content_charset("utf-8"), "replace")

    def json(self) -> Any:
        return json.loads(self.content)


@functools.lru_cache(maxsize=8)
def trusting(ca_file: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if ca_file:
        context.load_verify_locations(ca_file)
    return context


def to_json(value: object) -> bytes:
    return json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode()


def send(
    server: str,
    method: str,
    target: str,
    headers: Mapping[str, str],
    body: bytes | None,
    *,
    ca_file: str | None,
    timeout: float,
    signals: Sequence[Signal],
) -> Response:
    """`timeout` bounds each silence. Proxy variables are ignored."""

    def check_signals() -> None:
        for signal in signals:
            signal.check()

    check_signals()
    url = urllib.parse.urlsplit(server)
    connection = (
        http.client.HTTPSConnection(url.netloc, timeout=timeout, context=trusting(ca_file))
        if url.scheme == "https"
        else http.client.HTTPConnection(url.netloc, timeout=timeout)
    )
    try:
        with contextlib.closing(connection), contextlib.ExitStack() as stack:
            connection.connect()
            # An SSLSocket's own shutdown would let another thread go on writing, in clear.
            cut = functools.partial(socket.socket.shutdown, connection.sock, socket.SHUT_RDWR)
            for signal in signals:
                stack.enter_context(signal.calling(cut))
            connection.request(method, target, body, headers)
            with connection.getresponse() as answer:
                response = Response(answer.status, answer.headers, answer.read())
    except (OSError, http.client.HTTPException) as error:
        check_signals()
        raise Unreachable(f"cannot reach picket at {server}: {error}") from error
    check_signals()  # a body that ends with its connection looks whole after a cut
    return response

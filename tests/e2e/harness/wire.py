"""HTTP/1.1 on a socket.

Messages are written by hand, so that a test can send any bytes. They are read with h11, so that
everything picket sends passes a strict parser that shares no code with it.
"""

import contextlib
import dataclasses
import json
import select
import socket
import struct

import h11

from .waiting import PATIENCE


class Cut(ConnectionError):
    """The connection ended before the message did."""


@dataclasses.dataclass
class Message:
    """A request or a response. `message["name"]` is a header's value, or None."""

    version: str
    headers: list
    method: str = None
    target: str = None
    status: int = None
    body: bytes = b""
    trailers: list = dataclasses.field(default_factory=list)
    interim: list = dataclasses.field(default_factory=list)

    def values(self, name):
        return [value for each, value in self.headers if each.lower() == name.lower()]

    def __getitem__(self, name):
        return ", ".join(self.values(name)) if self.values(name) else None

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        """picket's code if the answer is a refusal, else None."""
        return self["Picket-Error"]

    @property
    def is_replay(self):
        return self["Idempotent-Replayed"] == "true"


def as_bytes(data):
    return data.encode() if isinstance(data, str) else bytes(data)


def chunked(*pieces):
    """The pieces in chunked framing. An empty piece ends the body."""
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in map(as_bytes, pieces))


def _message_bytes(first_line, body, headers, defaults):
    """`body`: bytes, text, None, or a dict or list for JSON.

    `headers`: a dict or pairs, which replace `defaults`. A value of None leaves the header out.
    """
    headers = list(headers.items() if isinstance(headers, dict) else headers or ())
    given = {name.lower() for name, _ in headers}
    if isinstance(body, (dict, list)):
        body = json.dumps(body)
        defaults["Content-Type"] = "application/json"
    if body is not None and "transfer-encoding" not in given:
        defaults["Content-Length"] = len(as_bytes(body))
    fields = [field for field in defaults.items() if field[0].lower() not in given] + headers
    lines = [first_line] + [f"{name}: {value}" for name, value in fields if value is not None]
    return "\r\n".join(lines + ["", ""]).encode(errors="surrogateescape") + as_bytes(body or b"")


def request_bytes(
    method,
    target,
    body=None,
    headers=None,
    *,
    key=None,
    token=None,
    fence=None,
    host="picket.test",
    version="1.1",
):
    defaults = {"Host": host, "Idempotency-Key": key, "Fencing-Name": fence, "Fencing-Token": token}
    return _message_bytes(f"{method} {target} HTTP/{version}", body, headers, defaults)


def response_bytes(status=200, body=b"", headers=None, *, version="1.1"):
    body = None if status < 200 or status in (204, 304) else body
    return _message_bytes(f"HTTP/{version} {status} Status", body, headers, {})


def _fields(headers):
    return [(n.decode(), v.decode(errors="surrogateescape")) for n, v in headers.raw_items()]


class Wire:
    """One connection. Each message gets a new parser, which need not know what was sent."""

    def __init__(self, sock):
        self.socket = sock
        sock.settimeout(PATIENCE)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._parser = None
        self._unread = b""

    def send(self, data):
        self.socket.sendall(as_bytes(data))

    def read_head(self, response_to=None):
        """The head of the next request, or of the next response to the method `response_to`."""
        role = h11.CLIENT if response_to else h11.SERVER
        self._parser = h11.Connection(role, max_incomplete_event_size=1 << 20)
        if response_to:
            self._parser.send(h11.Request(method=response_to, target="/", headers=[("Host", "x")]))
        if self._unread:
            self._parser.receive_data(self._unread)
        head = self._next_event()
        message = Message(head.http_version.decode(), _fields(head.headers))
        if response_to:
            message.status = head.status_code
        else:
            message.method, message.target = head.method.decode(), head.target.decode()
        self._unread = self._parser.trailing_data[0]
        self._message = message
        return message

    def pieces(self):
        """Yields what is left of the body as it arrives, and keeps none of it."""
        while not isinstance(event := self._next_event(), h11.EndOfMessage):
            yield bytes(event.data)
        self._message.trailers = _fields(event.headers)
        self._unread = self._parser.trailing_data[0]

    def read_body(self):
        self._message.body = b"".join(self.pieces())
        return self._message

    def is_silent(self, seconds=0.2):
        """Watches for a moment: true if neither a byte nor the connection's end arrives."""
        return not self._unread and not select.select([self.socket], [], [], seconds)[0]

    def is_closed(self):
        """Waits for what comes next: true if it is the connection's end."""
        self._unread = self._unread or self._receive()
        return not self._unread

    def close(self, reset=False):
        with contextlib.suppress(OSError):
            if reset:
                self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            # Wakes a thread that is reading. The plain socket's method leaves TLS state alone.
            socket.socket.shutdown(self.socket, socket.SHUT_RD if reset else socket.SHUT_RDWR)
        self.socket.close()

    def _receive(self):
        try:
            return self.socket.recv(1 << 18)
        except ConnectionResetError:
            return b""

    def _next_event(self):
        try:
            while (event := self._parser.next_event()) is h11.NEED_DATA:
                self._parser.receive_data(self.socket.recv(1 << 18))
        except ConnectionResetError as error:
            raise Cut(str(error)) from None
        except h11.RemoteProtocolError as error:
            if self._parser.trailing_data[1]:
                raise Cut(str(error)) from None
            raise
        if isinstance(event, h11.ConnectionClosed):
            raise Cut("the connection was closed")
        return event

"""The client's side of a listener."""

import socket
import urllib.parse
import weakref

from .waiting import PATIENCE
from .wire import Wire, request_bytes


class Client(Wire):
    """One connection to picket. `send` takes exact bytes."""

    def __init__(self, sock, host):
        super().__init__(sock)
        self._host = host
        self._method = "GET"
        weakref.finalize(self, sock.close)

    def begin(self, method, *parts, **options):
        """Sends a request (see request_bytes) and leaves it pending."""
        self._method = method
        self.send(request_bytes(method, *parts, **{"host": self._host, **options}))
        return self

    def head(self, method=None):
        """The next head, which may be an interim answer's. `pieces` or `read_body` go on."""
        return self.read_head(response_to=method or self._method)

    def response(self, method=None):
        """The next final answer, whole. Raises Cut if the connection ends first."""
        interim = []
        while (head := self.head(method)).status < 200:
            interim.append(head)
        head.interim = interim
        return self.read_body()

    def request(self, *parts, **options):
        return self.begin(*parts, **options).response()


class Endpoint:
    """A listener. Each request has a connection of its own; `connect` gives one to keep.

    For an https URL, `tls` must be set to the client's ssl.SSLContext.
    """

    def __init__(self, url=None, tls=None):
        self.url = url
        self.tls = tls

    @property
    def authority(self):
        return urllib.parse.urlsplit(self.url).netloc

    def connect(self):
        url = urllib.parse.urlsplit(self.url)
        sock = socket.create_connection((url.hostname, url.port), PATIENCE)
        if url.scheme == "https":
            sock = self.tls.wrap_socket(sock, server_hostname=url.hostname)
        return Client(sock, url.netloc)

    def begin(self, *parts, **options):
        return self.connect().begin(*parts, **options)

    def request(self, *parts, **options):
        return self.connect().request(*parts, **options)

    def get(self, target, headers=None, *, query=None, **options):
        target += "?" + urllib.parse.urlencode(query) if query else ""
        return self.request("GET", target, None, headers, **options)

    def post(self, target, body=b"", headers=None, **options):
        return self.request("POST", target, body, headers, **options)

    def put(self, target, body=b"", headers=None, **options):
        return self.request("PUT", target, body, headers, **options)

"""An upstream that records what it gets, and that a test can hold, release and cut."""

import collections
import contextlib
import itertools
import socket
import threading

from .waiting import PATIENCE, eventually
from .wire import Wire, response_bytes


class Call:
    """One request at the upstream. It lasts until `release`, `finish` or `cut`."""

    def __init__(self, reads_body=True):
        self.reads_body = reads_body
        self.request = None
        self.wire = None
        self.arrived = threading.Event()
        self.ended = threading.Event()

    def wait(self):
        """Waits for the request, and returns it."""
        assert self.arrived.wait(PATIENCE), "the request never reached the upstream"
        return self.request

    def send(self, data):
        """Sends exact bytes, and goes on holding."""
        self.wait()
        self.wire.send(data)

    def finish(self, data=b""):
        """Sends the last bytes of an answer, and leaves the connection open."""
        self.wait()
        with contextlib.suppress(OSError):  # picket may have stopped listening
            self.wire.send(data)
        self.ended.set()

    def release(self, status=200, body=None, headers=None, **options):
        """Answers. The default body numbers the request, so that no two answers are alike."""
        request = self.wait()
        body = {"n": request.number} if body is None else body
        data = response_bytes(status, body, headers, **options)
        self.finish(data[: data.index(b"\r\n\r\n") + 4] if request.method == "HEAD" else data)

    def cut(self, data=b"", reset=False):
        """Sends `data`, and closes the connection."""
        self.send(data)
        self.wire.close(reset)
        self.ended.set()


class Upstream:
    """Each request takes the next step queued by `hold`, `answer` or `then`, else `handler`.

    A handler takes a Call, on its connection's thread. Each of `requests` also has its `number`
    and that of its `connection`, both from 1. `tls` is a server's ssl.SSLContext.
    """

    def __init__(self, host="127.0.0.1", tls=None, port=0):
        self.handler = Call.release
        self.requests = []
        self.wires = []
        self._tls = tls
        self._steps = collections.deque()
        self._calls = []
        self._faults = []
        self._lock = threading.Lock()
        self._connections = itertools.count(1)
        self._family = socket.AF_INET6 if ":" in host else socket.AF_INET
        # Keeps the port while nothing listens, so that no other program is given it.
        self._reservation = self._bind((host, port))
        self.port = self._reservation.getsockname()[1]
        self.authority = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.authority}"
        self.listen()

    def hold(self, reads_body=True):
        """The Call for the next request, which waits for the test to end it."""
        return self.then(lambda call: None, reads_body)

    def answer(self, *parts, **options):
        """Answers the next request so. See Call.release."""
        return self.then(lambda call: call.release(*parts, **options))

    def then(self, handler, reads_body=True):
        """Gives the next request to `handler`."""
        call = Call(reads_body)
        self._steps.append((call, handler))
        return call

    def wait_for(self, count):
        eventually(lambda: len(self.requests) >= count, f"{count} requests at the upstream")
        return self.requests[count - 1]

    def listen(self):
        self._listener = self._bind(self._reservation.getsockname())
        self._listener.listen(512)
        threading.Thread(target=self._accept, args=[self._listener], daemon=True).start()

    def refuse(self):
        """Closes every connection, and refuses new ones until `listen`."""
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.close_connections()

    def close_connections(self, reset=False):
        for wire in list(self.wires):
            wire.close(reset)

    def release_all(self):
        """Lets go of all that is held, so that picket can stop."""
        self.handler = Call.release
        self._steps.clear()
        for call in list(self._calls):
            if not call.ended.is_set():
                call.wire.close()
                call.ended.set()

    def close(self):
        """Fails the test if picket sent what h11 cannot parse, or if a handler raised."""
        self.release_all()
        self.refuse()
        self._reservation.close()
        if self._faults:
            raise self._faults[0]

    def _bind(self, address):
        sock = socket.socket(self._family)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, address[1] != 0)
        sock.bind(address)
        # Set only now for port 0, or the kernel could pick another upstream's port.
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        return sock

    def _accept(self, listener):
        with contextlib.suppress(OSError):
            while True:
                arguments = listener.accept()[0], next(self._connections)
                threading.Thread(target=self._serve, args=arguments, daemon=True).start()

    def _serve(self, sock, connection):
        try:
            sock = self._tls.wrap_socket(sock, server_side=True) if self._tls else sock
            wire = Wire(sock)
            self.wires.append(wire)
            while sock.fileno() != -1:  # after a cut, an unread body is no request
                self._serve_one(wire, connection)
        except OSError:
            pass  # either side may end a connection at any time
        except Exception as fault:
            self._faults.append(fault)
        finally:
            sock.close()

    def _serve_one(self, wire, connection):
        request = wire.read_head()
        with self._lock:
            call, handler = self._steps.popleft() if self._steps else (Call(), self.handler)
        if call.reads_body:
            wire.read_body()
        with self._lock:
            request.number, request.connection = len(self.requests) + 1, connection
            call.request, call.wire = request, wire
            self._calls.append(call)
            self.requests.append(request)
        call.arrived.set()
        handler(call)
        call.ended.wait()

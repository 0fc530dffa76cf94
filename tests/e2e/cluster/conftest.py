"""Nodes that share a PostgreSQL ledger, and a relay that can stand between one and its database."""

import contextlib
import socket
import threading
import time

import pytest
from harness import PATIENCE, eventually
from harness.board import ok
from harness.postgres import Postgres


class Trap:
    """Holds up the connection on which a node sends `marker`, until `release` or `cut`."""

    def __init__(self, marker, at_commit):
        self.marker = marker.encode()
        self.at_commit = at_commit
        self.is_cut = False
        self.sprung = threading.Event()
        self.ended = threading.Event()

    def wait(self):
        assert self.sprung.wait(PATIENCE), "the node never sent the marker"
        return self

    def release(self):
        self.ended.set()

    def cut(self):
        self.is_cut = True
        self.ended.set()

    def spring(self):
        self.sprung.set()
        self.ended.wait()
        if self.is_cut:
            raise ConnectionAbortedError


class Relay:
    """Passes TCP on to a server. A marker is text that the ledger stores, such as a key."""

    def __init__(self, server):
        self._target = ("127.0.0.1", server.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._trap = None
        self.delay = 0  # seconds, for each piece that the server sends
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def hold_message(self, marker):
        """The server gets the node's bytes up to the marker, and so half a message."""
        self._trap = Trap(marker, at_commit=False)
        return self._trap

    def hold_commit_reply(self, marker):
        """The server commits the transaction that has the marker, and the node does not hear."""
        self._trap = Trap(marker, at_commit=True)
        return self._trap

    def close(self):
        if self._trap:
            self._trap.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                node, marked = self._listener.accept()[0], []
                server = socket.create_connection(self._target)
                for way in (node, server, self._upward), (server, node, self._downward):
                    threading.Thread(target=self._pump, args=(*way, marked), daemon=True).start()

    @staticmethod
    def _pump(source, sink, forward, marked):
        with source, contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 20):
                forward(data, sink, marked)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def _upward(self, data, server, marked):
        trap = self._trap
        if trap and not trap.sprung.is_set() and trap.marker in data:
            if trap.at_commit:
                marked.append(trap)
            else:
                before, data = data[: data.index(trap.marker)], data[data.index(trap.marker) :]
                server.sendall(before)
                trap.spring()
        server.sendall(data)

    def _downward(self, data, node, marked):
        time.sleep(self.delay)
        if marked and b"COMMIT\0" in data:
            marked.pop().spring()
        node.sendall(data)


@pytest.fixture
def join(database, serve):
    """Starts one more node on `database`. It takes what `serve` takes."""
    return lambda config=None, **options: serve(config, **{"ledger": database.url, **options})


@pytest.fixture
def pair(join):
    return join(), join()


@pytest.fixture
def relays():
    """Starts relays: `relays(server)`."""
    with contextlib.ExitStack() as stack:
        yield lambda server: stack.enter_context(contextlib.closing(Relay(server)))


@pytest.fixture
def relay(relays, postgres):
    return relays(postgres)


@pytest.fixture
def relayed(database, relay, join):
    """A node that reaches the database through `relay`."""
    return join(ledger=database.url_through(relay))


@pytest.fixture
def own_database():
    """A database on a server that the test may stop."""
    with Postgres() as server:
        yield server.create_database()


class Watch:
    """Waits for what a node says of itself and of the ledger."""

    @staticmethod
    def until_ready(*nodes):
        for node in nodes:
            eventually(lambda: node.api.get("/readyz").status == 200, "the node to be ready")

    @staticmethod
    def until_unready(*nodes):
        for node in nodes:
            eventually(lambda: node.api.get("/readyz").status == 503, "the node to be unready")

    @staticmethod
    def operation(node, key):
        (found,) = ok(node.api.get("/v1/operations", query={"key": key}))["items"]
        return found

    def until_state(self, node, key, state):
        eventually(lambda: self.operation(node, key)["state"] == state, f"{key} to be {state}")


@pytest.fixture
def watch():
    return Watch()

"""Makes a server on loopback seem far away: relay.py PORT SERVER_PORT PANEL_FILE

What the server sends is held back for the whole round trip, and what a client sends passes at once.
Neither can tell that from half the delay each way, and it takes half as many timers.
"""

import collections
import contextlib
import ctypes
import mmap
import select
import socket
import sys
import time

MAX_QUEUED_PIECES = 256


class Panel(ctypes.Structure):
    """Shared through a file with the benchmark, which sets `delay` and reads the rest."""

    _fields_ = [(name, ctypes.c_double) for name in ("delay", "round_trips", "replies", "held")]

    @classmethod
    def open(cls, path):
        with open(path, "a+b") as file:
            file.truncate(ctypes.sizeof(cls))
            return cls.from_buffer(mmap.mmap(file.fileno(), 0))


class Link:
    """One client's connection. A round trip starts when the client speaks after a reply."""

    def __init__(self, client, server, panel):
        self.client, self.server, self.panel = client, server, panel
        self.requests, self.replies = collections.deque(), collections.deque()
        self.is_answered = True
        for end in client, server:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            end.setblocking(False)

    def ways(self):
        """Each direction's source, sink, queue of (arrival, bytes), and delay."""
        yield self.client, self.server, self.requests, 0
        yield self.server, self.client, self.replies, self.panel.delay

    def pump(self, readable):
        for source, sink, queue, delay in self.ways():
            if source in readable:
                queue.append((time.monotonic(), source.recv(1 << 16)))
            with contextlib.suppress(BlockingIOError):
                while queue and queue[0][0] + delay <= time.monotonic():
                    self._pass_on(queue, sink)

    def _pass_on(self, queue, sink):
        arrival, data = queue[0]
        if not data:
            raise ConnectionAbortedError
        held = time.monotonic() - arrival
        if rest := data[sink.send(data) :]:
            queue[0] = arrival, rest
            return
        queue.popleft()
        if sink is self.client:
            self.panel.replies += 1
            self.panel.held += held
        else:
            self.panel.round_trips += self.is_answered
        self.is_answered = sink is self.client


def wait(listener, links):
    """Returns what can be read. Unlike epoll, select can sleep for less than a millisecond."""
    sources, sinks, timeouts, now = [listener], [], [], time.monotonic()
    for source, sink, queue, delay in (way for link in links for way in link.ways()):
        if len(queue) < MAX_QUEUED_PIECES:
            sources.append(source)
        if queue and (left := queue[0][0] + delay - now) > 0:
            timeouts.append(left)
        elif queue:
            sinks.append(sink)
    return select.select(sources, sinks, [], min(timeouts, default=None))[0]


def main(port, server_port, panel_file):
    listener = socket.create_server(("127.0.0.1", int(port)))
    links, panel = [], Panel.open(panel_file)
    while True:
        readable = wait(listener, links)
        if listener in readable:
            server = socket.create_connection(("127.0.0.1", int(server_port)))
            links.append(Link(listener.accept()[0], server, panel))
        for link in list(links):
            try:
                link.pump(readable)
            except OSError:
                links.remove(link)
                link.client.close()
                link.server.close()


if __name__ == "__main__":
    main(*sys.argv[1:])

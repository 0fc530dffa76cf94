"""The upstream, with its load balancer. It knows nothing of keys, and is redeployed under load."""

import collections
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# What becomes of the writes, in their order of arrival. The balancer answers later ones with 502.
FATES = ["served"] * 8 + ["stored, then cut"] * 6 + ["cut"] * 5 + ["hangs"]


class Shop(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.orders: list[str] = []
        self.fates = collections.deque(FATES)
        self.is_back = False
        self.is_over = threading.Event()

    def next_fate(self) -> str:
        try:
            return self.fates.popleft()
        except IndexError:
            return "served" if self.is_back else "turned away"


class Handler(BaseHTTPRequestHandler):
    server: Shop

    def do_POST(self) -> None:
        order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        fate = self.server.next_fate()
        if fate in ("served", "stored, then cut"):
            self.server.orders.append(order["ref"])
        if fate == "hangs":
            self.server.is_over.wait()
        elif fate in ("served", "turned away"):
            self.answer(201 if fate == "served" else 502)

    def do_GET(self) -> None:
        self.answer(200 if self.path.removeprefix("/orders/") in self.server.orders else 404)

    def answer(self, status: int) -> None:
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """Keeps quiet: the commands tell the story."""

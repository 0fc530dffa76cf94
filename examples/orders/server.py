#!/usr/bin/env python3
"""A legacy orders API. It knows nothing of keys or tokens, and keeps its orders in memory.

    POST /orders      {"item": "kettle", "cents": 2500}    makes an order, and charges for it
    PUT  /orders/ID   {"status": "shipped"}                the last writer wins
    GET  /orders/ID
    GET  /charges
"""

import argparse
import contextlib
import json
import re
import threading
from dataclasses import asdict, dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import TypeVar

MAX_BODY_BYTES = 64 * 1024

T = TypeVar("T")


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass
class Order:
    id: int
    item: str
    cents: int
    status: str = "paid"


def field(body: bytes, name: str, kind: type[T]) -> T:
    with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
        value = json.loads(body)[name]
        if isinstance(value, kind) and not isinstance(value, bool):
            return value
    raise Refusal(HTTPStatus.BAD_REQUEST, f"the JSON body needs {name}, of type {kind.__name__}")


class Shop:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._orders: dict[str, Order] = {}

    def answer(self, method: str, path: str, body: bytes) -> tuple[HTTPStatus, object]:
        with self._lock:
            match method, path.strip("/").split("/"):
                case "POST", ["orders"]:
                    return HTTPStatus.CREATED, asdict(self._charge_for(body))
                case "PUT", ["orders", number] if number in self._orders:
                    self._orders[number].status = field(body, "status", str)
                    return HTTPStatus.OK, asdict(self._orders[number])
                case "GET", ["orders", number] if number in self._orders:
                    return HTTPStatus.OK, asdict(self._orders[number])
                case "GET", ["charges"]:
                    cents = sum(order.cents for order in self._orders.values())
                    return HTTPStatus.OK, {"charges": len(self._orders), "cents": cents}
        raise Refusal(HTTPStatus.NOT_FOUND, "there is no such order or call")

    def _charge_for(self, body: bytes) -> Order:
        order = Order(len(self._orders) + 1, field(body, "item", str), field(body, "cents", int))
        if order.cents <= 0:
            raise Refusal(HTTPStatus.BAD_REQUEST, "cents must be more than zero")
        self._orders[str(order.id)] = order
        return order


class Handler(BaseHTTPRequestHandler):
    shop = Shop()
    timeout = 30

    def respond(self) -> None:
        try:
            status, value = self.shop.answer(self.command, self.path.split("?")[0], self.body())
        except Refusal as refusal:
            status, value = refusal.status, {"error": str(refusal)}
        content = json.dumps(value).encode() + b"\n"
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = respond

    def body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if not re.fullmatch("[0-9]{1,9}", length) or int(length) > MAX_BODY_BYTES:
            raise Refusal(HTTPStatus.BAD_REQUEST, f"a body has at most {MAX_BODY_BYTES} bytes")
        return self.rfile.read(int(length))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--port", type=int, default=9000, help="0 picks a free one [9000]")
    with ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), Handler) as server:
        print(f"orders API listening on http://127.0.0.1:{server.server_port}", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()


if __name__ == "__main__":
    main()

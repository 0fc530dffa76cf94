"""Drives the real binary from both sides. The fixtures are in conftest.py.

    def test_a_retry_gets_the_answer_that_its_twin_waited_for(node, upstream):
        held = upstream.hold()
        first = node.begin("POST", "/orders", {"sku": 7}, key="k")
        held.wait()
        twin = node.begin("POST", "/orders", {"sku": 7}, key="k")
        held.release(201, "made")
        assert first.response().body == twin.response().body == b"made"
        assert len(upstream.requests) == 1
"""

from .client import Client, Endpoint
from .node import Node
from .paths import on_both_paths
from .process import BINARY, ROOT, environment, run_picket
from .upstream import Call, Upstream
from .waiting import PATIENCE, eventually
from .wire import Cut, Message, chunked, request_bytes, response_bytes

__all__ = [
    "BINARY",
    "PATIENCE",
    "ROOT",
    "Call",
    "Client",
    "Cut",
    "Endpoint",
    "Message",
    "Node",
    "Upstream",
    "chunked",
    "environment",
    "eventually",
    "on_both_paths",
    "request_bytes",
    "response_bytes",
    "run_picket",
]

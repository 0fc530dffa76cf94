"""An upstream that loses its answers, and the nodes that probe it."""

import pytest
from harness.board import Board, ok


class Shop:
    """Answers each GET with `shows`: the arguments of Call.release, or a handler.

    Probes also run in the background, so no answer depends on the order of the requests.
    """

    def __init__(self, upstream):
        self.upstream = upstream
        self.shows = (404, "no such order")
        self._effect = None
        upstream.handler = self._handle

    @property
    def probes(self):
        return [each for each in self.upstream.requests if each.method == "GET"]

    @property
    def writes(self):
        return [each for each in self.upstream.requests if each.method != "GET"]

    def lose(self, node, path="/orders/7", body=None, *, then=None, key="k", **options):
        """Sends a write that gets no answer, and returns its operation's id.

        `then` is what the shop shows once the write has arrived.
        """
        self._effect = then
        answer = self.send(node, path, body, {"X-Lose": "1"}, key=key, **options)
        assert answer.error == "outcome_unknown", answer.body
        return answer["Picket-Operation"]

    @staticmethod
    def send(node, path="/orders/7", body=None, headers=None, *, key="k", **options):
        return node.post(path, body or {"ref": "r7"}, headers, key=key, **options)

    def _handle(self, call):
        shows = self.shows
        if call.request.method == "GET":
            shows(call) if callable(shows) else call.release(*shows)
        elif call.request["X-Lose"]:
            self.shows = self._effect or shows
            call.cut()
        else:
            call.release(201)


@pytest.fixture
def shop(upstream):
    return Shop(upstream)


@pytest.fixture
def probing(serve):
    """Starts a node whose route has a probe. `probe` and `route` are more lines of TOML."""

    def start(applied_if="exists", probe="", *, get="{path}", route="", **options):
        match = 'match = { "/0/ref" = "{json:/ref}" }' if applied_if == "match" else ""
        lines = ["[[route]]", 'path = "/orders/{id}"', route, "[route.probe]", f'get = "{get}"']
        return serve("\n".join([*lines, f'applied_if = "{applied_if}"', match, probe]), **options)

    return start


@pytest.fixture
def reconciled():
    """Has a node probe now, and returns the operation as it then is."""

    def look(node, operation):
        ok(Board(node).post("/v1/reconcile"))
        return ok(Board(node).get(f"/v1/operations/{operation}"))

    return look

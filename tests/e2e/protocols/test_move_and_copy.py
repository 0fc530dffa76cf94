"""WebDAV's MOVE and COPY, which write to the path in their Destination."""

import pytest

ROUTES = """
token_in_path = true
route = [{ path = "/files/{name...}", fence = "file/{name}" }]
"""
each_method = pytest.mark.parametrize("method", ["MOVE", "COPY"])


@pytest.fixture
def node(serve, upstream):
    return serve(ROUTES, upstream=f"{upstream.url}/base")


def transfer(node, method, source, destination, **options):
    return node.request(method, source, None, {"Destination": destination}, **options)


def tokens(node):
    return {item["fence"]: item["token"] for item in node.api.get("/v1/fences").json["items"]}


@each_method
def test_no_spelling_of_a_destination_escapes_its_fence(node, upstream, method):
    node.put("/files/b", token=5)
    spellings = ["/files/b", f"{node.url}/files/b", "/FILES//%62/", "/x/../files/b?q", "files/b"]
    for destination in spellings + ["/_picket/f/9/files/b"]:
        assert transfer(node, method, "/scratch", destination, token=4).error == "stale_token"
        assert transfer(node, method, "/scratch", destination).error == "token_required"
    assert len(upstream.requests) == 1


def test_only_a_move_stands_behind_its_source(node):
    node.put("/files/a", token=5)
    assert transfer(node, "MOVE", "/files/a", "/files/b", token=4).error == "stale_token"
    assert transfer(node, "COPY", "/files/a", "/files/b", token=4).status == 200


def test_both_fences_are_raised_or_neither(node):
    node.put("/files/a", token=1)
    node.put("/files/b", token=5)
    assert transfer(node, "MOVE", "/files/a", "/files/b", token=4).error == "stale_token"
    assert tokens(node) == {"file/a": 1, "file/b": 5}
    assert transfer(node, "MOVE", "/files/a", "/files/b", token=6).status == 200
    assert tokens(node) == {"file/a": 6, "file/b": 6}


def test_a_move_in_flight_holds_both_fences(serve, upstream):
    node, held = serve(ROUTES + 'defaults.wait = "100ms"'), upstream.hold()
    move = node.begin("MOVE", "/files/a", None, {"Destination": "/files/b"}, token=1)
    held.wait()
    assert [node.put(f"/files/{name}", token=2).error for name in "ab"] == ["fence_draining"] * 2
    held.release()
    move.response()
    assert [node.put(f"/files/{name}", token=2).status for name in "ab"] == [200] * 2


@each_method
def test_a_route_for_put_alone_guards_a_destination(serve, method):
    node = serve('route = [{ path = "/files/{name}", methods = ["PUT"], fence = "{name}" }]')
    node.put("/files/b", token=5)
    assert transfer(node, method, "/scratch", "/files/b", token=4).error == "stale_token"


def test_a_destination_needs_its_routes_secret(serve):
    secret = "0123456789abcdef"
    node = serve(
        f"""
        secret = [{{ name = "w", value = "{secret}", role = "worker" }}]
        route = [{{ path = "/private/{{name}}", access = "required" }}]
        """
    )
    assert transfer(node, "COPY", "/a", "/private/b").error == "unauthorized"
    headers = {"Destination": "/private/b", "Picket-Access": secret}
    assert node.request("COPY", "/a", None, headers).status == 200


def test_a_destination_is_rewritten_as_the_target_and_host_are(node, upstream):
    for destination in ("/b%20c", f"{node.url}/b%20c", f"{node.url}/_picket/f/1/b%20c"):
        transfer(node, "MOVE", "/a", destination)
    assert [request["Destination"] for request in upstream.requests] == [
        "/base/b%20c",
        f"{upstream.url}/base/b%20c",
        f"{upstream.url}/base/b%20c",
    ]


def test_a_destination_keeps_a_preserved_host(serve, upstream):
    node = serve('defaults.host = "preserve"')
    transfer(node, "MOVE", "/a", "http://dav.test/b", host="dav.test")
    assert upstream.requests[0]["Destination"] == "http://dav.test/b"


def test_a_destination_in_the_upstreams_own_terms_does_not_escape_its_fence(node, upstream):
    node.put("/files/b", token=5)
    fenced = f"{upstream.url}/base/files/b"
    transfer(node, "COPY", "/scratch", fenced)
    assert fenced not in [request["Destination"] for request in upstream.requests]


def test_the_upstream_gets_the_path_that_a_relative_destination_was_taken_for(node, upstream):
    transfer(node, "MOVE", "/files/a", "b", token=1)
    assert tokens(node) == {"file/a": 1, "file/b": 1}
    assert upstream.requests[0]["Destination"] == "/base/files/b"


@each_method
def test_a_method_override_does_not_escape_the_destinations_fence(node, upstream, method):
    node.put("/files/b", token=5)
    headers = {"X-HTTP-Method-Override": method, "Destination": "/files/b"}
    assert node.post("/scratch", "", headers).error and len(upstream.requests) == 1


def test_a_doubtful_destination_is_refused(node, upstream):
    for destination in ("//dav.test/b", "ftp://dav.test/b", "/b#c", "/../b", "/files//../b"):
        assert transfer(node, "MOVE", "/a", destination).error == "bad_request", destination
    repeated = [("Destination", "/b"), ("Destination", "/files/b")]
    assert node.request("MOVE", "/a", None, repeated).error == "bad_request"
    assert not upstream.requests


def test_the_destinations_path_is_in_the_fingerprint(node):
    transfer(node, "MOVE", "/a", "/_picket/f/1/b", key="k")
    assert transfer(node, "MOVE", "/a", f"{node.url}/_picket/f/2/b", key="k").is_replay
    assert transfer(node, "MOVE", "/a", "/c", key="k").error == "key_reused"

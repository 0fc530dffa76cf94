"""An upstream connection that has carried an NTLM or Negotiate login is its client's own."""

from harness import eventually, on_both_paths

LOGIN = {"Authorization": "NTLM b25l"}


def connection_of(upstream, answer):
    return upstream.requests[answer.json["n"] - 1].connection


def is_closed(upstream, connection):
    return upstream.wires[connection - 1].socket.fileno() == -1


@on_both_paths
def test_a_login_serves_its_client_and_no_other_and_ends_with_it(node, upstream, key):
    owner = node.connect()
    own = connection_of(upstream, owner.request("POST", "/", "", LOGIN, key=key))
    for number, method in enumerate(["GET", "POST", "PUT"]):
        assert connection_of(upstream, node.request(method, "/")) != own
        answer = owner.request(method, "/", key=number if method == "PUT" else None)
        assert connection_of(upstream, answer) == own
    owner.close()
    eventually(lambda: is_closed(upstream, own), "the end of the login's connection")


def test_a_login_outlasts_a_pause_that_ends_other_connections(node, upstream):
    owner = node.connect()
    own = connection_of(upstream, owner.request("GET", "/", None, LOGIN))
    shared = connection_of(upstream, node.get("/"))
    eventually(lambda: is_closed(upstream, shared), "the end of the idle connection")
    assert connection_of(upstream, owner.request("POST", "/", key="k")) == own


def test_a_login_that_the_upstream_has_ended_costs_no_write(node, upstream):
    owner = node.connect()
    owner.request("GET", "/", None, LOGIN)
    upstream.close_connections()
    assert owner.request("POST", "/", key="k").json == {"n": 2}


def test_an_early_challenge_keeps_the_connection(node, upstream):
    owner, held = node.connect(), upstream.hold(reads_body=False)
    owner.begin("PUT", "/", b"x" * (16 << 20), LOGIN, key="k")
    held.send("HTTP/1.1 401 No\r\nWWW-Authenticate: NTLM dHdv\r\nContent-Length: 0\r\n\r\n")
    held.wire.read_body()
    held.finish()
    assert owner.response()["Proxy-Support"] == "Session-Based-Authentication"
    assert connection_of(upstream, owner.request("GET", "/", None, LOGIN)) == 1


def test_a_late_answer_neither_shares_its_login_nor_displaces_a_newer_one(serve, upstream):
    node = serve('route = [{ path = "/slow", timeout = "200ms" }]')
    owner, held = node.connect(), upstream.hold()
    assert owner.request("POST", "/slow", "", LOGIN, key="k").error == "outcome_unknown"
    newer = connection_of(upstream, owner.request("GET", "/", None, LOGIN))
    held.release()
    eventually(lambda: is_closed(upstream, 1), "the end of the older login")
    assert connection_of(upstream, owner.request("GET", "/")) == newer

"""The settings that shape a route's connections to its upstream."""

import signal
import ssl

from harness import eventually
from harness.board import Board, make_unknown
from harness.certificates import Certificate

ONE_AT_A_TIME = '[[route]]\npath = "/one"\nmax_in_flight = 1\n'
PROBE = '[route.probe]\nget = "{path}"\napplied_if = "exists"\n'


def test_max_in_flight_counts_reads_and_writes_but_not_waiters_or_replays(serve, upstream):
    node = serve(ONE_AT_A_TIME)
    done = node.post("/one", key="done")
    held = upstream.hold()
    first = node.begin("POST", "/one", key="first", fence="f", token=1)
    held.wait()
    successor = node.begin("POST", "/one", key="next", fence="f", token=2)
    eventually(lambda: Board(node).waiters() == 1, "the higher token to wait")
    assert node.post("/one", key="more").error == node.get("/one").error == "overloaded"
    assert node.post("/one", key="done").body == done.body and node.get("/other").status == 200
    held.release()
    assert first.response().status == successor.response().status == 200
    assert node.post("/one", key="more").status == node.get("/one").status == 200


def test_max_in_flight_holds_for_a_burst(serve, upstream):
    node = serve(ONE_AT_A_TIME)
    upstream.handler = lambda call: None
    clients = [node.begin("POST", "/one", key=f"k{number}") for number in range(20)]
    sent = int(upstream.wait_for(1)["Idempotency-Key"].strip('"k'))
    assert {each.response().error for each in clients[:sent] + clients[sent + 1 :]} == {
        "overloaded"
    }
    upstream.release_all()
    clients[sent].response()
    assert node.post("/one", key=f"k{(sent + 1) % 20}").json == {"n": 2}


def test_a_reload_keeps_the_count(serve, upstream):
    node, held = serve(ONE_AT_A_TIME), upstream.hold()
    first = node.begin("GET", "/one")
    held.wait()
    node.configure('[[route]]\npath = "/new"\n' + ONE_AT_A_TIME)
    node.signal(signal.SIGHUP)
    node.wait_for_message("reloaded the settings")
    assert (node.get("/one").error, node.get("/new").error) == ("overloaded", None)
    held.release()
    assert first.response().status == node.get("/one").status == 200


def test_without_reuse_no_connection_carries_two_requests(serve, upstream):
    client = serve('[[route]]\npath = "/fresh"\nreuse_connections = false').connect()
    for path, key in [("/", None), ("/fresh", "a"), ("/fresh", "b"), ("/fresh", None), ("/", None)]:
        client.request("POST" if key else "GET", path, key=key)
    assert [request.connection for request in upstream.requests] == [1, 2, 3, 4, 1]


def test_a_routes_certificate_is_shown_by_its_writes_and_probes_only(serve, upstreams, tmp_path):
    root = Certificate.root(tmp_path)
    own, context = root.issue(), root.issue().server_context()
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(root.cert)
    bank = upstreams(tls=context)
    node = serve(
        f'defaults.ca_file = "{root.cert}"\n[[route]]\npath = "/things"\n'
        f'client_tls = {{ cert = "{own.cert}", key = "{own.key}" }}\n' + PROBE,
        upstream=bank.url,
    )
    make_unknown(node, bank, key="k")
    assert node.post("/things", key="k")["Picket-Reconciled"] == "true"
    assert node.post("/other", key="other").error == "upstream_unreachable"
    assert {request.target for request in bank.requests} == {"/things"}

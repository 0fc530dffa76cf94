"""One JSON line for each request."""

import datetime
import json

from harness import run_picket

TRACE_ID = "0af7651916cd43dd8448eb211c80319c"


def test_a_line_says_what_became_of_an_operation(serve, upstream):
    node = serve('route = [{ path = "/orders/{id}", fence = "order/{id}" }]')
    upstream.answer(201)
    headers = {"traceparent": f"00-{TRACE_ID}-b7ad6b7169203331-01"}
    answer = node.put("/orders/7?q=1", "x", headers, key="k", token=3)
    [line] = node.access_log(1)
    logged_at = datetime.datetime.fromisoformat(line.pop("time"))
    assert abs(datetime.datetime.now(datetime.timezone.utc) - logged_at).total_seconds() < 600
    assert line.pop("duration_ms") >= line.pop("upstream_ms") > 0
    assert line == {
        "client": "127.0.0.1",
        "method": "PUT",
        "path": "/orders/7",
        "route": "/orders/{id}",
        "status": 201,
        "outcome": "forwarded",
        "state": "completed",
        "fence": "order/7",
        "token": 3,
        "key": "k",
        "operation": answer["Picket-Operation"],
        "trace_id": TRACE_ID,
    }


def test_each_kind_of_request_has_one_line(node):
    client = node.connect()
    client.request("GET", "/")
    for body in ("x", "x", "y"):
        client.request("POST", "/", body, key="k")
    client.send("nonsense\r\n\r\n")
    client.response()
    client.close()
    lines = node.stop().access_log()
    assert [(line["outcome"], line["status"], line.get("code")) for line in lines] == [
        ("passed", 200, None),
        ("forwarded", 200, None),
        ("replayed", 200, None),
        ("refused", 422, "key_reused"),
        ("refused", 400, "bad_request"),
    ]


def test_a_clients_text_cannot_forge_a_line_or_steer_a_terminal(serve):
    node = serve('defaults.key_from = "{json:/ref}"')
    key = '"}\n{"forged":"\x1b[2J\x9b\u2028'
    node.post("/%0a%1b", {"ref": key})
    node.connect().request("GET", '/"\\')
    lines = node.stop().access_log()
    assert [(line["path"], line.get("key")) for line in lines] == [("/%0a%1b", key), ('/"\\', None)]
    assert not {"\x1b", "\x9b"} & set(node.stdout)


def test_a_log_file_is_appended_to(serve):
    node = serve(access_log="access.log")
    node.get("/first")
    node.restart().get("/second")
    lines = (node.stop().folder / "access.log").read_text().splitlines()
    assert [json.loads(line)["path"] for line in lines] == ["/first", "/second"]
    assert node.stdout == ""


def test_the_log_can_be_turned_off(serve):
    node = serve(access_log="off")
    node.get("/")
    assert node.stop().stdout == "" and not (node.folder / "off").exists()


def test_a_log_that_cannot_be_opened_stops_the_start(serve):
    node = serve(access_log="missing/access.log", start=False)
    done = run_picket(*node.arguments, cwd=node.folder)
    assert done.returncode == 1 and "missing/access.log" in done.stderr


def test_a_log_that_cannot_be_written_does_not_stop_requests(serve):
    node = serve(access_log="/dev/full")
    assert [node.post("/", key=key).status for key in range(3)] == [200] * 3


def test_a_request_that_was_sent_and_lost_is_not_logged_as_refused(node, upstream):
    upstream.then(lambda call: call.cut())
    node.post("/sent")
    upstream.refuse()
    node.post("/unsent")
    lines = node.stop().access_log()
    assert [(line["outcome"], line["code"]) for line in lines] == [
        ("passed", "upstream_unreachable"),
        ("refused", "upstream_unreachable"),
    ]

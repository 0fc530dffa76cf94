"""picket mcp and picket heard."""

import json
import queue
import subprocess
import sys
import threading

import pytest
from harness import BINARY, PATIENCE, environment, eventually
from harness.board import Board

# Notes each line that it gets. `hold` is answered on the next ping; `crash` never.
SERVER = """
import json, sys
held, calls = [], 0
def answer(id, result):
    print(json.dumps({"jsonrpc": "2.0", "id": id, "result": result}), flush=True)
for line in sys.stdin:
    open("seen", "a").write(line)
    message = json.loads(line)
    method, params = message["method"], message.get("params")
    if method == "tools/list":
        look = {"name": "look", "annotations": {"readOnlyHint": True}}
        answer(message["id"], {"tools": [{"name": "send"}, look]})
    elif method == "ping":
        while held:
            answer(held.pop(), {"content": [{"text": "late"}]})
        answer(message["id"], {})
    elif method == "tools/call" and params["name"] == "crash":
        sys.exit(3)
    elif method == "tools/call" and params["name"] == "hold":
        held.append(message["id"])
    elif method == "tools/call":
        calls += 1
        answer(message["id"], {"content": [{"text": params["arguments"].get("echo", calls)}]})
"""
ROUTES = """
[[origin]]
url = "stdio:mail"
[[origin.route]]
path = "/read"
read = true
record = true
[[origin.route]]
when = { "json:/params/arguments/to" = "*" }
step = "mail/{json:/params/arguments/to}"
"""


class Mcp:
    def __init__(self, node, claim=None):
        self.seen_file = node.folder / "seen"
        self.env = {f"PICKET_{n.upper()}": claim[n] for n in ("task", "token")} if claim else {}
        self.process = subprocess.Popen(
            [BINARY, "mcp", "--server", "mail", "--", sys.executable, "-c", SERVER],
            cwd=node.folder,
            env=environment({"PICKET_API": node.api.url, **self.env}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.lines, self.id = queue.Queue(), 0
        reader = threading.Thread(target=lambda: [*map(self.lines.put, self.process.stdout)])
        reader.start()
        self.tools = [each["name"] for each in self.ask("tools/list")["result"]["tools"]]

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def read(self):
        return json.loads(self.lines.get(timeout=PATIENCE))

    def send(self, method, **params):
        self.id += 1
        message = {"jsonrpc": "2.0", "id": self.id, "method": method, "params": params}
        self.write(json.dumps(message).encode())

    def ask(self, method, **params):
        self.send(method, **params)
        return self.answer()

    def answer(self):
        while (message := self.read())["id"] != self.id:
            pass
        return message

    def begin(self, name, key=None, **arguments):
        self.send("tools/call", name=name, arguments=arguments, _meta={"idempotencyKey": key})

    def call(self, name, key=None, **arguments):
        self.begin(name, key, **arguments)
        answer = self.answer()
        return answer["error"]["message"] if "error" in answer else text_of(answer)

    def hold(self, **arguments):
        before = len(self.calls)
        self.begin("hold", **arguments)
        eventually(lambda: len(self.calls) > before, "the server to get the call")

    @property
    def calls(self):
        messages = map(json.loads, self.seen_file.read_text().split("\n")[:-1])
        return [each["params"] for each in messages if each["method"] == "tools/call"]


def text_of(answer):
    return answer["result"]["content"][0]["text"]


@pytest.fixture
def connect(serve):
    clients = []
    yield lambda *arguments: clients.append(Mcp(*arguments)) or clients[-1]
    for each in clients:
        each.process.kill()
        each.process.wait()


def test_keys_deduplicate_and_reads_pass_whatever_their_size(node, board, connect):
    mcp, large = connect(node), "é" * 1_000_000
    assert mcp.tools == ["send", "look"]
    assert [mcp.call("send"), mcp.call("send"), mcp.call("look", "r")] == [1, 2, 3]
    assert [mcp.call("send", "k", echo=large) == large for _ in range(2)] == [True, True]
    assert mcp.call("send", "k").startswith("key_reused: This key belongs to a call of another")
    assert mcp.call("send", "j", echo=large * 5).endswith("Nothing was sent to the server.")
    assert len(mcp.calls) == 4
    assert [(each["origin"], each["path"]) for each in board.list("operations")] == [
        ("stdio:mail", "/send")
    ]


def test_an_answer_that_cannot_be_read_is_relayed_once_and_ends_its_call(node, board, connect):
    mcp = connect(node, board.claim("t"))
    # The server's JSON library prints this number as Infinity.
    params = b'{"name":"send","arguments":{"echo":1e999}}'
    mcp.write(b'{"jsonrpc":"2.0","id":"a","method":"tools/call","params":%s}' % params)
    assert text_of(mcp.read()) == float("inf")
    assert board.column("operations", "state") == ["unknown"]
    mcp.process.stdin.close()
    assert mcp.process.wait(PATIENCE) == 0 and mcp.lines.empty()


def test_what_may_hide_a_call_never_reaches_the_server(node, connect):
    mcp = connect(node)
    call = b'{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"send"}}'
    for line in call[:-1], b"\xff", call + call, call.replace(b"7", b'7,"id":8'):
        mcp.write(line)
        assert "cannot be read" in mcp.read()["error"]["message"]
    mcp.write(call.replace(b'"id":7,', b"") + b"\n\r\n[" + call + b"]\r")
    assert "not in a batch" in mcp.read()[0]["error"]["message"]
    assert (mcp.call("send"), len(mcp.calls)) == (1, 1)


def test_the_servers_end_leaves_its_calls_unknown_and_is_passed_on(node, board, connect):
    mcp = connect(node)
    mcp.hold(key="a")
    mcp.write(b'{"jsonrpc":"2.0","id":2,"method":"ping"}')
    assert "no answer yet" in mcp.read()["error"]["message"]
    assert mcp.call("crash", "b").startswith("outcome_unknown: The call, op_2, may have")
    assert mcp.process.wait(PATIENCE) == 3
    assert board.column("operations", "state") == ["unknown", "unknown"]
    assert connect(node).call("crash", "b").startswith("outcome_unknown")


def test_calls_in_a_pipe_are_all_made_in_their_order(node):
    call = '{"id":%d,"method":"tools/call","params":{"name":"send","arguments":{}}}'
    lines = "\r\n".join(call % number for number in range(1, 9))
    done = node.run("mcp", "--server", "mail", "--", sys.executable, "-c", SERVER, input=lines)
    answers = map(json.loads, done.stdout.splitlines())
    assert {each["id"]: text_of(each) for each in answers} == {n: n for n in range(1, 9)}
    assert done.returncode == 0 and "unfenced" in done.stderr


def test_a_successor_gets_the_recorded_reads_and_must_hear_of_the_writes(serve, connect):
    board = Board(node := serve(ROUTES))
    first = connect(node, claim := board.claim("t"))
    assert [first.call("read"), first.call("read"), first.call("send", to="a", n=1)] == [1, 2, 3]
    assert first.calls[2]["_meta"]["idempotencyKey"] == board.column("operations", "key")[0]
    board.expire(claim)
    mcp = connect(node, board.claim("t"))
    assert mcp.tools == ["send", "look", "picket_heard"]
    assert [mcp.call("read"), mcp.call("read"), len(mcp.calls)] == [1, 2, 3]
    words, listed = mcp.call("send", to="a", n=2).split("\n")
    (write,) = json.loads(listed)["operations"]
    assert words.startswith("maybe_done") and '"n":1' in write["request"]
    assert "op_7" in mcp.call("picket_heard", operations="all")
    assert "Noted" in mcp.call("picket_heard", operations=[write["id"]])
    assert mcp.call("send", to="a", n=2) == 1
    assert first.call("send", to="b").startswith("stale_token")
    assert connect(node).call("send", to="a") == 1  # under no claim, steps do not apply


def test_a_cancelled_call_is_unheard_and_its_late_answer_is_recorded(serve, connect):
    board = Board(node := serve(ROUTES))
    mcp = connect(node, board.claim("t"))
    mcp.hold(to="a", n=1)
    mcp.write(b'{"method":"notifications/cancelled","params":{"requestId":%d}}' % mcp.id)
    mcp.ask("ping")
    assert mcp.call("send", to="a", n=2).startswith("maybe_done")
    assert (mcp.call("hold", to="a", n=1), len(mcp.calls)) == ("late", 1)


def test_a_killed_stand_ins_call_is_unheard_at_once(serve, connect):
    board = Board(node := serve('[defaults]\nwait = "50ms"\n' + ROUTES))
    doomed, other = connect(node, claim := board.claim("t")), connect(node, claim)
    doomed.hold(to="a", n=1)
    eventually(lambda: board.waiters() == 1, "its renewal to wait")
    assert other.call("send", to="a", n=2) == 1
    doomed.process.kill()
    doomed.process.wait()
    assert other.call("send", to="a", n=3).startswith("in_flight")


def test_an_unknown_write_can_be_heard_of_only_once_it_has_settled(serve, connect):
    board = Board(node := serve(ROUTES))
    mcp = connect(node, claim := board.claim("t"))
    mcp.call("crash", to="a")
    assert "Still in doubt: op_1" in connect(node, claim).call("picket_heard", operations=["op_1"])
    done = node.run("heard", "op_9", "op_1", env=mcp.env)
    assert done.returncode == 1 and "Still in doubt: op_1." in done.stderr
    assert "under no picket run" in node.run("heard", "op_1").stderr
    node.run("operations", "resolve", "op_1", "applied", "--note", "seen")
    assert node.run("heard", "op_1", env=mcp.env).returncode == 0
    assert board.task("t")["in_doubt"] == []


@pytest.mark.parametrize(
    "settings, said",
    [
        ('url = "stdio:a b"', "a server's name"),
        ('url = "once:"', "from [defaults]"),
        ('url = "stdio:a"\nprotocol = "s3"', 'always "mcp"'),
        ('url = "stdio:a"\n[[origin.route]]\nupstream = "http://127.0.0.1:1"', "no meaning"),
        ('url = "stdio:a"\n[[origin]]\nurl = "stdio:a"', "has this name"),
    ],
)
def test_bad_settings_of_a_stdio_origin_are_named(serve, settings, said):
    node = serve(f"[[origin]]\n{settings}", start=False)
    done = node.run("check", "--config", "picket.toml", env={"PICKET_API": ""})
    assert done.returncode == 2 and said in done.stderr, done.stderr

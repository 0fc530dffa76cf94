"""The settings and the requests that made this folder's ledgers, and that the tests send again.

A change here needs make.py to be run again, with the release's binary.
"""

import contextlib
import dataclasses
import fcntl
import gzip
import json
import pathlib
import tempfile

from harness import Upstream, response_bytes

OPERATOR, WORKER = "operator-of-format-1", "worker-of-format-1"

# Nothing here ends within a century, or else it had ended before the ledgers were written.
SETTINGS = (
    f"""
keep_finished = "36500d"
secret = [
  {{ name = "olga", role = "operator", value = "{OPERATOR}" }},
  {{ name = "crawlers", role = "worker", value = "{WORKER}" }},
]
"""
    + """
[defaults]
keep_response = "36500d"
keep_key = "36500d"
settle = "never"

[[route]]
path = "/small"
max_recorded = "1KiB"

[[route]]
path = "/brief"
keep_response = "1ms"

[[route]]
path = "/settling"
settle = "50ms"

[[route]]
path = "/resending"
on_unknown = "resend"

[[route]]
path = "/observed"
mode = "observe"

[[route]]
path = "/scoped"
scope = "{header:X-Tenant}"

[[route]]
path = "/shared"
replay_to = "anyone"

[[route]]
path = "/hooks/{source}"
key_from = "{source}:{json:/event/id}"

[[route]]
path = "/steps"
key_from = "{fence}/charge"

[[route]]
path = "/ignoring"
ignore_fields = ["/sent_at"]
fingerprint_headers = ["X-Version"]

[[route]]
path = "/sites"
host = "preserve"

[[route]]
path = "/dav/{rest...}"
fence = "{path}"

[[route]]
path = "/bucket/{rest...}"
protocol = "s3"
fence = "{path}"

[[route]]
path = "/mcp"
protocol = "mcp"
ignore_fields = ["/params/arguments/sent_at"]

[[route]]
path = "/exists/{id}"
probe = { get = "/exists/{id}", applied_if = "exists" }

[[route]]
path = "/match/{id}"
probe = { get = "/match/{id}", applied_if = "match", match.'/item' = "{json:/item}", reply = true }

[[route]]
path = "/changed/{id}"
probe = { get = "/changed/{id}", applied_if = "changed" }

[[route]]
path = "/absent/{id}"
settle = "50ms"
probe = { get = "/absent/{id}", applied_if = "exists", trust_absence = true }
"""
)


@contextlib.contextmanager
def original_upstream():
    """An upstream at the one address to which the stored probes go. Its users take turns."""
    with open(pathlib.Path(tempfile.gettempdir()) / "picket-format1.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with contextlib.closing(Upstream("127.80.75.1", port=18471)) as upstream:
            yield upstream


def exact(text):
    """JSON, with each fraction and exponent as it was spelled. Python's integers are exact."""
    return json.loads(text, parse_float=lambda digits: {"digits": digits})


JSON = {"Content-Type": "application/json"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
ORDER = b'{"item": "kettle", "cents": 2500}'
AWKWARD = (
    r'{"item": "kettle", "text": "a\tb\n\r\b\f\u0000\u001f\u007f \"\\\/ \u00e9 \u2028'
    r' \ud83d\ude00", "\t": [], "é": {}, "Z": [true, false, null],'
    r' "big": 123456789012345678901234567890,'
    r' "fine": 0.1000000000000000000000001, "spelled": [1.10, 1e3, 2.5E-7, -0.0, 1e400]}'
).encode()
AWKWARD_RESPELLED = (
    r'{"spelled":[1.1,1000,0.00000025,-0.0,10e399],"fine":1000000000000000000000001e-25,'
    r'"big":1.2345678901234567890123456789e29,"Z":[true,false,null],"\u00e9":{},"\u0009":[],'
    r'"text":"a\u0009b\u000a\u000d\u0008\u000c\u0000\u001F\u007F \u0022\u005c/ é \u2028 😀",'
    r'"item":"\u006bettle"}'
).encode()
# ORDER, spelled out because another zlib may compress it to other bytes.
GZIPPED = bytes.fromhex(
    "1f8b0800000000000203ab56ca2c49cd55b25250ca4e2d29c94955d2"
    "51504a4ecd2b29060a19991a18d4020068424c9b21000000"
)

# Steps of the upstream, beside the bytes of an answer.
CUT, HOLD, REFUSE = "cut", "hold", "refuse"
MADE = response_bytes(
    201,
    b'{"id":  "or_7"}\n',
    [*JSON.items(), ("X-Tag", "a"), ("X-Tag", "é"), ("Set-Cookie", "s=1")],
)


@dataclasses.dataclass(frozen=True)
class Write:
    """`name` is also the key, unless `key` is False.

    `steps` has what the upstream did with each sending, and `retry` what one more comes to:
    "replayed", "forwarded" or a refusal's code. `claim` names the claim whose fence and token it
    has. `respelled` has the fields of another spelling of the same request.
    """

    name: str
    target: str = "/orders"
    body: bytes = ORDER
    headers: dict = dataclasses.field(default_factory=JSON.copy)
    method: str = "POST"
    host: str = "picket.test"
    key: str | bool = True
    fence: str = None
    token: int = None
    claim: str = None
    steps: tuple = (MADE,)
    retry: str = "replayed"
    respelled: dict = None

    def but(self, **fields):
        return dataclasses.replace(self, **fields)

    def begin(self, node, claims):
        claim = claims[self.claim] if self.claim else {"task": self.fence, "token": self.token}
        options = {"fence": claim["task"], "token": claim["token"], "host": self.host}
        options["key"] = self.name if self.key is True else self.key or None
        return node.begin(self.method, self.target, self.body, self.headers, **options)

    def send(self, node, claims):
        return self.begin(node, claims).response()

    def with_another_body(self):
        if self.body == GZIPPED:
            return self.but(body=gzip.compress(ORDER.replace(b"kettle", b"teapot")))
        return self.but(body=self.body.replace(b"kettle", b"teapot") or b"teapot")

    def with_another_credential(self):
        """ANN is in each credential that format 1 knows, and nowhere else."""
        other = self.but(
            target=self.target.replace("ANN", "BOB"),
            headers={name: value.replace("ANN", "BOB") for name, value in self.headers.items()},
        )
        return other if other != self else self.but(headers=self.headers | {"Authorization": "BOB"})


def with_headers(name, headers, **fields):
    return Write(name, headers=JSON | headers, **fields)


def unknown(name, target="/orders", steps=(CUT,), **fields):
    return Write(name, target, steps=steps, retry="outcome_unknown", **fields)


def multipart(boundary):
    part = f'--{boundary}\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n'
    return {
        "body": (part % ("item", "kettle") + part % ("n", "2") + f"--{boundary}--\r\n").encode(),
        "headers": {"Content-Type": f"multipart/form-data; boundary={boundary}"},
    }


def signed(signature="1"):
    return {
        "Authorization": "AWS4-HMAC-SHA256 Credential=KEYANN/20260101/eu-west-1/s3/aws4_request,"
        f" SignedHeaders=host, Signature={signature}"
    }


def presigned(day):
    query = f"X-Amz-Credential=KEYANN%2F{day}&X-Amz-Date={day}&X-Amz-Signature={day}"
    return f"/bucket/presigned?partNumber=1&{query}"


def aws_chunked(signature, *pieces):
    form = b"%x;chunk-signature=%s\r\n%s\r\n"
    return b"".join(form % (len(piece), signature, piece) for piece in (*pieces, b""))


def s3(name, headers=None, **fields):
    stored = response_bytes(200, b"", {"ETag": '"e7"'})
    usual = {"target": f"/bucket/{name}", "body": b"a kettle", "steps": (stored,)}
    usual |= {"method": "PUT", "host": "s3.test", "headers": signed() | (headers or {})}
    return Write(name, **usual | fields)


def tool_call(id, key, arguments):
    call = b'{"jsonrpc": "2.0", "id": %d, "method": "tools/call", "params": {"name": "order",'
    return (call + b' "arguments": %s, "_meta": {"idempotencyKey": "%s"}}}') % (id, arguments, key)


TOOL_RESULT = '{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"sent"}]}}'
OAUTH = 'OAuth oauth_consumer_key="app", oauth_token="ANN", oauth_nonce="n1", oauth_signature="s1"'

BODIES = [
    Write("json", body=AWKWARD, respelled={"body": AWKWARD_RESPELLED}),
    Write("json-invalid", body=b'{"item": "kettle",}'),
    Write("json-repeated-member", body=b'{"item": "kettle", "n": 1, "n": 2}'),
    Write("json-half-surrogate", body=rb'{"item": "kettle", "text": "\ud83d"}'),
    Write(
        "form",
        body=b"item=kettle&note=a+b%21&n=1&n=2",
        headers=FORM,
        respelled={"body": b"n=1&note=a%20b!&n=2&item=kettle"},
    ),
    Write("multipart", **multipart("first"), respelled=multipart("second")),
    Write("bytes", body=bytes(range(256)) + b"kettle", headers={"Content-Type": "image/png"}),
    Write("empty", "/orders/7", b"", {}, "DELETE", steps=(response_bytes(204),)),
    Write("query", "/caf%C3%A9?b=2&a=x+y&b=1", respelled={"target": "/caf%c3%a9?a=x%20y&b=2&b=1"}),
    with_headers(
        "ignored-field",
        {"X-Version": "3"},
        target="/ignoring",
        body=b'{"item": "kettle", "sent_at": 1}',
        respelled={"body": b'{"item": "kettle", "sent_at": 2}'},
    ),
    s3("s3", token=3, respelled={"headers": signed("2")}),
    s3("s3-version-2", {"Authorization": "AWS KEYANN:c2ln"}),
    s3(
        "s3-copy",
        {"x-amz-copy-source": "/bucket/s3"},
        body=b"",
        steps=(response_bytes(200, "<a/>"),),
    ),
    s3("s3-presigned").but(target=presigned(1), headers={}, respelled={"target": presigned(2)}),
    s3(
        "s3-chunked",
        {
            "Content-Encoding": "aws-chunked",
            "x-amz-content-sha256": "STREAMING-AWS4-HMAC-SHA256-PAYLOAD",
            "x-amz-decoded-content-length": "8",
        },
        body=aws_chunked(b"a", b"a ", b"kettle"),
        respelled={"body": aws_chunked(b"b", b"a kettle")},
    ),
    Write(
        "mcp",
        "/mcp",
        tool_call(1, b"mcp", AWKWARD),
        key=False,
        steps=(response_bytes(200, TOOL_RESULT, JSON),),
        respelled={"body": tool_call(2, b"mcp", AWKWARD_RESPELLED)},
    ),
    Write(
        "mcp-stream",
        "/mcp",
        tool_call(1, b"mcp-stream", b'{"item": "kettle", "sent_at": 1}'),
        key=False,
        steps=(
            response_bytes(200, f"data: {TOOL_RESULT}\n\n", {"Content-Type": "text/event-stream"}),
        ),
        respelled={"body": tool_call(2, b"mcp-stream", b'{"item": "kettle", "sent_at": 2}')},
    ),
]

KEYS_AND_CREDENTIALS = [
    Write("no-credential", respelled={"key": '"no-credential"'}),
    with_headers("authorization", {"Authorization": "Bearer ANN", "Cookie": "theme=dark"}),
    with_headers("x-api-key", {"X-Api-Key": "ANN"}),
    with_headers("api-key", {"Api-Key": "ANN"}),
    with_headers("cookie", {"Cookie": "session=ANN"}),
    with_headers("anyone", {"Authorization": "Bearer ANN"}, target="/shared"),
    with_headers("scope-a", {"X-Tenant": "a"}, target="/scoped", key="scoped"),
    with_headers("scope-b", {"X-Tenant": "b"}, target="/scoped", key="scoped"),
    Write(
        "key-from-text",
        "/hooks/shop",
        '{"event": {"id": "é 1"}, "a": "kettle"}'.encode(),
        key=False,
    ),
    Write(
        "key-from-number", "/hooks/shop", b'{"event": {"id": 1.50e30}, "a": "kettle"}', key=False
    ),
]

# A later format may tell these apart by more, or by less. Those that are stored must still match.
IDENTITIES = [
    with_headers("gzip-request", {"Content-Encoding": "gzip"}, body=GZIPPED),
    with_headers("stripe-account", {"Authorization": "Bearer ANN", "Stripe-Account": "acct_1"}),
    with_headers("upload-offset", {"Upload-Offset": "512"}, method="PATCH"),
    with_headers("private-token", {"Private-Token": "glpat-1"}),
    with_headers("private-token-and-cookie", {"Private-Token": "glpat-1", "Cookie": "session=ANN"}),
    with_headers("oauth-1", {"Authorization": OAUTH}),
    Write("preserved-host", "/sites", host="shop.example.test"),
    Write("form-ignoring", "/ignoring", b"item=kettle&sent_at=1", FORM),
    Write("path-parameter", "/carts/7;jsessionid=A1B2"),
    s3("s3-invocation", {"amz-sdk-invocation-id": "5f0c7b1e-0001"}, key=False),
    s3("s3-acl", {"x-amz-acl": "public-read"}),
]

OUTCOMES = [
    Write("status-500", steps=(response_bytes(500, "failed"),)),
    with_headers(
        "gzip-response",
        {"Accept-Encoding": "gzip"},
        steps=(response_bytes(200, GZIPPED, JSON | {"Content-Encoding": "gzip"}),),
    ),
    Write("large-response", steps=(response_bytes(200, b"large " * 4000),)),
    Write("too-large", "/small", steps=(response_bytes(201, b"x" * 2000),), retry="response_gone"),
    Write("expired-response", "/brief", retry="response_gone"),
    Write("status-400", steps=(response_bytes(400, "no"),), retry="forwarded"),
    Write("unreachable", steps=(REFUSE,), retry="forwarded"),
    Write("second-try", steps=(response_bytes(429, "later"), MADE)),
    unknown("cut"),
    unknown("status-502", steps=(response_bytes(502, "gateway"),)),
    unknown("settled", "/settling", fence="settled", token=5),
    Write("resent", "/resending", steps=(CUT, MADE)),
    Write("resent-and-cut", "/resending", steps=(CUT, CUT), retry="forwarded"),
    Write("fenced", fence="outside/é", token=2**63 - 1),
    Write("keyless", key=False, fence="keyless", token=34, retry="forwarded"),
    Write("keyless-cut", key=False, fence="keyless-cut", token=2, steps=(CUT,), retry="forwarded"),
    Write("observed", "/observed", fence="observed", token=9, retry="forwarded"),
    unknown(
        "move",
        "/dav/from",
        method="MOVE",
        body=b"",
        headers={"Destination": "http://picket.test/dav/to"},
        token=7,
    ),
]

RESOLVED = [
    Write("applied", steps=(CUT,), fence="applied", token=4),
    Write("applied-with-response", steps=(CUT,)),
    Write("not-applied", steps=(CUT,), retry="forwarded"),
    Write("exists-found", "/exists/found", steps=(CUT,)),
    Write("match-found", "/match/found", steps=(CUT,)),
    Write("changed-found", "/changed/found", steps=(CUT,)),
    Write("absent", "/absent/1", steps=(CUT,), retry="forwarded"),
]

PROBED = [
    unknown("exists", "/exists/1"),
    unknown("match", "/match/1"),
    unknown("changed", "/changed/1"),
    unknown("overtaken", "/exists/2"),
    Write("overtaking", "/exists/2"),
]

# make.py sends each of these at its own moment.
STAGED = [
    Write("before-restore", fence="early", token=2),
    Write("late", steps=(HOLD,)),
    Write("step", "/steps", key=False, claim="completed"),
    Write("old-holder", claim="overtaken"),
    unknown("in-flight-task", steps=(HOLD,), claim="draining"),
    Write("journal-changed", steps=(HOLD,), fence="journal/changed", token=2),
    Write("journal-completed", fence="journal/completed", token=2),
    unknown("journal-in-flight", steps=(HOLD,), fence="journal/in-flight", token=2),
]

AT_ONCE = BODIES + KEYS_AND_CREDENTIALS + IDENTITIES + OUTCOMES + RESOLVED + PROBED
WRITES = {write.name: write for write in AT_ONCE + STAGED}

"""What makes a request under a known key a retry, and what makes it another request."""

import gzip

import pytest

JSON, FORM = "application/json", "application/x-www-form-urlencoded"


def write(method="POST", target="/orders", body="", media_type=None, **headers):
    return method, target, body, {"Content-Type": media_type, **headers}


def bodies(media_type, *texts):
    return [write(body=text, media_type=media_type) for text in texts]


def multipart(boundary, content):
    body = f'--{boundary}\r\nContent-Disposition: form-data; name="a"\r\n\r\n{content}\r\n'
    media_type = f"multipart/form-data; boundary={boundary}"
    return write(body=f"{body}--{boundary}--\r\n", media_type=media_type)


def nested(depth, space):
    return "[" * depth + space + "]" * depth


RETRIES = {
    "path escapes": [write(target="/a%62"), write(target="/ab")],
    "query order": [write(target="/?a=1&b=2&a=3"), write(target="/?b=2&a=1&a=3")],
    "other headers": [write(Accept="a/b"), write(Accept="c/d", traceparent="x")],
    "media parameters": [write(media_type="text/plain"), write(media_type="Text/Plain; a=b")],
    "framing": [
        write(body="abc"),
        write(body="1\r\na\r\n2\r\nbc\r\n0\r\n\r\n", **{"Transfer-Encoding": "chunked"}),
    ],
    "member order and space": bodies(JSON, '{"a":1,"b":[2]}', ' { "b": [ 2 ],\n"a": 1 }'),
    "string escapes": bodies(JSON, '"é/😀"', r'"\u00e9\/\ud83d\ude00"'),
    "number spelling": bodies(JSON, "[100, 0.5]", "[1e2, 0.50]"),
    "JSON suffix": bodies("application/merge-patch+json", '{"a":1}', '{ "a": 1 }'),
    "deepest JSON": bodies(JSON, nested(512, ""), nested(512, " ")),
    "invalid JSON": bodies(JSON, "{oops", "{oops"),
    "form order": bodies(FORM, "a=1&b=x+y", "b=x%20y&a=1"),
    "multipart boundary": [multipart("one", "x"), multipart("another", "x")],
}

OTHER_REQUESTS = {
    "method": [write("POST"), write("PUT")],
    "path": [write(target="/a"), write(target="/b")],
    "query value": [write(target="/?a=1"), write(target="/?a=2")],
    "order within a name": [write(target="/?a=1&a=2"), write(target="/?a=2&a=1")],
    "escaped separator": [write(target="/?a=1&b=2"), write(target="/?a=1%26b=2")],
    "destination": [write(Destination="/a"), write(Destination="/b")],
    "media type": [write(media_type="text/plain"), write(media_type="text/csv")],
    "space in text": bodies("text/plain", '{"a":1}', '{"a": 1}'),
    "array order": bodies(JSON, "[1,2]", "[2,1]"),
    "number and string": bodies(JSON, "[1]", '["1"]'),
    "large integers": bodies(JSON, "9007199254740992", "9007199254740993"),
    "long fractions": bodies(JSON, "0.1", "0.10000000000000000001"),
    "repeated member": bodies(JSON, '{"a":1,"a":2}', '{"a":2}'),
    "too deep": bodies(JSON, nested(513, ""), nested(513, " ")),
    "form value": bodies(FORM, "a=1", "a=2"),
    "multipart content": [multipart("one", "x"), multipart("one", "y")],
    "last byte of a spooled body": bodies(None, "x" * 300_000 + "a", "x" * 300_000 + "b"),
}


@pytest.mark.parametrize("case", RETRIES)
def test_another_spelling_of_the_request_is_a_retry(node, upstream, case):
    answers = [node.request(*request, key="k") for request in RETRIES[case]]
    assert [answer.is_replay for answer in answers] == [False, True]
    assert len(upstream.requests) == 1


@pytest.mark.parametrize("case", OTHER_REQUESTS)
def test_another_request_is_refused_and_the_first_stays_replayable(node, upstream, case):
    first, second = OTHER_REQUESTS[case]
    errors = [node.request(*request, key="k").error for request in (first, second, first)]
    assert errors == [None, "key_reused", None]
    assert len(upstream.requests) == 1


def test_ignored_fields_are_forwarded_but_not_compared(serve, upstream):
    node = serve('defaults.ignore_fields = ["/meta/at"]')
    node.post("/orders", '{"sku":7, "meta":{"at":1}}', {"Content-Type": JSON}, key="k")
    assert upstream.requests[0].body == b'{"sku":7, "meta":{"at":1}}'
    assert node.post("/orders", {"sku": 7, "meta": {"at": 2}}, key="k").is_replay
    assert node.post("/orders", {"sku": 8, "meta": {"at": 1}}, key="k").error == "key_reused"


def test_chosen_headers_are_compared(serve):
    node = serve('defaults.fingerprint_headers = ["account"]')
    errors = [node.post("/", "", {"Account": value}, key="k").error for value in (1, 1, 2, None)]
    assert errors == [None, None, "key_reused", "key_reused"]


@pytest.mark.parametrize("size", [10, 9 << 20])
def test_a_body_that_is_compressed_anew_is_the_same(node, upstream, size):
    def send(last, time):
        body = gzip.compress(b"a" * size + last, 1, mtime=time)
        return node.post("/", body, {"Content-Encoding": "gzip"}, key="k")

    first = send(b"a", 1)
    assert send(b"a", 2).is_replay
    refusal = send(b"b", 1)
    assert (refusal.error, refusal["Picket-Operation"]) == ("key_reused", first["Picket-Operation"])


def test_a_redirect_is_given_again_after_a_crash(node, upstream):
    upstream.answer(307, b"", {"Location": "/new"})
    node.post("/old", key="k")
    assert node.post("/new", key="k").status == 200
    again = node.kill().start().post("/old", key="k")
    assert (again.status, again["Location"], again.is_replay) == (307, "/new", True)


def test_half_a_surrogate_pair_is_kept_in_a_tasks_result(board):
    assert board.use(board.claim("t"), "complete", result="cut \ud83d").status == 200
    assert board.task("t")["result"] == "cut \ud83d"
    assert board.post("/v1/tasks", task="cut \ud83d").error == "bad_request"

"""Where a key comes from, whose it is, and how it reaches the upstream."""

import pytest

ALICE, BOB = {"Authorization": "Bearer alice"}, {"Authorization": "Bearer bob"}


@pytest.mark.parametrize(
    "first, second, is_same",
    [
        ("abc", '"abc"', True),
        ('a"b', r'"a\"b"', True),
        ("k" * 255, "k" * 255, True),
        ("abc", "ABC", False),
        ("a b", "a%20b", False),
        (None, None, False),
    ],
)
def test_keys_are_compared_as_text(node, upstream, first, second, is_same):
    assert node.post("/orders", key=first).status == 200
    assert node.post("/orders", key=second).is_replay == is_same
    assert len(upstream.requests) == (1 if is_same else 2)


def test_a_malformed_key_is_refused(node, upstream):
    for key in ["", '""', '"open', "k" * 256, "é", "a\tb"]:
        assert node.post("/orders", key=key).error == "bad_key", key
    assert node.post("/orders", b"", [("Idempotency-Key", "k")] * 2).error == "bad_key"
    assert not upstream.requests


def test_keys_on_reads_are_ignored(serve):
    node = serve('defaults.key = "required"')
    assert [node.get("/", key=key).json["n"] for key in ("k", "k", "", None)] == [1, 2, 3, 4]
    assert node.post("/").error == "key_required"


def test_a_route_with_keys_off_forwards_every_retry(serve):
    node = serve('defaults.key = "off"')
    assert [node.post("/", key="k").json["n"] for _ in range(2)] == [1, 2]


def test_a_key_may_come_from_the_body_and_a_missing_part_means_no_key(serve, upstream):
    node = serve('defaults.key_from = "order-{json:/ref}"')
    bodies = [{"ref": "é\r\nX: 1"}, {"ref": "é\r\nX: 1"}, {"ref": 7}, {}, {}]
    assert [node.post("/orders", body).json["n"] for body in bodies] == [1, 1, 2, 3, 4]
    forwarded = [request["Idempotency-Key"] for request in upstream.requests]
    assert forwarded == ["order-%C3%A9%0D%0AX:%201", "order-7", None, None]
    assert node.post("/orders", {"ref": "x" * 1024}).error == "bad_key"


def test_a_key_built_from_the_fence_is_the_same_for_every_holder(serve):
    node = serve('defaults.key_from = "{fence}/charge"')
    holders = [("a", 1), ("a", 2), ("b", 1)]
    assert [node.post("/", fence=f, token=t).json["n"] for f, t in holders] == [1, 1, 2]


@pytest.mark.parametrize(
    "setting, forwarded",
    [
        ("", {"Idempotency-Key": '"k"'}),
        ('defaults.forward_key = "Request-Id"', {"Idempotency-Key": None, "Request-Id": '"k"'}),
        ("defaults.forward_key = false", {"Idempotency-Key": None}),
    ],
)
def test_forward_key_says_where_the_upstream_finds_the_key(serve, upstream, setting, forwarded):
    node = serve(setting)
    assert [node.post("/", key='"k"').is_replay for _ in range(2)] == [False, True]
    assert {name: upstream.requests[0][name] for name in forwarded} == forwarded


def test_a_scope_splits_the_key_space(serve):
    node = serve('defaults.scope = "{header:Tenant}"')
    pairs = [("a", "bc"), ("b", "bc"), ("ab", "c"), ("a", "bc")]
    assert [node.post("/", "", {"Tenant": t}, key=k).json["n"] for t, k in pairs] == [1, 2, 3, 1]


@pytest.mark.parametrize(
    "first, second, is_same",
    [
        (ALICE, ALICE, True),
        (ALICE, BOB, False),
        (ALICE, {}, False),
        ({}, ALICE, False),
        ({"X-Api-Key": "a"}, {"X-Api-Key": "b"}, False),
        ({**ALICE, "Api-Key": "a"}, {**ALICE, "Api-Key": "b"}, False),
        ({"Cookie": "id=a"}, {"Cookie": "id=b"}, False),
        ({**ALICE, "Cookie": "id=a"}, {**ALICE, "Cookie": "id=b"}, True),
    ],
)
def test_only_the_same_credential_gets_the_replay(node, upstream, first, second, is_same):
    upstream.answer(201, "private")
    node.post("/orders", "x", first, key="k")
    retry = node.post("/orders", "x", second, key="k")
    assert (b"private" in retry.body) == is_same
    if not is_same:
        assert (retry.error, retry.json["state"]) == ("key_other_credential", "completed")
    assert len(upstream.requests) == 1


def test_a_route_may_replay_to_anyone(serve):
    node = serve('defaults.replay_to = "anyone"')
    node.post("/orders", "x", ALICE, key="k")
    assert node.post("/orders", "x", BOB, key="k").is_replay


def test_a_completed_operation_is_replayed_whatever_the_token(node):
    node.post("/orders", key="k", fence="f", token=1)
    for token, mark in [(2, None), (1, "true"), (None, "true")]:
        retry = node.post("/orders", key="k", fence="f", token=token)
        assert (retry.json, retry["Picket-Stale-Token"]) == ({"n": 1}, mark)


def test_syntax_is_checked_before_the_key_and_the_key_before_the_fence(node):
    node.post("/orders", "x", key="k", fence="f", token=2)
    assert node.post("/orders", "x", key="k", fence="f", token="two").error == "bad_token"
    assert node.post("/orders", "y", key="k", fence="f", token=1).error == "key_reused"


def test_a_refusal_is_not_recorded_as_the_result_of_a_key(node):
    node.put("/file", fence="f", token=2)
    assert node.post("/orders", key="k", fence="f", token=1).error == "stale_token"
    assert node.post("/orders", key="k", fence="f", token=2).json == {"n": 2}


@pytest.mark.parametrize("media_type", [None, "text/plain", "application/x-www-form-urlencoded"])
def test_a_key_in_json_that_cannot_be_read_does_not_pass_for_none(serve, upstream, media_type):
    node, headers = serve('defaults.key_from = "{json:/id}"'), {"Content-Type": media_type}
    assert node.post("/", '{"id": "a", "x": 1, "x": 2}', headers).error == "bad_key"
    assert node.post("/", '{"id": "a"}' + " " * (8 << 20), headers).error == "body_too_large"
    assert not upstream.requests
    assert [node.post("/", '{"id": "a"}', headers).is_replay for _ in range(2)] == [False, True]


def test_a_key_in_a_multipart_form_does_not_pass_for_none(serve, upstream):
    node = serve('defaults.key_from = "{form:id}"')
    body = '--b\r\nContent-Disposition: form-data; name="id"\r\n\r\na\r\n--b--\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert node.post("/", body[:-8], headers).error == "bad_key" and not upstream.requests
    assert [node.post("/", body, headers).is_replay for _ in range(2)] == [False, True]

"""Outside fences: which tokens pass, and how a request comes to stand behind a fence."""

import pytest

LARGEST_TOKEN = 2**63 - 1


@pytest.mark.parametrize(
    "known, sent, error",
    [
        (34, 33, "stale_token"),
        (34, 34, None),
        (34, 35, None),
        (9, 10, None),
        (10, 9, "stale_token"),
        (34, '"34"', None),
        ('"34"', "033", "stale_token"),
        (LARGEST_TOKEN, LARGEST_TOKEN - 1, "stale_token"),
        (34, None, "token_required"),
        (None, None, None),
    ],
)
def test_a_token_is_compared_as_a_number_with_the_highest_known(node, upstream, known, sent, error):
    assert node.put("/file", "new", fence="f", token=known).status == 200
    assert node.put("/file", "old", fence="f", token=sent).error == error
    assert len(upstream.requests) == (1 if error else 2)


def test_a_malformed_token_is_refused_and_creates_no_fence(node, upstream):
    for token in [
        "",
        "0",
        "-1",
        "+1",
        "1.0",
        "1e3",
        "0x1",
        "1 2",
        "1,1",
        '"1',
        "٣",
        2**63,
        2**64,
    ]:
        assert node.put("/file", fence="f", token=token).error == "bad_token", token
    repeated = [("Fencing-Token", 5), ("Fencing-Token", 5)]
    assert node.put("/file", b"", repeated, fence="f").error == "bad_token"
    assert not upstream.requests
    assert node.put("/file", fence="f").status == 200


def test_a_bad_name_is_refused(node, upstream):
    for name in ["", "x" * 1025, "é" * 513, "a\tb", "\udcff", "a\u0085b"]:
        assert node.put("/file", fence=name, token=1).error == "bad_request", name
    repeated = [("Fencing-Name", "a"), ("Fencing-Name", "b")]
    assert node.put("/file", b"", repeated, token=1).error == "bad_request"
    assert not upstream.requests


def test_each_name_is_a_fence_of_its_own(node):
    names = ["job", "Job", "job/1", "jöb", "job%2F1", "'; DROP TABLE fences; --", "x" * 1024]
    for rank, name in enumerate(names):
        assert node.put("/file", fence=name, token=100 - rank).status == 200, name
    for rank, name in enumerate(names):
        assert node.put("/file", fence=name, token=99 - rank).error == "stale_token", name


def test_a_refusal_does_not_reveal_the_current_token(node):
    node.put("/file", fence="f", token=987654321)
    for token in [5, None]:
        refusal = node.put("/file", fence="f", token=token)
        assert refusal.error and "987654321" not in f"{refusal.headers} {refusal.body}"


def test_the_upstream_gets_the_fencing_headers_unchanged(node, upstream):
    node.put("/file", fence="jöb 1", token='"007"')
    sent = upstream.requests[0]
    assert (sent["Fencing-Name"], sent["Fencing-Token"]) == ("jöb 1", '"007"')


def test_a_token_raises_the_fence_even_if_its_write_has_no_effect(node, upstream):
    upstream.answer(403)
    assert node.put("/file", fence="f", token=2).status == 403
    assert node.put("/file", fence="f", token=1).error == "stale_token"


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE", "MKCOL", "PURGE", "get"])
def test_every_method_but_the_reads_is_a_write(node, method):
    node.put("/file", fence="f", token=2)
    assert node.request(method, "/file", fence="f").error == "token_required"


@pytest.mark.parametrize("method", ["GET", "HEAD", "OPTIONS", "TRACE", "PROPFIND"])
def test_a_read_is_checked_and_raises_only_if_it_has_a_token(node, method):
    assert node.request(method, "/file", fence="f", token=2).status == 200
    assert node.put("/file", fence="f", token=1).error == "stale_token"
    assert node.request(method, "/file", fence="f", token=1).error == "stale_token"
    assert node.request(method, "/file", fence="f").status == 200


@pytest.mark.parametrize(
    "rule, request_options, error",
    [
        ("optional", {"token": 1}, "fence_required"),
        ("required", {"fence": "f"}, "token_required"),
        ("required", {"fence": "f", "token": 1}, None),
        ("claim", {"fence": "f"}, "token_required"),
        ("claim", {"fence": "f", "token": 1}, "no_claim"),
        ("off", {"token": "nonsense"}, None),
    ],
)
def test_the_token_setting_says_what_a_write_needs(serve, rule, request_options, error):
    node = serve(f'defaults.token = "{rule}"')
    assert node.put("/file", **request_options).error == error
    assert node.get("/file").status == 200


def test_a_token_that_is_no_claim_creates_no_fence(serve):
    node = serve('route = [{ path = "/claimed", token = "claim" }]')
    assert node.put("/claimed", fence="f", token=9).error == "no_claim"
    assert node.put("/other", fence="f").status == 200


def test_a_route_with_tokens_off_neither_obeys_nor_raises_fences(serve):
    node = serve('route = [{ path = "/free", token = "off" }]')
    node.put("/file", fence="f", token=5)
    assert [node.put("/free", fence="f", token=token).status for token in (1, 9)] == [200, 200]
    assert node.put("/file", fence="f", token=5).status == 200

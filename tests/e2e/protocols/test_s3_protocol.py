"""`protocol = "s3"`, on the wire."""

import gzip
from xml.etree import ElementTree

import pytest
from harness import chunked, eventually

ERROR = b'<?xml version="1.0"?>\n<Error><Code>InternalError</Code></Error>'
FORM = b'--b\r\nContent-Disposition: form-data; name="key"\r\n\r\njobs/7\r\n--b--\r\n'
FORM_TYPE = {"Content-Type": "multipart/form-data; boundary=b"}


@pytest.fixture
def node(serve):
    return serve('defaults = { protocol = "s3", fence = "{path}" }')


def signed(call=None, key_id="KEY", signature="1", names="host", **headers):
    """The headers of one try of the SDK call `call`."""
    authorization = (
        f"AWS4-HMAC-SHA256 Credential={key_id}/20300101/eu-west-1/s3/aws4_request, "
        f"SignedHeaders={names}, Signature={signature}"
    )
    extra = {name.replace("_", "-"): value for name, value in headers.items()}
    return {"Authorization": authorization, "amz-sdk-invocation-id": call, **extra}


def aws_chunked(signature, *pieces):
    form = b"%x;chunk-signature=%s\r\n%s\r\n"
    return b"".join(form % (len(piece), signature, piece) for piece in (*pieces, b""))


def delete_objects(node, *names, **options):
    objects = "".join(f"<Object><Key>{name}</Key></Object>" for name in names)
    body = f'<Delete xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{objects}</Delete>'
    return node.post("/bucket?delete", body, **options)


def state_of(node, answer):
    return node.api.get(f"/v1/operations/{answer['Picket-Operation']}").json["state"]


def test_all_that_is_signed_arrives_untouched(node, upstream):
    target = "/bucket/a//b/../c%20d+e?partNumber=1&uploadId=x%2Fy"
    names = "content-length;host;via;x-amz-meta-a;x-forwarded-for"
    headers = signed("call", names=names, via="1.1 a", x_amz_meta_a="b  c", x_forwarded_for="::1")
    assert node.put(target, "data", headers, host="s3.test", token=1).status == 200
    [request] = upstream.requests
    assert (request.target, request["Host"], request["Content-Length"]) == (target, "s3.test", "4")
    assert {name: request[name] for name in headers} == headers
    assert request["Idempotency-Key"] is None


def test_a_chunked_upload_stays_chunked(node, upstream):
    body = aws_chunked(b"a", b"data")
    headers = signed("call", transfer_encoding="chunked", content_encoding="aws-chunked")
    node.put("/bucket/a", chunked(body, ""), headers)
    [request] = upstream.requests
    assert (request["Transfer-Encoding"], request.body) == ("chunked", body)


def test_a_refusal_is_an_s3_error_in_which_names_stay_text(node):
    node.put("/bucket/%3Ca%3E&", token=2)
    refusal = node.put("/bucket/%3Ca%3E&", token=1)
    error = ElementTree.fromstring(refusal.body)
    assert (refusal.status, refusal["Content-Type"]) == (412, "application/xml")
    assert (error.tag, error.findtext("Code")) == ("Error", "stale_token")
    assert "/bucket/<a>&" in error.findtext("Message")


def test_an_sdks_retry_is_replayed_though_it_is_signed_anew(node, upstream):
    node.put("/bucket/a", "data", signed("call"))
    assert node.put("/bucket/a", "data", signed("call", signature="2")).is_replay
    assert node.put("/bucket/a", "data", signed("call", key_id="RENEWED")).is_replay
    assert node.put("/bucket/a", "data", signed("next call")).json == {"n": 2}
    assert [node.put("/bucket/a", "data", signed()).json["n"] for _ in range(2)] == [3, 4]


def test_an_sdks_id_is_forgotten_with_its_response(serve, upstream):
    node = serve('defaults = { protocol = "s3", keep_response = "200ms" }')
    node.put("/bucket/a", "data", key="k")
    node.put("/bucket/a", "data", signed("call"))
    eventually(lambda: not node.put("/bucket/a", "data", signed("call")).is_replay)
    assert len(upstream.requests) == 3
    assert node.put("/bucket/a", "data", key="k").error == "response_gone"


def test_a_presigned_url_is_compared_without_its_signature(node):
    def put(key_id, day, part):
        signature = f"X-Amz-Credential={key_id}%2F{day}&X-Amz-Date={day}&X-Amz-Signature={day}"
        return node.put(f"/bucket/a?partNumber={part}&{signature}", "data", key="k")

    put("KEY", 1, part=1)
    assert put("KEY", 2, part=1).is_replay
    assert put("KEY", 2, part=2).error == "key_reused"
    assert put("OTHER", 2, part=1).error == "key_other_credential"


def test_an_aws_chunked_body_is_compared_by_its_data(node):
    headers = signed("call", x_amz_content_sha256="STREAMING-AWS4-HMAC-SHA256-PAYLOAD")
    node.put("/bucket/a", aws_chunked(b"a", b"da", b"ta"), headers)
    assert node.put("/bucket/a", aws_chunked(b"b", b"data"), headers).is_replay
    assert node.put("/bucket/a", aws_chunked(b"a", b"da", b"te"), headers).error == "key_reused"


@pytest.mark.parametrize(
    "status, body, coding, state",
    [
        (200, b"<CopyObjectResult><Error/></CopyObjectResult>", None, "completed"),
        (200, b" " * 100_000 + ERROR, None, "unknown"),
        (200, gzip.compress(ERROR), "gzip", "unknown"),
        (503, ERROR.replace(b"InternalError", b"SlowDown"), None, "not_applied"),
    ],
    ids=["result", "padded error", "coded error", "slow down"],
)
def test_only_a_real_success_is_replayed(node, upstream, status, body, coding, state):
    upstream.answer(status, body, {"Content-Encoding": coding})
    first = node.post("/bucket/a?uploadId=1", "", signed("call"))
    assert (first.status, first.body, state_of(node, first)) == (status, body, state)
    retry = node.post("/bucket/a?uploadId=1", "", signed("call"))
    assert (retry.status, retry.is_replay) == (200, state == "completed")


def test_a_delete_of_many_stands_behind_each_objects_fence(node, upstream):
    node.put("/bucket/a&b", token=5)
    for spelling in ("a&amp;b", "&#97;&#38;b", "<![CDATA[a&b]]>", "a<!-- -->&amp;b"):
        assert delete_objects(node, "free", spelling, token=4).error == "stale_token"
        assert delete_objects(node, "free", spelling).error == "token_required"
    assert len(upstream.requests) == 1
    assert node.put("/bucket/free", token=1).status == 200
    assert delete_objects(node, "free", "a&amp;b", token=6).status == 200
    assert node.put("/bucket/free", token=5).error == "stale_token"


@pytest.mark.parametrize(
    "route",
    [
        'path = "/bucket/{name...}"',
        'path = "/bucket/jobs/{name...}"',
        'path = "/bucket/{name...}", methods = ["PUT", "DELETE"]',
    ],
    ids=["bucket", "folder", "methods"],
)
def test_a_delete_of_many_does_not_escape_its_objects_route(serve, upstream, route):
    node = serve(f'route = [{{ {route}, protocol = "s3", fence = "{{name}}" }}]')
    node.put("/bucket/jobs/7", token=5)
    assert delete_objects(node, "jobs/7").error and len(upstream.requests) == 1


def test_a_delete_names_up_to_a_thousand_objects(node):
    assert delete_objects(node, *range(1000), token=2).status == 200
    assert node.put("/bucket/999", token=1).error == "stale_token"
    assert delete_objects(node, *range(1001), token=2).error == "bad_request"


def test_a_delete_that_cannot_be_read_is_refused(node, upstream):
    objects = "<Delete><Object><Key>&a;</Key></Object></Delete>"
    for body in ("", "<Delete/>", objects[:-3], '<!DOCTYPE d [<!ENTITY a "b">]>' + objects):
        assert node.post("/bucket?delete", body).error == "bad_request"
    assert not upstream.requests


@pytest.mark.parametrize("path", ["/{bucket}/{object...}", "/bucket/jobs/{object}"])
def test_a_form_upload_does_not_get_round_its_objects_fence(serve, upstream, path):
    route = f'[[route]]\npath = "{path}"\nfence = "{{path}}"'
    node = serve(f'[defaults]\nprotocol = "s3"\n{route}')
    assert node.post("/bucket", FORM, FORM_TYPE).error == "bad_request"
    assert not upstream.requests


def test_a_form_upload_to_a_bucket_with_no_fence_passes(serve, upstream):
    node = serve('defaults.protocol = "s3"\nroute = [{ path = "/other/{name}", fence = "{name}" }]')
    assert node.post("/bucket", FORM, FORM_TYPE).status == 200
    assert upstream.requests[0].body == FORM


def test_a_post_to_a_bucket_keeps_the_rules_of_its_own_route(serve, upstream):
    node = serve(
        """
        secret = [{ name = "ops", role = "operator", value = "0123456789abcdef" }]
        defaults = { access = "required" }
        route = [{ path = "/bucket/public/{name...}", protocol = "s3", access = "open" }]
        """
    )
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    assert node.post("/bucket", "--b--", headers=form).error == "unauthorized"
    assert delete_objects(node, "public/7").error == "bad_request"
    assert not upstream.requests

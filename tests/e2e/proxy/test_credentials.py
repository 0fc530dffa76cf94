"""No credential is written down in clear."""

import stat

import pytest

CREDENTIALS = {
    "Authorization": "Bearer hush-bearer",
    "X-Api-Key": "hush-x-api-key",
    "Api-Key": "hush-api-key",
    "Cookie": "session=hush-cookie",
    "Tenant": "hush-scope",
}


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_neither_ledger_nor_log_holds_a_credential(serve, upstream, ending):
    node = serve('defaults.scope = "{header:Tenant}"')
    upstream.answer(201, "a-kept-answer", {"Set-Cookie": "session=hush-new-cookie"})
    upstream.answer(401)
    upstream.then(lambda call: call.cut())

    def write(key, token=2, **changes):
        target, body = "/orders?api_key=hush-query", {"card": "hush-body"}
        return node.post(target, body, CREDENTIALS | changes, key=key, fence="f", token=token)

    answers = [write(key) for key in ("a-logged-key", "refused", "cut", "a-logged-key")]
    answers += [write("a-logged-key", Authorization="hush-other"), write("stale", token=1)]
    answers += [write("malformed", Authorization="hush-broken\x01")]
    assert [answer.status for answer in answers] == [201, 401, 504, 201, 422, 412, 400]
    assert not any(b"hush" in answer.body for answer in answers)
    node.access_log(len(answers))
    getattr(node, ending)()

    written = b"".join(file.read_bytes() for file in node.folder.iterdir())
    assert b"a-kept-answer" in written and "a-logged-key" in node.stdout
    assert b"hush" not in written


def test_only_its_owner_can_read_the_ledger(node):
    node.post("/orders", key="k")
    modes = {stat.S_IMODE(file.stat().st_mode) for file in node.folder.glob("picket.db*")}
    assert modes == {0o600}


def test_a_connections_login_is_the_credential_of_its_requests(node):
    ann = node.connect()
    ann.request("GET", "/", None, {"Authorization": "NTLM YW5u"})
    assert [ann.request("POST", "/", key="k").is_replay for _ in range(2)] == [False, True]
    assert node.post("/", key="k").error == "key_other_credential"

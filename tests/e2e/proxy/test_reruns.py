"""Steps and recorded reads, where they meet connections and ledgers. The rules have transcripts."""

import gzip
import uuid

import pytest
from harness import eventually
from harness.board import Board, ok

ROUTES = """
route = [
  { path = "/post", step = "post/{json:/to}", on_unknown = "resend", settle = "0s" },
  { path = "/page", record = true },
]
"""


@pytest.fixture(params=["sqlite", "postgres"])
def node(request, serve):
    is_shared = request.param == "postgres"
    node = serve(ROUTES, ledger=request.getfixturevalue("database").url if is_shared else None)
    yield node
    node.close()


def under(claim):
    return {"fence": claim["task"], "token": claim["token"]}


def post(node, claim, text, headers=None, **options):
    return node.begin(
        "POST", "/post", {"to": "ann", "text": text}, headers, **under(claim), **options
    )


def rerun(board, claim, **fields):
    ok(board.use(claim, "release", **fields))
    return board.claim(claim["task"])


def test_a_rewording_is_refused_after_a_restart_until_the_claim_has_heard(node, board, upstream):
    claim = board.claim("t")
    upstream.answer(201, gzip.compress(b"posted"), {"Content-Encoding": "gzip"})
    first = post(node, claim, "hello").response()["Picket-Operation"]
    node.restart()
    claim = rerun(board, claim)
    refusal = post(node, claim, "hi").response()
    assert (refusal.status, refusal.error) == (422, "maybe_done")
    assert f'{first} (POST "/post" {{"to": "ann", "text": "hello"}})' in refusal.json["detail"]
    assert [each["response"] for each in refusal.json["operations"]] == ["posted"]
    assert board.use(claim, "complete", unless_in_doubt=True).json["in_doubt"] == [first]
    assert post(node, claim, "bye", {"Picket-Heard": first}).response().status == 200
    assert [each["Picket-Heard"] for each in upstream.requests] == [None, None]
    assert board.column("operations", "step") == ["post/ann"] * 2
    ok(board.use(claim, "complete", unless_in_doubt=True))


def test_a_write_whose_client_leaves_is_unheard_at_once(node, board, upstream):
    claim = board.claim("t")
    held = upstream.hold()
    impatient = post(node, claim, "hello", key="a")
    held.wait()
    impatient.close()
    eventually(lambda: board.task("t")["in_doubt"], "the node to notice")
    reworded = post(node, claim, "hi", key="b")
    eventually(lambda: board.waiters() == 1, "the rewording to wait")
    held.release(201, "posted")
    assert reworded.response().error == "maybe_done"
    assert post(node, claim, "hello", key="c").response().body == b"posted"
    assert len(upstream.requests) == 1


def test_each_attempt_has_the_key_that_picket_has_made(node, board, upstream):
    claim = board.claim("t")
    upstream.answer(502)
    post(node, claim, "hello").response()
    assert post(node, rerun(board, claim), "hello", key="new").response().status == 200
    (key,) = {each["Idempotency-Key"] for each in upstream.requests}
    assert len(upstream.requests) == 2 and uuid.UUID(key).version == 4


def test_forget_erases_what_a_refusal_would_show(node, board):
    claim = board.claim("t")
    post(node, claim, "private", key="k").response()
    assert ok(board.post("/v1/operations/forget", prefix="k", note="asked"))["forgotten"] == 1
    refusal = post(node, rerun(board, claim), "other").response()
    assert refusal.error == "maybe_done" and b"private" not in refusal.body


def test_a_write_that_came_with_no_key_is_in_its_scope(serve):
    node = serve('defaults = { step = "post", scope = "{header:Tenant}" }')
    board = Board(node)
    claim = board.claim("t")
    for tenant in "ab":
        post(node, claim, "private", {"Tenant": tenant}).response()
    assert ok(board.post("/v1/operations/forget", scope="a", note="asked"))["forgotten"] == 1
    repeats = [post(node, claim, "private", {"Tenant": tenant}).response() for tenant in "ab"]
    assert [each.status for each in repeats] == [410, 200]


def test_a_write_under_another_secret_than_its_claim_can_say_what_it_has_heard(serve):
    claimer, writer = "claimer-0123456789ab", "writer-0123456789abc"
    secrets = f"""secret = [
        {{ name = "claimer", value = "{claimer}", role = "worker" }},
        {{ name = "writer", value = "{writer}", role = "worker" }},
    ]"""
    node = serve(ROUTES + secrets)
    board, access = Board(node, claimer), {"Picket-Access": writer}
    claim = board.claim("t")
    first = post(node, claim, "hello", access).response()["Picket-Operation"]
    heard = {"Picket-Heard": first, **access}
    assert post(node, rerun(board, claim), "bye", heard).response().status == 200


def test_large_streamed_and_bodiless_answers_are_recorded(node, board, upstream):
    large = b"x" * 300_000
    asks = [("GET", "/page?large"), ("GET", "/page?stream"), ("HEAD", "/page"), ("GET", "/page")]
    upstream.answer(200, large, {"Set-Cookie": "session=1"})
    chunks = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n"
    upstream.then(lambda call: call.finish(chunks))
    upstream.answer(200, b"seven b")
    upstream.answer(204, b"")
    claim = board.claim("t")
    for is_rerun in (False, True):
        answers = [node.request(method, target, **under(claim)) for method, target in asks]
        assert [each.body for each in answers] == [large, b"ab", b"", b""]
        assert answers[2]["Content-Length"] == "7"
        assert bool(answers[0]["Set-Cookie"]) != is_rerun
        assert {(each.is_replay, each["Picket-Operation"]) for each in answers} == {
            (is_rerun, None)
        }
        claim = rerun(board, claim)
    assert board.list("operations") == [] and board.get("/v1/operations/op_1").status == 404


def test_an_error_drops_any_number_of_reads_that_no_write_rests_on(node, board):
    claim = board.claim("t")
    node.get("/page?used", **under(claim))
    board.write(claim)
    for number in range(70):
        node.get(f"/page?{number}", **under(claim))
    claim = rerun(board, claim, error="nonsense")
    asked = [node.get(f"/page?{each}", **under(claim)).is_replay for each in ("used", 0, 69)]
    assert asked == [True, False, False]


def test_two_nodes_share_a_tasks_steps_and_reads(serve, database, upstream):
    nodes = [serve(ROUTES, ledger=database.url) for _ in range(2)]
    claim = Board(nodes[0]).claim("t")
    pages = [node.get("/page", **under(claim)).body for node in nodes]
    for text in map(str, range(10)):
        twins = [post(node, claim, text) for node in nodes]
        assert sorted(each.response().is_replay for each in twins) == [False, True]
    claim = rerun(Board(nodes[1]), claim)
    assert [node.get("/page", **under(claim)).body for node in reversed(nodes)] == pages
    assert len(upstream.requests) == 12
    for node in nodes:
        node.close()

"""Each side of the bounds on messages and records."""

import pytest
from harness import chunked, on_both_paths
from harness.board import Board, ok

CHUNKED = {"Transfer-Encoding": "chunked"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.mark.parametrize("key, error", [(None, "upstream_unreachable"), ("k", "outcome_unknown")])
def test_an_answers_head_may_have_60_kib(node, upstream, key, error):
    start, end = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nLarge: ", b"\r\n\r\n"
    for excess, expected in [(0, None), (1, error)]:
        head = start.ljust((60 << 10) - len(end) + excess, b"x") + end
        upstream.then(lambda call: call.finish(head))
        assert node.post("/", key=key and f"{key}{excess}").error == expected


@on_both_paths
@pytest.mark.parametrize("size, status", [(4000, 200), (4100, 400)])
def test_a_chunks_size_line_may_have_4_kib(node, key, size, status):
    body = b"1;" + b"e" * size + b"\r\nx\r\n" + chunked("")
    assert node.post("/", body, CHUNKED, key=key).status == status


@on_both_paths
@pytest.mark.parametrize("lines, status", [(5400, 200), (5500, 400)])
def test_trailers_may_have_32_kib_in_all(node, key, lines, status):
    body = chunked("x") + b"0\r\n" + b"a: b\r\n" * lines + b"\r\n"
    assert node.post("/", body, CHUNKED, key=key).status == status


@pytest.mark.parametrize("count, error", [(100_000, None), (100_001, "key_reused")])
def test_a_form_of_over_100_000_fields_compares_by_bytes(node, count, error):
    fields = [f"f{number}=1" for number in range(count)]
    assert node.post("/", "&".join(fields), FORM, key="k").status == 200
    assert node.post("/", "&".join(reversed(fields)), FORM, key="k").error == error


@pytest.mark.parametrize("size, error", [(8 << 20, None), ((8 << 20) + 1, "key_reused")])
def test_json_of_over_8_mib_compares_by_bytes(node, size, error):
    headers = {"Content-Type": "application/json"}
    assert node.post("/", "[1]".ljust(size), headers, key="k").status == 200
    assert node.post("/", "[1]".rjust(size), headers, key="k").error == error


def test_an_operation_is_resent_until_32_attempts_are_unknown(serve, upstream):
    node = serve('defaults.on_unknown = "resend"')
    upstream.handler = lambda call: call.release(502)
    answers = [node.post("/", key="k") for _ in range(33)]
    assert [answer.error for answer in answers] == [None] * 32 + ["outcome_unknown"]
    assert len(upstream.requests) == 32


def test_attempts_without_effect_are_not_limited_but_only_32_are_kept(node, upstream):
    upstream.handler = lambda call: call.release(400)
    answers = [node.post("/", key="k") for _ in range(40)]
    operation = ok(Board(node).get(f"/v1/operations/{answers[-1]['Picket-Operation']}"))
    assert (len(upstream.requests), len(operation["attempts"])) == (40, 32)


def test_a_page_of_large_tasks_ends_early_and_the_list_goes_on(board):
    for number in range(20):
        board.add(f"t{number}", payload="x" * 500_000)
    sizes = [len(page) for page in board.pages("tasks")]
    assert sum(sizes) == 20 and max(sizes) < 20

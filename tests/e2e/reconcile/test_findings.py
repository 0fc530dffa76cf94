"""`picket findings`, the write-up of unknown outcomes."""

import json

from harness import eventually
from harness.board import Board, ok


def resolve(node, operation, outcome, note):
    ok(Board(node).post(f"/v1/operations/{operation}/resolve", outcome=outcome, note=note))


def test_writes_with_clear_answers_leave_no_finding(node):
    node.post("/orders", key="k")
    assert node.run("findings").stdout == "# Findings\n\nNo route has had an unknown outcome.\n"


def test_each_route_has_its_key_scheme_count_and_resolutions(probing, shop, reconciled):
    node = probing(route='key_from = "order/{id}"')
    reconciled(node, shop.lose(node, "/orders/1", then=(200, "there")))
    shop.shows = (404, "")
    resolve(node, shop.lose(node, "/orders/2"), "not_applied", "not in the books")
    shop.lose(node, "/orders/3")
    resolve(node, shop.lose(node, "/mails"), "applied", "it was delivered")
    _, orders, others = node.run("findings").stdout.split("\n## ")
    assert orders.startswith("`/orders/{id}`\n\nKey scheme: `order/{id}`\n\nUnknown outcomes: 3\n")
    for ending in "found applied by a probe", "found not applied by an operator", "still unknown":
        assert f"| {ending} | 1 |" in orders
    assert "Note: not in the books" in orders and "Note: it was delivered" in others
    assert others.startswith("`defaults`\n\nKey scheme: `{header:Idempotency-Key}`")


def test_a_commands_key_scheme_is_its_flag(node):
    node.run("once", "--key", "k", "--", "sh", "-c", "kill -KILL $$")
    assert "Key scheme: `picket once --key`" in node.run("findings").stdout


def test_a_finding_outlives_its_operation_and_a_crash(serve, shop):
    node = serve('defaults = { keep_response = "50ms", keep_key = "50ms" }')
    operation = shop.lose(node)
    resolve(node, operation, "applied", "on the statement")
    eventually(lambda: node.api.get(f"/v1/operations/{operation}").status == 404)
    [finding] = json.loads(node.kill().start().run("findings", "--json").stdout)["items"]
    assert (finding["operation"], finding["key"]) == (operation, "k")
    assert finding["resolution"]["note"] == "on the statement"


def test_a_resend_that_is_answered_ends_the_doubt(serve, shop):
    node = serve('defaults = { on_unknown = "resend" }')
    shop.lose(node)
    shop.send(node)
    assert "| settled by a resend or a late answer | 1 |" in node.run("findings").stdout


def test_keys_and_notes_cannot_add_markup(node, shop):
    note = "<img src=x>\n## forged\n[a](b) \x1b[2J"
    resolve(node, shop.lose(node, key="a`<b>`c"), "applied", note)
    text = node.run("findings").stdout
    assert "key `` a`<b>`c ``" in text and "\x1b" not in text
    assert [line for line in text.splitlines() if line[:1] == "#"] == [
        "# Findings",
        "## `defaults`",
    ]
    assert "\\<img src=x\\>" in text and "\\[a\\](b)" in text

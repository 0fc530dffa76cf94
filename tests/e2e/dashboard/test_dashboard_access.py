"""The dashboard with secrets, over TLS, on a cluster, and when the node or its ledger is down."""

import signal

import pytest
from harness.board import Board
from harness.certificates import Certificate
from harness.postgres import Postgres

pytestmark = pytest.mark.full

SECRETS = """
    secret = [
        { name = "ops", value = "an-operators-secret", role = "operator" },
        { name = "crawlers", value = "the-crawlers-secret", role = "worker", prefix = "crawl/" },
    ]
"""


def test_secrets_over_tls_are_named_scoped_and_stored_nowhere(page, serve, lose, tmp_path):
    root = Certificate.root(tmp_path)
    own = root.issue()
    config = f'{SECRETS}    tls = {{ cert = "{own.chain}", key = "{own.key}" }}'
    node = serve(config, tls=root.client_context())
    lose(node, "charge-1", fence="billing/1", token=987654)
    page.open(node)
    assert page.has_focus("#sign-in input") and not page.texts("nav")
    page.sign_in("a-mistyped-secret\u2026")
    page.wait_for("#sign-in", "The node does not know that secret.")
    page.sign_in("the-crawlers-secret")
    page.wait_for("#attention", "Nothing under crawl/ needs attention This secret sees only")
    assert page.text("#caller") == "crawlers, worker, only crawl/"
    lose(node, "page-1", fence="crawl/1", token=987654)
    page.go("view=unknown").wait_for("#unknown", "A verdict needs an operator's secret.")
    shown = page.text("body")
    assert "page-1" in shown and not page.texts("#screen form")
    assert not [word for word in ("charge-1", "987654", "null", "undefined") if word in shown]

    page.click("#sign-out")
    page.wait_for("#status", "Locked")
    page.sign_in("an-operators-secret")
    page.wait_for("#unknown", "2 unknown writes")
    stores = "return [localStorage.length, sessionStorage.length, document.cookie, location.href]"
    assert page.run(stores) == [0, 0, "", f"https://{node.api.authority}/#view=unknown"]
    node.configure(config.replace("an-operators-secret", "the-operators-next-secret"))
    node.signal(signal.SIGHUP)
    page.wait_for("#status", "Locked")
    assert "page-1" not in page.browser.page_source

    node.stop()
    page.sign_in("any-secret-at-all")
    page.wait_for("#sign-in", "The node does not answer. The secret was not checked.")
    assert not page.texts("nav")


def test_a_node_that_hangs_leaves_the_last_view_and_a_warning_until_it_is_back(page, node, board):
    board.claim("crawl/7", owner="worker-a")
    page.open(node, "#view=tasks").wait_for("#tasks", "worker-a")
    node.signal(signal.SIGSTOP)
    try:
        page.wait_for("#trouble", "The node does not answer. It was last well at")
        assert page.text("#status") == "Stale" and "worker-a" in page.text("#tasks")
    finally:
        node.signal(signal.SIGCONT)
    page.wait_for("#status", "Live")
    assert page.text("#trouble") == ""


def test_any_node_shows_the_cluster_and_says_when_the_ledger_is_down(page, serve, lose):
    with Postgres() as server:
        url = server.create_database().url
        one, other = serve(ledger=url), serve(ledger=url)
        Board(one).add("t", pool="crawl")
        lose(one, "a"), lose(other, "b")
        page.open(other).wait_for("#pools", "crawl 0% of 1 done")
        page.click("#attention li a", "2 unknown writes to the default route")
        page.click("[data-key=many] [value=applied]")
        page.press("TAB", "in the books")

        server.stop()
        page.wait_for("#trouble", "The ledger cannot be written.")
        page.press("ENTER")
        page.wait_for("[data-key=many] output", "Nothing was changed.")
        assert page.text("#status") == "Stale"
        page.click("nav a", "Overview")
        page.wait_for("#attention .problem", "ledger")
        page.browser.back()

        server.start()
        page.wait_for("#status", "Live")
        assert page.text("#trouble") == ""
        page.click("[data-key=many] button", "Preview")
        page.click(".proposal .primary")
        page.wait_for("#done", "Resolved 2 writes as applied.")
        assert one.post("/charges", "x", key="b").is_replay
        one.stop(), other.stop()

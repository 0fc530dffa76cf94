"""The dashboard of a node that has secrets."""

import signal

import pytest

pytestmark = pytest.mark.full

SECRETS = """
    [[secret]]
    name = "ops"
    value = "an-operators-secret"
    role = "operator"

    [[secret]]
    name = "crawlers"
    value = "the-crawlers-secret"
    role = "worker"
    prefix = "crawl/"
"""


@pytest.fixture
def node(serve, lose):
    node = serve(SECRETS)
    lose(node, "page-1", fence="crawl/1", token=987654)
    lose(node, "charge-1", fence="billing/1", token=987654)
    return node


def test_the_page_asks_until_it_has_a_known_secret(page, node):
    page.open(node)
    assert page.has_focus("#sign-in input") and not page.texts("#board")
    page.sign_in("a-mistyped-secret\u2026")
    page.wait_for("#sign-in", "The node does not know that secret.")
    page.sign_in("an-operators-secret")
    page.wait_for("#unknown", "with token 987654")
    assert len(page.texts("#unknown form")) == 2 and not page.texts("#sign-in")


def test_the_secret_is_stored_nowhere_and_signing_out_forgets_it(page, node):
    page.open(node).sign_in("an-operators-secret")
    page.wait_for("#unknown", "page-1")
    stores = "return [localStorage.length, sessionStorage.length, document.cookie, location.href]"
    assert page.run(stores) == [0, 0, "", f"{node.api.url}/"]
    page.find("#sign-out").click()
    page.wait_for("#status", "Locked")
    assert "page-1" not in page.browser.page_source


def test_a_worker_sees_its_prefix_with_no_token_form_or_timeline(page, node):
    page.open(node).sign_in("the-crawlers-secret")
    page.wait_for("#unknown", "Resolving needs an operator's secret.")
    assert page.text("#status") == "Live" and not page.texts("#unknown form")
    assert page.text("#timeline") == "Timelines need an operator's secret."
    board = page.text("#board")
    assert "page-1" in board
    assert not [word for word in ("charge-1", "987654", "null", "undefined") if word in board]


def test_a_secret_that_is_withdrawn_clears_the_page(page, node):
    page.open(node).sign_in("an-operators-secret")
    page.wait_for("#unknown", "page-1")
    node.configure(SECRETS.replace("an-operators-secret", "the-operators-next-secret"))
    node.signal(signal.SIGHUP)
    page.wait_for("#status", "Locked")
    assert "page-1" not in page.browser.page_source

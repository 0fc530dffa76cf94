"""Unknown outcomes on the dashboard: their evidence, and the form that resolves them."""

import pytest

pytestmark = pytest.mark.full


def fill(page, outcome, note):
    page.find(f"#unknown [value={outcome}]").click()
    page.find("#unknown [name=note]").send_keys(note)


def test_an_unknown_outcome_comes_first_with_its_attempts(page, node, lose):
    operation = lose(node, "charge-7", fence="order/7", token=34)
    [attempt] = node.api.get(f"/v1/operations/{operation}").json["attempts"]
    page.open(node).wait_for("#board > :first-child", "POST /charges unknown")
    evidence = page.text("#unknown dl")
    assert f"Key charge-7 Fence order/7 Attempt 1 {attempt['cause']}" in evidence
    assert "with token 34" in evidence and "Holds back higher tokens" in evidence
    assert page.find(f"#unknown time[datetime='{attempt['settles_at']}']")
    assert page.browser.title == "(1) picket"


def test_a_kept_request_is_shown_as_text(page, serve, upstream):
    node = serve('defaults = { keep_request = "1KiB" }')
    upstream.answer(502)
    node.post("/charges?ref=7", "<b>book</b>", key="k")
    page.open(node).find("#unknown [data-key=Request] summary").click()
    page.wait_for("#unknown [data-key=Request]", "?ref=7 <b>book</b>")


def test_the_keyboard_alone_resolves_an_outcome(page, node, lose):
    operation = lose(node, "k")
    page.open(node).find("#unknown form")
    page.press("TAB", "TAB", "DOWN", "TAB", "not in the books", "ENTER")
    page.wait_for("#done", f"Resolved {operation} as not applied.")
    page.wait_for("#unknown", "None. No write")
    assert page.has_focus("#unknown-title")
    resolution = node.api.get(f"/v1/operations/{operation}").json["resolution"]
    assert (resolution["outcome"], resolution["note"]) == ("not_applied", "not in the books")


def test_retries_get_the_answer_that_the_form_sets(page, node, lose):
    lose(node, "k")
    fill(page.open(node), "applied", "seen")
    page.find("#unknown .reply summary").click()
    page.find("#unknown [name=status]").send_keys("201")
    page.find("#unknown [name=body]").send_keys('{"id": 7}')
    page.find("#unknown button").click()
    page.wait_for("#done", "as applied.")
    retry = node.post("/charges", "x", key="k")
    assert (retry.status, retry["Content-Type"], retry.json) == (201, "application/json", {"id": 7})


def test_a_refused_form_says_why_and_keeps_its_text(page, node, lose):
    lose(node, "k")
    fill(page.open(node), "applied", "seen")
    page.find("#unknown .reply summary").click()
    page.find("#unknown [name=body]").send_keys("text")
    page.find("#unknown [name=status]").send_keys("204", "\n")
    page.wait_for("#unknown output", "cannot go with this status")
    lose(node, "later")
    page.wait_for("#unknown", "later")
    assert "cannot go with this status" in page.text("#unknown output")
    assert page.find("#unknown [name=note]").get_property("value") == "seen"


def test_a_refresh_keeps_the_focus_and_a_half_typed_form(page, node, lose):
    first, second = lose(node, "first"), lose(node, "second")
    form = f"[data-resolves='{second}']"
    page.open(node).find(f"{form} [value=applied]").click()
    page.find(f"{form} [name=note]").send_keys("half")
    node.api.post(f"/v1/operations/{first}/resolve", {"outcome": "applied", "note": "seen"})
    lose(node, "third")
    page.wait_for_all("#unknown [data-key=Key] dd", ["second", "third"])
    page.press(" typed", "ENTER")
    page.wait_for("#done", f"Resolved {second} as applied.")
    assert node.api.get(f"/v1/operations/{second}").json["resolution"]["note"] == "half typed"


def test_a_begun_form_stays_but_is_disabled_when_another_operator_was_first(page, node, lose):
    operation = lose(node, "k")
    fill(page.open(node), "not_applied", "half")
    node.api.post(f"/v1/operations/{operation}/resolve", {"outcome": "applied", "note": "theirs"})
    page.wait_for("#unknown", "applied: theirs")
    assert page.find("#unknown [name=note]").get_property("value") == "half"
    assert not page.find("#unknown .primary").is_enabled()
    page.find("#unknown [type=reset]").click()
    page.wait_for("#unknown", "None. No write")


def test_a_page_that_is_out_of_date_does_not_free_a_completed_key(page, node, lose):
    operation = lose(node, "k")
    page.open(node).find("#pause").click()
    page.wait_for("#status", "Paused")
    node.api.post(f"/v1/operations/{operation}/resolve", {"outcome": "applied", "note": "theirs"})
    fill(page, "not_applied", "mine\n")
    page.wait_for("#unknown output", "Nothing was changed")
    assert node.post("/charges", "x", key="k").is_replay


def test_many_unknown_outcomes_are_shown_oldest_first(page, node, lose):
    keys = [f"k{number}" for number in range(7)]
    for key in keys:
        lose(node, key)
    page.open(node).wait_for("#unknown", "The oldest 5 of 7.")
    page.find("#unknown .more").click()
    page.wait_for_all("#unknown [data-key=Key] dd", keys)


def test_a_probes_finding_and_answer_are_shown_as_evidence(page, serve, upstream, lose):
    node = serve(
        """
        [[route]]
        path = "/charges/{id}"
        probe = { get = "/books/{id}", applied_if = "exists" }
        """
    )
    upstream.handler = lambda call: call.release(404, "<b>no such charge")
    lose(node, "k", "/charges/7")
    node.api.post("/v1/reconcile")
    page.open(node).wait_for("#unknown [data-key=Probe]", "Found nothing.")
    assert "GET /books/7, applied if exists Ran " in page.text("#unknown [data-key=Probe]")
    page.find("#unknown [data-key=Probe] summary").click()
    page.wait_for("#unknown [data-key=Probe]", "Its answer: 404 <b>no such charge")

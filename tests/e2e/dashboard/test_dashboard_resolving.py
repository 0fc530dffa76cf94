"""Unknown writes on the dashboard: their evidence, and verdicts on one and on many."""

import signal

import pytest
from harness.board import Board, ok

pytestmark = pytest.mark.full

MANY = "[data-key=many]"
MAY_RELOAD = "return dispatchEvent(new Event('beforeunload', {cancelable: true}))"
THEIRS = {"outcome": "applied", "note": "theirs"}


def card(operation):
    return f"article[data-key={operation}]"


def fill(page, within, outcome, note):
    page.click(f"{within} [value={outcome}]")
    page.find(f"{within} [name=note]").send_keys(note)


def test_an_outage_is_one_line_and_takes_one_verdict_after_a_preview(page, serve, upstream, lose):
    node = serve('defaults = { settle = "0s" }\nroute = [{ path = "/charges" }]')
    board = Board(node)
    other = lose(node, "mail", "/mails")
    held = upstream.hold()
    slow = node.begin("POST", "/charges", b"", key="slow")
    held.wait()
    upstream.handler = lambda call: call.release(502)
    board.add("order/1")
    for _ in range(3):
        claim = board.claim(pool="default")
        board.write(claim, "/charges", key="charge/0")
        board.use(claim, "release")
    for number in range(1, 120):
        node.post("/charges", key=f"charge/{number}")

    page.open(node).wait_for(".tiles", "121 unknown writes 1 blocked task 0 failed tasks")
    assert page.browser.title == "(122) picket"
    page.wait_for("#attention li", "120 unknown writes to /charges got 502 · 1 task blocked")
    page.tab_to("#attention li a", "/charges").press("ENTER")
    page.find("[name=since]").clear()
    page.until(lambda: "since" not in page.browser.current_url, "wider filter")
    fill(page, MANY, "not_applied", "no server\n\n")
    page.wait_for(".proposal", "Mark 120 writes as not applied?")
    assert "120 to /charges" in page.text(".proposal") and "charge/0" in page.text(".proposal")

    held.cut()
    slow.response()
    ok(board.post("/v1/operations/resolve", prefix="charge/77", **THEIRS))  # so 120 are left
    page.press("TAB", "ENTER")
    page.wait_for(f"{MANY} output", "Nothing was resolved: the writes changed after the preview.")
    assert len(board.list("operations", state="unknown")) == 121

    node.signal(signal.SIGSTOP)
    try:
        page.click(f"{MANY} button", "Preview")
        page.click(f"{MANY} [value=applied]")
    finally:
        node.signal(signal.SIGCONT)
    page.wait_for(".proposal", "Mark 120 writes as applied?")
    page.tab_to(".proposal button", "Back").press("ENTER", "ENTER")
    page.wait_for(".proposal", "Among them: slow")
    later = lose(node, "later")
    page.press("TAB", "ENTER")
    page.wait_for("#done", "Resolved 120 writes as applied.")
    assert board.column("operations", "id", state="unknown") == [other, later]
    page.click("nav a", "Overview")
    page.wait_for(".tiles", "2 unknown writes 0 blocked tasks")
    assert page.text("#done") == ""


def test_a_verdict_shows_its_evidence_checks_its_form_and_keeps_the_place(page, serve, upstream):
    node = serve(
        """
        defaults = { keep_request = "1KiB" }
        route = [{ path = "/charges/{id}", probe = { get = "/books/{id}", applied_if = "exists" } }]
        """
    )
    upstream.handler = lambda call: call.release(404 if call.request.method == "GET" else 502, "no")
    writes = [node.post(f"/charges/{n}?ref=7", "<b>book", key=f"k{n}") for n in range(6)]
    ids = [each["Picket-Operation"] for each in writes]
    keyless = node.put("/stock", fence="stock", token=34)["Picket-Operation"]
    page.emulate(height=500)
    page.open(node, "#view=unknown").click("#unknown header button")
    page.wait_for("#done", "Probed 6 writes: 0 applied, 0 not applied, 7 still unknown.")
    third = card(ids[2])
    page.wait_for(third, "Probe Found nothing.")
    assert "Request ?ref=7 <b>book Attempt 1 The upstream answered 502" in page.text(third)

    fill(page, third, "applied", "  \n")
    page.wait_for(f"{third} output", "Write a note")
    page.press("seen")
    assert page.text(f"{third} output") == ""
    page.click(f"{third} .reply summary")
    page.find(f"{third} [name=body]").send_keys('{"id": 7}')
    page.find(f"{third} [name=status]").send_keys("204\n")
    page.wait_for(f"{third} output", "The body cannot go with this status. Nothing was changed.")
    page.press("BACKSPACE", "1", "ENTER")
    page.wait_for("#done", f"Resolved {ids[2]} as applied.")
    page.until(lambda: page.has_focus(card(ids[3])), "focus on the next write")
    assert page.run("return scrollY") > 0
    retry = node.post("/charges/2?ref=7", "<b>book", key="k2")
    assert (retry.status, retry["Content-Type"], retry.json) == (201, "application/json", {"id": 7})

    page.go(f"operation={keyless}").wait_for("#operation", "so a retry is sent again either way")
    assert "with token 34. Holds back higher tokens" in page.text("#operation")
    page.press("TAB", "TAB", "SPACE", "TAB", "in the log", "ENTER")
    page.wait_for("#operation", "Verdict Applied: in the log")
    assert "The upstream answered 502" in page.text("#operation")


def test_a_note_outlasts_refreshes_pages_and_another_operator(page, node, board, lose):
    first, second = lose(node, "first"), lose(node, "second")
    note = f"{card(second)} [name=note]"
    fill(page.open(node, "#view=unknown"), card(second), "not_applied", "half")
    ok(board.post(f"/v1/operations/{first}/resolve", **THEIRS))
    lose(node, "third")
    page.wait_for_all("#unknown [data-key=Key] dd", ["second", "third"])
    page.press(" typed", "ESCAPE")
    page.click(f"{card(second)} h3 a")
    page.find("#operation [name=note]").send_keys(" here")
    page.browser.back()
    page.wait_for("#unknown", "third")
    assert page.value(note) == "half typed here" and not page.run(MAY_RELOAD)
    assert page.find(f"{card(second)} [value=not_applied]").is_selected()

    page.click("#pause")
    ok(board.post(f"/v1/operations/{second}/resolve", **THEIRS))
    page.find(note).send_keys("\n")
    page.wait_for(card(second), "This write is completed now, so your verdict is not recorded.")
    assert page.text("#status") == "Paused" and page.value(note) == "half typed here"
    assert node.post("/charges", "x", key="second").is_replay
    page.click(f"{card(second)} button", "Discard")
    page.wait_for_all("#unknown [data-key=Key] dd", ["third"])
    assert page.run(MAY_RELOAD)


def test_a_verdict_closes_no_attempt_that_the_operator_has_not_seen(page, serve, upstream, lose):
    node = serve(
        """
        defaults = { on_unknown = "resend" }
        route = [{ path = "/jobs", outcome = [{ when = { status = 202 }, is = "pending" }] }]
        """
    )
    board = Board(node)
    operation = lose(node, "k")
    fill(page.open(node, f"#operation={operation}"), "#operation", "not_applied", "not in the log")
    page.click("#pause")
    lose(node, "k")
    page.find("[name=note]").send_keys("\n")
    page.wait_for("#operation", "It has been sent again. Look at attempt 2, and choose anew.")
    assert board.column("operations", "state") == ["unknown"]
    assert not page.find("[value=not_applied]").is_selected()
    fill(page, "#operation", "not_applied", " at all\n")
    page.wait_for("#operation", "Not applied: not in the log at all")

    held = upstream.hold()
    node.begin("POST", "/charges", b"", key="hangs")
    held.wait()
    page.go("view=writes&state=in_flight").click("#writes a", "hangs")
    page.find("#operation [name=note]").send_keys("its server is gone\n")
    page.wait_for("#operation", "What does the upstream show?")

    upstream.answer(202)
    job = node.post("/jobs", key="job")["Picket-Operation"]
    page.go(f"operation={job}").wait_for("#operation", f"picket operations resolve {job}")

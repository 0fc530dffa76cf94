"""What the dashboard shows: the overview, tasks, timelines and searches."""

import pytest
from harness.board import Board, ok

pytestmark = pytest.mark.full

TITLES = "#history li > p:first-child > strong"


def test_a_newcomer_is_told_what_to_send_and_sees_it_arrive(page, node):
    page.open(node).wait_for("#welcome", f"curl -i {node.url}/")
    page.wait_for("#attention", "Nothing needs attention")
    page.wait_for("#traffic", "Forwarded 0 Replayed 0 Refused 0 Passed 0")
    assert page.text("#caller") == "Local operator"
    node.get("/")
    for path in "/a", "/a", "/a", "/other":
        node.put(path, key="k", fence="f", token=2**63 - 1)
    page.wait_for("#traffic", "Forwarded 1 Replayed 2 Refused 1 Passed 1")
    page.wait_for_all("#welcome", [])
    lines = """return [...document.querySelectorAll("polyline")]
        .filter((line) => [...line.points].some((point) => point.y < 100)).length"""
    page.until(lambda: page.run(lines) == 4, "four lines above the floor")
    page.click("#recent-events a", "f")
    page.wait_for("#standing", f"Token {2**63 - 1}")


def test_pools_are_counted_exactly_and_cancelled_and_reopened(page, node, board):
    tasks = [{"task": f"t/{number:03}", "pool": "crawl"} for number in range(500)]
    ok(board.post("/v1/tasks", tasks=[*tasks, {"task": "u", "pool": "other"}]))
    for number in range(100, 105):
        board.use(board.claim(f"t/{number}"), "complete")
    board.use(board.claim("t/498"), "release", fail=True, error="no robots")
    board.claim("t/499", owner="bob")
    page.open(node).wait_for(
        "#pools", "crawl 1% of 500 done 493 open 1 claimed 1 failed 5 completed"
    )
    page.wait_for("#attention", "1 failed task in crawl")
    page.click("#pools a", "crawl")
    page.wait_for("#tasks tbody", "t/498 no robots failed crawl ann 1 t/499 claimed crawl bob for")

    def order(verb, question, report):
        page.click("#tasks summary", verb)
        page.find("details[open] [name=note]").send_keys("as agreed\n")
        page.wait_for(".proposal", question)
        page.click(".proposal .primary")
        page.wait_for("#done", report)

    order("Cancel", "Cancel 494 unfinished tasks in crawl?", "Cancelled 494 tasks.")
    assert board.task("u")["state"] == "open"
    page.find("[name=prefix]").send_keys("t/0", "\n")
    page.find("[name=state]").send_keys("Cancelled")
    page.wait_for("#tasks h2", "100 cancelled tasks")
    for rows in 50, 100:
        page.click("#tasks .more")
        page.until(lambda: len(page.texts("#tasks tbody tr")) == rows, f"{rows} rows")
    page.wait_for("#tasks .more", "That is all")
    assert page.has_focus("#tasks .more") and page.run("return scrollY") > 0

    page.run("document.querySelector('[data-key=\"t/099\"] a').focus()")
    place = page.run("return scrollY")
    page.press("ENTER")
    page.click("#standing summary", "Reopen")
    page.find("#standing [name=note]").send_keys("this one\n")
    page.wait_for("#history", "this one")
    page.browser.back()
    page.wait_for("#tasks h2", "99 cancelled tasks")
    assert page.run("return scrollY") > place / 2
    order("Reopen", "Reopen 99 cancelled tasks in crawl under t/0?", "Reopened 99 tasks.")
    assert ok(board.get("/v1/tasks/summary", pool="crawl"))["open"] == 100


def test_a_task_has_one_timeline_that_names_workers_and_folds_refusals(page, serve):
    node = serve(
        'route = [{ path = "/post", step = "post", on_reworded = "replay", max_per_task = 1 }]'
    )
    board = Board(node)
    board.add("t", payload={"id": 2**64 + 1})
    old = board.claim("t", owner="ann")
    board.write(old, "/post", body="hello")
    ok(board.use(old, "renew", checkpoint=["posted"]))
    board.expire(old)
    new = board.claim("t", owner="bob")
    assert board.write(new, "/post", body="hi there").is_replay
    for _ in range(40):
        assert board.write(old, "/pay", key="t/pay").error == "stale_token"
    board.write(new, "/pay", key="t/pay")
    ok(board.use(new, "complete", result={"paid": True}))

    story = "Added, Claimed, Step, Lease expired, Taken over, Reworded, Refused 40 times, Write"
    ending = ["Completed", "Latest checkpoint", "Result"]
    page.open(node, "#task=t").wait_for_all(TITLES, story.split(", ") + ending)
    refusal = page.text("#history .refusal")
    assert "times ann" in refusal and 'Stale token: POST "/pay" with the key "t/pay"' in refusal
    assert page.texts("#history pre") == ['["posted"]', '{"paid":true}']
    page.wait_for("#standing", f'Payload {{"id":{2**64 + 1}}}')
    page.open(node, "?#view=events&kind=refusal").wait_for("#events", "Refused 40 times ann t")


def test_one_search_finds_keys_tasks_ids_and_unknown_writes(page, node, board, upstream, lose):
    upstream.answer(201, "made it", {"Location": "/orders/7"})
    exact = node.post("/orders", key="a&b+1")["Picket-Operation"]
    for number in range(12):
        node.post("/", key=f"a&b+1/{number}")
    lose(node, "a&b+1/lost"), lose(node, "other")
    for number in range(20):  # so large that a page of them ends early
        board.add(f"a&b+1/{number:02}", payload="x" * 270_000)
    page.open(node).wait_for("#attention", "2 unknown writes")
    page.press("/", "a&b+1 ")
    page.wait_for_all("#screen > * > :nth-child(2) a", ["a&b+1"])
    page.wait_for("#unknown", "1 unknown write to")
    page.click("#tasks .more")
    page.until(lambda: len(page.texts("#tasks td a")) == 20, "20 tasks")
    page.browser.refresh()
    page.wait_for("#writes", "a&b+1/lost")
    assert page.value("#search input") == "a&b+1"

    page.press("/", exact, "ENTER")
    page.wait_for_all("h1", [exact])
    page.click("#operation summary")
    page.wait_for("#operation pre", "Location: /orders/7")
    page.press("/", "nothing")
    page.wait_for("#exact", "No key, task, fence or id starts with nothing.")
    page.press("ESCAPE")
    page.wait_for("#operation pre", "made it")
    page.go("prefix=+").wait_for("#attention", "2 unknown writes")
    page.go("view=unknown&since=noon").wait_for("#unknown", "The start of the period must be")


def test_users_text_stays_text_and_long_names_fit_a_phone(page, serve, lose):
    node = serve('defaults = { keep_request = "1KiB" }')
    board = Board(node)
    text = "<img/src=x><b>'&amp;"
    name = text + "n" * 200 + "end"
    board.add(name, pool=name, payload=name)
    claim = board.claim(name, owner=f"{text}\u202e")
    operation = lose(node, name, f"/{'p' * 200}?{'q' * 200}", fence=name, token=claim["token"])
    page.emulate(320, scheme="dark")
    page.open(node).wait_for("#recent-events", f"{text}\\u202e")
    page.wait_for("#recent-writes", f"{text}nnnnnnnn…{'n' * 24}end")
    views = {
        "": "#pools",
        "view=unknown": "#unknown",
        "view=tasks": "#tasks",
        "view=writes": "#writes",
        "prefix=<img": "#tasks",
        f"operation={operation}": "#operation",
    }
    overflow = "const root = document.documentElement; return root.scrollWidth - root.clientWidth"
    for address, section in [*views.items(), (None, "#standing")]:
        page.click("#operation dd a") if address is None else page.go(address)
        page.wait_for(section, "<img/src=x>")
        assert page.run("return document.querySelectorAll('img, b').length") == 0
        assert page.run(overflow) == 0, address

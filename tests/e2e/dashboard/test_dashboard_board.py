"""What the dashboard shows: tasks, writes, searches and timelines."""

import re

import pytest

from harness import eventually

pytestmark = pytest.mark.full


def claim(node, task, owner, ttl_ms=3_600_000):
    body = {"task": task, "owner": owner, "ttl_ms": ttl_ms, "wait_ms": 20_000}
    return node.api.post("/v1/claims", body).json["token"]


def test_a_claim_appears_with_its_owner_and_its_age(page, node):
    page.open(node).wait_for("#tasks", "No tasks yet.")
    token = claim(node, "crawl/7", "worker-a")
    page.wait_for("#tasks", "worker-a")
    name, state, owner, held, *rest = page.texts("#tasks td")
    assert [name, state, owner, *rest] == ["crawl/7", "claimed", "worker-a", str(token), "1"]
    assert re.fullmatch(r"(\dm )?\d+s (1h 0m|5\dm \d+s) left", held)
    eventually(lambda: page.texts("#tasks td")[3].split()[0] != held.split()[0], "the age to rise")


def test_claimed_tasks_come_first_and_the_rest_on_request(page, node):
    names = [f"a/{number:02}" for number in range(12)]
    for name in names:
        node.api.post("/v1/tasks", {"task": name})
    claim(node, "z", "worker-a")
    page.open(node).wait_for_all("#tasks td a", ["z", *names[:9]])
    page.find("#tasks .more").click()
    page.wait_for_all("#tasks td a", ["z", *names])
    assert not page.texts("#tasks .more")
    page.find("select[name=tasks]").send_keys("Open")
    page.wait_for_all("#tasks td a", names)


def test_a_list_goes_on_past_a_short_page(page, node):
    names = [f"{number:02}" for number in range(20)]
    for name in names:
        node.api.post("/v1/tasks", {"task": name, "payload": "x" * 270_000})
    assert len(node.api.get("/v1/tasks?limit=20").json["items"]) < 20
    page.open(node).find("#tasks .more").click()
    page.wait_for_all("#tasks td a", names)


def test_the_chart_counts_writes_on_every_route(page, serve):
    node = serve("""route = [{ path = '/a"b/{id}' }]""")
    page.open(node).wait_for("#traffic", "Forwarded 0 Replayed 0 Refused 0")
    for path, key in [("/a%22b/1", "a")] * 3 + [("/", "b"), ("/", "c"), ("/other", "c")]:
        node.post(path, key=key)
    node.get("/")
    page.wait_for("#traffic", "Forwarded 3 Replayed 2 Refused 1")
    heights = """return [...document.querySelectorAll("polyline")]
        .filter((line) => [...line.points].some((point) => point.y < 100)).length"""
    eventually(lambda: page.run(heights) == 3, "three lines to leave the floor")


def test_a_search_finds_keys_tasks_and_fences_by_prefix_and_outlives_a_reload(page, node):
    for name in ("a&b+1/x", "a&b+1/y", "other"):
        node.post("/", key=f"{name}/step", fence=name, token=claim(node, name, "worker-a"))
    page.open(node).wait_for("#operations", "other/step")
    page.press("/", "a&b+1")
    for _ in range(2):
        page.wait_for_all("#operations td:first-child a", ["a&b+1/y/step", "a&b+1/x/step"])
        assert page.texts("#tasks td a") == page.texts("#fences a") == ["a&b+1/x", "a&b+1/y"]
        assert page.find("#search input").get_property("value") == "a&b+1"
        page.browser.refresh()


def test_a_timeline_has_one_fences_claims_takeovers_and_refusals(page, node):
    old = claim(node, "crawl/7", "worker-a", ttl_ms=1)
    claim(node, "crawl/7", "worker-b")
    claim(node, "other", "worker-c")
    assert node.put("/pages", fence="crawl/7", token=old).error == "stale_token"
    page.open(node).wait_for("#timeline", "worker-c")
    page.find("#tasks [data-key='crawl/7'] a").click()
    page.wait_for_all("#timeline strong", ["refusal", "takeover", "lease expired", "claim"])
    refusal, takeover, *_ = page.texts("#timeline li")
    assert f'token {old} stale_token: PUT "/pages"' in refusal
    assert "worker-b" in takeover and "from worker-a" in takeover
    assert page.has_focus("#timeline-title")


def test_a_token_above_2_to_the_53_keeps_every_digit(page, node):
    node.put("/", key="k", fence="f", token=2**63 - 1)
    page.open(node).wait_for("#operations", f"token {2**63 - 1}")
    page.wait_for("#timeline", f"token {2**63 - 1}")


def test_an_operation_opens_with_its_response_and_closes_by_escape(page, node, upstream):
    upstream.answer(201, "made it", {"Location": "/orders/7"})
    node.post("/orders", key="k")
    page.open(node).find("#operations td a").send_keys("\n")
    page.find("dialog summary").click()
    page.wait_for("dialog pre", "Location: /orders/7")
    assert page.text("dialog pre").endswith("made it")
    page.press("ESCAPE")
    eventually(lambda: "operation" not in page.browser.current_url, "the address to change")
    assert not page.texts("dialog") and page.has_focus("#operations td a")


def test_users_text_stays_text(page, node, lose):
    text = "<img/src=x><b>'&amp;"
    token = claim(node, text, f"{text}\u202e")
    operation = lose(node, text, "/%3Cb%3E", fence=text, token=token)
    page.open(node).wait_for("#unknown", f"Key {text} Fence {text}")
    page.wait_for("#tasks", f"{text}\\u202e")
    page.find("#unknown dd a").click()
    page.wait_for_all("#timeline .scope code", [text])
    verdict = {"outcome": "applied", "note": text, "response": {"status": 200, "body": text}}
    node.api.post(f"/v1/operations/{operation}/resolve", verdict)
    page.find("#operations td a").click()
    page.wait_for("dialog", f"applied: {text}")
    assert page.run("return document.querySelectorAll('img, b').length") == 0


@pytest.mark.parametrize("width", [320, 700, 1280])
def test_long_names_do_not_make_the_page_scroll_sideways(page, node, lose, width):
    name = "n" * 200
    lose(node, name, f"/{name}", fence=name, token=claim(node, name, name))
    page.emulate(width)
    page.open(node, "#prefix=n").wait_for("#unknown", name)
    assert page.run("return document.documentElement.scrollWidth") <= width


def test_a_node_that_stops_leaves_the_last_view_and_a_warning(page, node):
    claim(node, "crawl/7", "worker-a")
    page.open(node).wait_for("#tasks", "worker-a")
    node.stop()
    page.wait_for("#trouble", "The node does not answer.")
    assert page.text("#status") == "Stale" and "worker-a" in page.text("#tasks")


def test_a_pause_ends_with_a_fresh_view(page, node):
    page.open(node).find("#pause").click()
    page.wait_for("#status", "Paused")
    claim(node, "crawl/7", "worker-a")
    page.find("#pause").click()
    page.wait_for("#status", "Live")
    assert "worker-a" in page.text("#tasks")

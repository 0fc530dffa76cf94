"""The dashboard of a large swarm. What a page fetches and builds must not grow with the ledger."""

import pytest
from harness.board import ok

pytestmark = pytest.mark.full

COST = """const calls = performance.getEntriesByType("resource")
        .filter((each) => each.name.includes("/v1/") && !each.name.endsWith("/caller"));
    return [calls.length, calls.reduce((sum, each) => sum + each.decodedBodySize, 0),
        document.querySelectorAll("*").length]"""


def test_100_000_tasks_and_10_000_unknown_writes_make_small_pages(page, node, board, upstream):
    for start in range(0, 100_000, 1000):
        tasks = [{"task": f"t/{number}", "pool": "crawl"} for number in range(start, start + 1000)]
        ok(board.post("/v1/tasks", tasks=tasks))
    board.use(board.claim("t/99999"), "release", fail=True)
    upstream.handler = lambda call: call.release(502)
    clients = [node.connect() for _ in range(40)]
    for start in range(0, 10_000, len(clients)):
        for number, client in enumerate(clients, start):
            client.begin("POST", "/charges", b"", key=f"k/{number}")
        for client in clients:
            client.response()

    page.open(node, "#view=events").wait_for("#events", "Outcome unknown")
    page.click("#pause")  # so that each page loads once
    for address, section, text in (
        ("", "#attention", "10,000 unknown writes 0 blocked tasks 1 failed task"),
        ("view=tasks", "#tasks", "Claims t/99999 failed"),
        ("view=writes", "#writes", "POST /charges unknown 502"),
        ("prefix=k/9", "#unknown", "1,111 unknown writes"),
        ("prefix=t/9", "#exact", "t/9 task open"),
        ("view=unknown", "#unknown", "One verdict for all 10,000"),
    ):
        page.run("performance.clearResourceTimings()")
        page.go(address).wait_for(section, text)
        page.until(lambda: page.run("return !document.querySelector('.loading')"), "sections")
        calls, size, elements = page.run(COST)
        assert 0 < calls <= 20 and size < 100_000 and elements < 1000, address

    page.tab_to("[name=prefix]").press("k/9", "ENTER")
    page.wait_for("legend", "One verdict for all 1,111")
    page.tab_to("[data-key=many] [value=applied]").press("SPACE", "TAB", "in the books", "ENTER")
    page.wait_for(".proposal", "Mark 1,111 writes as applied?")
    page.press("TAB", "ENTER")
    page.wait_for("#unknown", "No unknown write matches.")
    assert ok(board.get("/v1/operations/unknown", limit=1))["count"] == 8889

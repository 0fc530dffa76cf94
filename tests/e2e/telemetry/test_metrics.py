"""What /metrics counts."""

import re

from harness import ROOT, eventually

ROUTES = 'route = [{ path = "/orders/{id}", fence = "order/{id}" }]'


def scrape(node):
    """Each series, as written and without `picket_`, with its value."""
    lines = node.api.get("/metrics").body.decode().splitlines()
    samples = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
    assert all(series.startswith("picket_") for series, _ in samples)
    return {series.removeprefix("picket_"): float(value) for series, value in samples}


def wait_for(node, series, value):
    """A request is counted just after its answer. Returns the scrape that has the value."""

    def reached():
        return samples if (samples := scrape(node)).get(series) == value else None

    return eventually(reached, f"{series} to be {value}")


def test_requests_are_counted_by_route_and_outcome(serve):
    node = serve(ROUTES)
    node.get("/")
    for key in ("a", "a", "a", "b"):
        node.put("/orders/7", key=key, token=5)
    node.put("/orders/7", token=4)
    route = 'route="/orders/{id}"'
    wait_for(node, 'requests_total{route="defaults",outcome="passed"}', 1)
    samples = wait_for(node, f"added_latency_seconds_count{{{route}}}", 5)
    assert {series: n for series, n in samples.items() if f"_total{{{route}" in series and n} == {
        f'requests_total{{{route},outcome="forwarded"}}': 2,
        f'requests_total{{{route},outcome="replayed"}}': 2,
        f'requests_total{{{route},outcome="refused"}}': 1,
        f'attempts_total{{{route},state="completed"}}': 2,
        f'errors_total{{{route},code="stale_token"}}': 1,
    }
    assert samples[f"upstream_seconds_count{{{route}}}"] == 2
    assert samples["commit_seconds_count"] >= 2


def test_a_routes_series_start_at_zero(serve):
    samples = scrape(serve(ROUTES))
    for route in ("/orders/{id}", "defaults"):
        assert samples.get(f'requests_total{{route="{route}",outcome="refused"}}') == 0


def test_new_paths_keys_and_fences_add_no_series(serve):
    node = serve(ROUTES)
    forwarded = 'requests_total{route="/orders/{id}",outcome="forwarded"}'
    node.put("/orders/0", key="k0", token=1)
    before = wait_for(node, forwarded, 1)
    for number in range(1, 10):
        node.put(f"/orders/{number}", key=f"k{number}", token=number)
    assert wait_for(node, forwarded, 10).keys() == before.keys()


def test_unknown_operations_are_counted_until_resolved_also_after_a_restart(node, upstream):
    upstream.then(lambda call: call.cut())
    operation = node.post("/", key="k")["Picket-Operation"]
    wait_for(node, 'attempts_total{route="defaults",state="unknown"}', 1)
    assert scrape(node.restart())["unknown_operations"] == 1
    node.api.post(f"/v1/operations/{operation}/resolve", {"outcome": "applied", "note": "seen"})
    assert scrape(node)["unknown_operations"] == 0


def test_waiters_and_attempts_in_flight_rise_and_fall(node, upstream):
    held = upstream.hold()
    clients = [node.begin("POST", "/", key="k") for _ in range(3)]
    held.wait()
    assert wait_for(node, "waiters", 2)["attempts_in_flight"] == 1
    held.release()
    assert [client.response().status for client in clients] == [200] * 3
    wait_for(node, "waiters", 0)
    wait_for(node, "attempts_in_flight", 0)


def test_an_upstreams_silence_counts_as_its_time_and_not_as_added_latency(serve, upstream):
    node = serve('defaults.timeout = "300ms"')
    upstream.hold()
    assert node.post("/", key="k").error == "outcome_unknown"
    samples = wait_for(node, 'added_latency_seconds_count{route="defaults"}', 1)
    assert samples['upstream_seconds_sum{route="defaults"}'] >= 0.25


def test_lines_that_the_access_log_loses_are_counted(serve):
    node = serve(access_log="/dev/full")
    for _ in range(3):
        node.get("/")
    wait_for(node, "access_log_dropped_lines_total", 3)


def test_a_scrape_needs_a_secret_where_there_are_secrets(serve):
    node = serve('secret = [{ name = "scraper", value = "the-scrapers-secret", role = "worker" }]')
    assert node.api.get("/metrics").error == "unauthorized"
    answer = node.api.get("/metrics", {"Authorization": "Bearer the-scrapers-secret"})
    assert answer["Content-Type"].startswith("text/plain; version=0.0.4")
    assert b"\npicket_ledger_up 1\n" in answer.body


def test_the_manual_names_every_metric_and_the_alerts_no_other(node):
    families = set(re.findall(r"# TYPE (\w+)", node.api.get("/metrics").body.decode()))
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert set(re.findall(r"^\| `(picket_\w+)`", manual, re.MULTILINE)) == families
    rules = (ROOT / "deploy/prometheus/alerts.yml").read_text()
    used = {name.removesuffix("_bucket") for name in re.findall(r"picket_\w+", rules)}
    assert used and used <= families


def test_tasks_are_counted_by_pool_and_state(node, board):
    for name in "ab":
        board.add(name)
    board.claim("c")
    board.add("d", max_claims=1)
    board.use(board.claim("d"), "release")
    board.add("later", pool='odd "name"', delay_ms=600_000)
    board.expire(board.claim("e"))
    board.claim("e")
    samples = scrape(node)
    assert {name: count for name, count in samples.items() if name[:6] == "tasks{" and count} == {
        'tasks{pool="default",state="open"}': 2,
        'tasks{pool="default",state="failed"}': 1,
        'tasks{pool="(none)",state="claimed"}': 2,
        r'tasks{pool="odd \"name\"",state="open"}': 1,
    }
    assert samples['oldest_ready_task_seconds{pool="default"}'] > 0
    assert samples[r'oldest_ready_task_seconds{pool="odd \"name\""}'] == 0
    assert samples["takeovers_total"] == 1


def test_pools_beyond_a_hundred_share_a_label_and_finished_ones_go_there_first(node, board):
    tasks = [{"task": f"t{n}", "pool": f"p{n:03}"} for n in range(103)]
    assert board.post("/v1/tasks", tasks=tasks).status == 200
    board.use(board.claim("t0"), "complete")
    samples = scrape(node)
    assert sum(name.startswith("blocked_tasks{") for name in samples) == 101
    others = [samples[f'tasks{{pool="(other)",state="{each}"}}'] for each in ("open", "completed")]
    assert others == [2, 1]

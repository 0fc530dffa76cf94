"""A credential that a route lends reaches the upstream, and nothing else."""

import pytest
from harness import eventually

LENT = "sk-lent-0123456789abcdef"
ROUTE = """upstream = "http://127.0.0.1:9"
[[route]]
path = "/orders/{id}"
keep_request = "1KiB"
set_headers = { Authorization = "Bearer ${API_KEY}" }
probe = { get = "/orders/{id}", applied_if = "exists" }
"""


def test_it_is_in_nothing_that_picket_shows_or_stores(serve, shop, upstream):
    node = serve(ROUTE, env={"API_KEY": LENT})
    answers = [shop.send(node, "/orders/1", headers={"Authorization": "Bearer mine"}, key="a")]
    id = shop.lose(node, "/orders/2", key="b", then=(500, "broken"))
    eventually(lambda: node.run("reconcile") and shop.probes, "a probe")
    assert {each["Authorization"] for each in upstream.requests} == {f"Bearer {LENT}"}

    answers += [node.get("/orders/../orders/1"), node.request("TRACE", "/orders/1")]
    upstream.refuse()
    answers.append(shop.send(node, "/orders/3", key="c"))
    assert [each.error for each in answers[1:]] == [
        "bad_request",
        "forbidden",
        "upstream_unreachable",
    ]
    for path in ("/v1/operations", f"/v1/operations/{id}", "/v1/events", "/metrics"):
        answers.append(node.api.get(path))
        assert answers[-1].status == 200
    explained = node.run("check", "--config", "picket.toml", "--request", "POST /orders/1")
    assert "Authorization" in explained.stdout
    assert node.run("backup", "backup.db").returncode == 0

    shown = [each.body + repr(each.headers).encode() for each in answers]
    shown.append((explained.stdout + explained.stderr).encode())
    stored = [file.read_bytes() for file in node.kill().folder.iterdir() if file.is_file()]
    assert not [each for each in shown + stored if LENT.encode() in each]


@pytest.mark.parametrize("value", [LENT + "\r\nX-Other: 1", LENT + "\x01"])
def test_an_error_about_its_value_does_not_repeat_it(serve, value):
    node = serve(ROUTE, env={"API_KEY": value}, start=False)
    checked = node.run("check", "--config", "picket.toml")
    assert checked.returncode == 2
    assert "picket.toml:5:" in checked.stderr
    assert LENT not in checked.stdout + checked.stderr


def test_a_probes_answer_that_repeats_a_credential_is_kept_without_it(probing, shop, reconciled):
    node = probing(
        probe='reply = true\nheaders = { X-Api-Key = "own-key-of-the-probe" }',
        route=f'set_headers = {{ Authorization = "Bearer {LENT}", X-Shop = "shop-number-7" }}',
    )
    echo = f"{LENT} own-key-of-the-probe shop-number-7"
    shown = str(reconciled(node, shop.lose(node, then=(200, echo))))
    shown += shop.send(node).body.decode()
    assert shown.endswith("* shop-number-7")
    assert LENT not in shown and "own-key" not in shown

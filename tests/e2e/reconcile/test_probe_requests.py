"""What a probe sends, and where to."""

import urllib.parse

import pytest
from harness.board import Board

SECRET = "orders-0123456789abcdef"
WITH_SECRET = {
    "probe": 'headers = { Authorization = "Bearer ${ORDERS}" }',
    "env": {"ORDERS": SECRET},
}


def test_values_stay_data_in_the_url(probing, shop, reconciled):
    node = probing(get="/books/{json:/ref}/entry?ref={json:/ref}&all=0")
    values = ["a&all=1", "a/b?c#d", "a b+c%41", "é\r\nX-Note: 1", "{path}", "//picket.test/"]
    for number, value in enumerate(values):
        found = reconciled(node, shop.lose(node, body={"ref": value}, key=f"k{number}"))
        assert found["probe"]["get"] in [probe.target for probe in shop.probes]
        url = urllib.parse.urlsplit(found["probe"]["get"])
        segments = [urllib.parse.unquote(each) for each in url.path.split("/")]
        assert segments == ["", "books", value, "entry"]
        assert urllib.parse.parse_qsl(url.query) == [("ref", value), ("all", "0")]


@pytest.mark.parametrize("value", ["..", ".", "", None, "../books", "a/../../books"])
def test_a_value_that_names_no_place_of_its_own_gives_no_probe(probing, shop, reconciled, value):
    node = probing(get="/orders/{json:/ref}")
    found = reconciled(node, shop.lose(node, body={"ref": value}, then=(200, "all orders")))
    assert (found["state"], found["probe"], shop.probes) == ("unknown", None, [])


def test_a_probe_has_its_own_headers_and_none_of_the_clients(probing, shop, upstream, reconciled):
    node = probing(**WITH_SECRET, upstream=upstream.url + "/v2")
    reconciled(node, shop.lose(node, fence="f", token=1))
    probe = shop.probes[0]
    assert (probe.target, probe["Host"]) == ("/v2/orders/7", upstream.authority)
    assert probe["Authorization"] == f"Bearer {SECRET}"
    assert not any(probe[name] for name in ("Idempotency-Key", "Fencing-Token", "X-Lose"))
    assert shop.writes[0]["Authorization"] is None
    node.kill()
    for file in filter(lambda each: each.is_file(), node.folder.iterdir()):
        assert SECRET.encode() not in file.read_bytes(), file


def test_a_probe_does_not_follow_its_route_to_another_upstream(
    probing, shop, upstreams, reconciled
):
    node, other = probing(**WITH_SECRET), upstreams()
    operation = shop.lose(node)
    node.flags["upstream"] = other.url
    found = reconciled(node.restart(), operation)
    assert (found["state"], found["probe"]["finding"]) == ("unknown", "no_proof")
    assert other.requests == []


def test_a_worker_does_not_see_what_the_probe_was_shown(probing, shop):
    secret = f'[[secret]]\nname = "w"\nvalue = "{SECRET}"\nrole = "worker"'
    node = probing(probe=secret)
    operation = shop.lose(node, then=(200, "private"))
    assert b"private" not in shop.send(node).body
    shown = Board(node, SECRET).get(f"/v1/operations/{operation}")
    assert shown.json["probe"]["status"] == 200 and b"private" not in shown.body


@pytest.mark.parametrize("get", ["http://picket.test/x", "{json:/url}", "orders", "/a b"])
def test_a_probe_url_must_be_a_path(probing, get):
    node = probing(get=get, start=False)
    done = node.run("check", "--config=picket.toml", f"--upstream={node.flags['upstream']}")
    assert done.returncode == 2 and "picket.toml:5:" in done.stderr

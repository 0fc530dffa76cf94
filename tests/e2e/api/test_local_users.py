"""With no secrets, a caller's role depends on its user. Only root can act as another one."""

import os
import subprocess

import pytest
from harness import PATIENCE, environment
from harness.job import Job

NOBODY = 65534

pytestmark = pytest.mark.only_if(os.geteuid() == 0)


def curl_as_nobody(*arguments):
    return subprocess.check_output(
        ["curl", "-qsg", *arguments],
        user=NOBODY,
        cwd="/",
        env=environment(),
        text=True,
        timeout=PATIENCE,
    )


@pytest.mark.parametrize("address", ["127.0.0.1:0", "[::1]:0"])
def test_another_user_is_a_worker(serve, upstream, address):
    node = serve(api_listen=address)
    upstream.answer(201, "card 4242")
    path = "/v1/operations/" + node.post("/orders", key="k")["Picket-Operation"]
    assert node.api.get(path).json["response"]["body"] == "card 4242"
    assert '"response":null' in curl_as_nobody(node.api.url + path)
    assert "[[secret]]" in curl_as_nobody(node.api.url + "/v1/backup")
    claim = curl_as_nobody(node.api.url + "/v1/claims", "-d", '{"task": "t", "owner": "w"}')
    assert '"token":1' in claim


def test_the_forwarder_lends_its_claim_to_no_other_user(node, upstream, tmp_path):
    script = 'note("url", os.environ["PICKET_URL"]); until("go")'
    with Job(tmp_path, node.api.url, f"--task t --proxy {node.url}", script) as job:
        assert "forbidden" in curl_as_nobody("-d", "x", job.noted("url") + "/orders")
    assert not upstream.requests

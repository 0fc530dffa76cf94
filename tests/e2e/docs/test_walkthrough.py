"""The first commands of the manual, typed as they stand, do what it says."""

import re
import subprocess
import sys

import pytest
from harness import BINARY, PATIENCE, ROOT, environment


@pytest.fixture
def orders_api():
    command = [sys.executable, ROOT / "examples/orders/server.py", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            yield server.stdout.readline().split()[-1].decode()
        finally:
            server.kill()


def test_the_walkthrough_replays_refuses_and_runs_a_task_once(serve, orders_api):
    node = serve(upstream=orders_api)
    page = (ROOT / "docs/protecting.md").read_text()

    def run(block_with):
        (block,) = [b for b in re.findall(r"```sh\n([^`]*)```", page) if block_with in b]
        script = re.sub(r"(http://)?127\.0\.0\.1:8080", node.url, block)
        return subprocess.check_output(
            ["bash", "-ec", 'picket() { "$0" "$@"; }\n' + script, BINARY],
            env=environment({"PICKET_API": node.api.url}),
            text=True,
            timeout=PATIENCE,
        )

    assert "Idempotent-Replayed" not in run("cart-1")
    assert "Idempotent-Replayed: true" in run("cart-1")
    assert re.search('"status": "shipped".*stale_token', run("Fencing-Name"), re.DOTALL)
    assert "teapot" in run("restock")
    assert "teapot" not in run("restock")
    assert node.get("/charges").json["charges"] == 2

"""Many connections at a time."""

import subprocess
import sys

from harness import BINARY, PATIENCE, ROOT, environment, eventually


def test_a_crowd_at_the_proxy_is_turned_away_and_leaves_the_api_free(serve):
    node = serve("max_connections = 4")
    admitted = [node.connect() for _ in range(4)]
    assert all(client.request("GET", "/").status == 200 for client in admitted)
    crowd = [node.connect() for _ in range(300)]
    assert node.api.get("/readyz").status == 200
    assert all(client.is_closed() for client in crowd)
    assert all(client.request("GET", "/").status == 200 for client in admitted)
    admitted.pop().close()
    eventually(lambda: node.get("/").status == 200, "the place to be free")


def test_a_short_soak_leaves_nothing_behind():
    options = ["--minutes=0.05", "--connections=500", "--warm-up=40"]
    soak = subprocess.run(
        [sys.executable, ROOT / "tests" / "soak" / "run.py", *options],
        env=environment({"PICKET_BINARY": BINARY}),
        capture_output=True,
        text=True,
        timeout=8 * PATIENCE,
    )
    assert soak.returncode == 0, soak.stdout + soak.stderr

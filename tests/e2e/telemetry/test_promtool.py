"""The metrics and the alert rules, as Prometheus's own tool reads them."""

import shutil
import subprocess

import pytest

from harness import PATIENCE, ROOT

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed"),
]


def complaints(*arguments, text=None):
    """What promtool prints if it fails, else None."""
    done = subprocess.run(
        ["promtool", *arguments], input=text, capture_output=True, text=True, timeout=2 * PATIENCE
    )
    return done.stdout + done.stderr if done.returncode else None


def test_the_metrics_follow_the_conventions_whatever_a_route_is_called(serve):
    node = serve("""route = [{ path = '/a"b/{id}' }]""")
    for body in ("x", "x", "y"):
        node.post("/a%22b/1", body, key="k")
    node.connect().request("GET", "no-slash")
    node.access_log(4)
    text = node.api.get("/metrics").body.decode()
    assert 'route="/a\\"b/{id}"' in text
    assert complaints("check", "metrics", text=text) is None


def test_each_alert_fires_when_it_should_and_not_before():
    assert complaints("test", "rules", ROOT / "deploy/prometheus/alerts_test.yml") is None

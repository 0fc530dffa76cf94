"""Real programs that know nothing of picket, each calling a service by its real name."""

import importlib.util
import os
import pathlib
import re
import shutil
import subprocess
import sys

import pytest
from harness import BINARY, PATIENCE, ROOT, environment
from harness.board import Board, ok
from harness.certificates import Certificate
from harness.git import git_server

WORKERS = pathlib.Path(__file__).with_name("programs")
SH = ["--", "sh", WORKERS / "worker.sh"]
PYTHON = ["--", sys.executable, WORKERS / "worker.py"]
NODE = ["--isolate", "--", "node", WORKERS / "worker.mjs"]  # it ignores proxy variables

# For each client: its worker, the host that it calls, and how it shows the refusal.
CLIENTS = {
    "curl": (SH, "api.github.com", "stale_token"),
    "git": (SH, "github.com", "412"),
    "requests": (PYTHON, "api.github.com", "412"),
    "httpx": (PYTHON, "api.github.com", "412"),
    "boto3": (PYTHON, "reports.s3.amazonaws.com", "stale_token"),
    "fetch": (NODE, "api.github.com", "stale_token"),
    "stripe": (NODE, "api.stripe.com", "stale_token"),
}
ORIGINS = {
    "api.github.com": "http",
    "github.com": "http",
    "api.stripe.com": "http",
    "{bucket}.s3.amazonaws.com": "s3",
}
ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": 1,
}


def is_installed(client, worker):
    if worker is NODE:
        return shutil.which("node") and (ROOT / "examples/node_modules/stripe").exists()
    return importlib.util.find_spec(client) if worker is PYTHON else shutil.which(client)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_worker_cannot_write_once_a_successor_has_its_task(client, serve, upstreams, tmp_path):
    worker, host, refusal = CLIENTS[client]
    if not is_installed(client, worker):
        pytest.skip(f"Missing: {client}. Run deploy/install-examples.sh")
    root = Certificate.root(tmp_path)
    service = upstreams(tls=root.issue().server_context())
    service.handler = lambda call: call.release(200, "" if client == "boto3" else {})
    if client == "git":
        subprocess.run(["git", "init", "-q", "--bare", tmp_path / "shop.git"], check=True)
        service.handler = git_server(tmp_path)
    config = f'[defaults]\nca_file = "{root.cert}"\n' + "".join(
        f'[[origin]]\nurl = "https://{name}"\nupstream = "{service.url}"\nprotocol = "{protocol}"\n'
        for name, protocol in ORIGINS.items()
    )
    node = serve(config, upstream=None)

    def start(name):
        claim = ["--api", node.api.url, "--task", "t", "--ttl", "10m", "--proxy", node.url]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [BINARY, "run", *claim, "--timeout", f"{2 * PATIENCE}s", *worker, client, name]
        process = subprocess.Popen(
            command, cwd=tmp_path, env=environment(ENVIRONMENT), text=True, **pipes
        )
        assert process.stdout.readline() == "half-way\n", process.communicate("\n")[1]
        return process

    with start("first") as first:
        ok(Board(node).post("/v1/tasks/reopen", task="t", note="it seems stuck"))
        with start("successor") as successor:
            complaint = first.communicate("\n")[1]
            assert first.returncode != 0 and refusal in complaint, complaint
            complaint = successor.communicate("\n")[1]
            assert successor.returncode == 0, complaint
    written = b" ".join(each.target.encode() + each.body[:300] for each in service.requests)
    notes = re.findall(rb"(?:first|successor)-\d", written)
    assert notes == [b"first-1", b"successor-1", b"successor-2"]
    assert {each["Host"] for each in service.requests} == {host}
    assert Board(node).task("t")["state"] == "completed"

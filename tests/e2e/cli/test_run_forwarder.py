"""picket run --proxy: the forwarder between the command and the node."""

import contextlib
import json
import os
import signal
import subprocess

import pytest
from harness import PATIENCE, Endpoint, chunked, environment, eventually
from harness.board import Board, ok
from harness.certificates import Certificate
from harness.job import Job, python_command

SECRET = "worker-0123456789ab"


@pytest.fixture
def forwarder(tmp_path):
    """Starts a run that waits, and gives its forwarder, to which the test is the command."""
    with contextlib.ExitStack() as stack:

        def start(node, options="--ttl 10m", proxy=None):
            script = 'note("url", os.environ["PICKET_URL"]); until("go")'
            options = f"--task t --proxy {proxy or node.url} {options}"
            job = stack.enter_context(Job(tmp_path, node.api.url, options, script))
            return Endpoint(job.noted("url"))

        yield start


def shell(node, script, task="t", **env):
    return node.run("run", "--task", task, "--proxy", node.url, "--", "sh", "-c", script, env=env)


def git_server(root):
    """An Upstream's handler that serves the repositories in `root` with git's own CGI program."""

    def handle(call):
        request = call.request
        path, _, query = request.target.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": root,
            "GIT_HTTP_EXPORT_ALL": 1,
            "REMOTE_USER": "ann",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": request["Content-Type"] or "",
        }
        output = subprocess.check_output(
            ["git", "http-backend"],
            input=request.body,
            env=environment(variables),
            timeout=PATIENCE,
        )
        head, _, body = output.partition(b"\r\n\r\n")
        call.release(200, body, dict(line.split(": ") for line in head.decode().split("\r\n")))

    return handle


def test_git_push_is_fenced(node, board, upstream, tmp_path):
    upstream.handler = git_server(tmp_path)
    script = f"""
        set -e
        git init -q --bare {tmp_path}/shop.git
        git init -q work && cd work
        push() {{
            head -c 2000000 /dev/urandom >data && git add data
            git -c user.name=ann -c user.email=ann@shop.test commit -qm "$1"
            git push -q {upstream.url}/shop.git HEAD:refs/heads/main
        }}
        push first
        curl -qsf -o /dev/null "$PICKET_API/v1/claims/release" \
            -d '{{"task": "t", "token": '$PICKET_TOKEN'}}'
        push second || git -C {tmp_path}/shop.git log --format=%s main
    """
    done = shell(node, script, GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM=1)
    assert done.stdout == "first\n" and "412" in done.stderr, done.stderr
    assert set(board.column("operations", "fence")) == {"t"}


def test_a_node_with_tls_and_secrets_needs_nothing_of_the_command(serve, upstream, tmp_path):
    root = Certificate.root(tmp_path)
    issued = root.issue()
    config = f"""
        tls = {{ cert = "{issued.cert}", key = "{issued.key}" }}
        defaults = {{ access = "required", token = "claim" }}
        secret = [{{ name = "w", value = "{SECRET}", role = "worker" }}]
    """
    node = serve(config, tls=root.client_context())
    script = f"""
        curl -qsf -d x "$PICKET_URL/a" && curl -qsf --noproxy '*' -d x "$PICKET_URL/b" &&
        curl -qsf -d x {upstream.url}/c &&
        curl -qsf --proxy "$http_proxy" --cacert "$PICKET_CA_FILE" "$PICKET_API/healthz"
    """
    done = shell(node, script, PICKET_SECRET=SECRET, PICKET_CA_FILE=root.cert)
    assert (done.returncode, done.stderr) == (0, "")
    assert Board(node, SECRET).column("operations", "path") == ["/a", "/b", "/c"]
    assert not any(r["Picket-Access"] or r["Proxy-Authorization"] for r in upstream.requests)


def test_another_hosts_request_reaches_nobody(node, upstream, upstreams, forwarder):
    other, proxy = upstreams(), forwarder(node)
    assert proxy.request("DELETE", f"{other.url}/orders").error == "forbidden"
    tunnel = open_tunnel(proxy, other)
    assert tunnel.request("DELETE", "/orders", host=upstream.authority).error == "forbidden"
    assert not other.wires and not upstream.wires


def open_tunnel(proxy, server):
    tunnel = proxy.connect()
    tunnel.send(f"CONNECT {server.authority} HTTP/1.1\r\nHost: {server.authority}\r\n\r\n".encode())
    assert tunnel.head("HEAD").status == 200
    tunnel.read_body()
    return tunnel


def test_a_tunnel_is_fenced_if_it_is_plain_and_leads_with_tls_to_other_hosts_only(
    node, board, upstream, upstreams, tmp_path
):
    root = Certificate.root(tmp_path)
    other = upstreams(tls=root.issue().server_context())
    script = f"""
        curl -qsf -p -d x {upstream.url}/a && curl -qsf -p -d x "$PICKET_URL/b" &&
        curl -qsfk --proxy "$http_proxy" -d x {other.url}/c &&
        ! curl -qsfk --proxy "$http_proxy" -d x https://{upstream.authority}/d
    """
    assert shell(node, script).returncode == 0
    assert board.column("operations", "path", fence="t") == ["/a", "/b"]
    assert [len(each.requests) for each in (upstream, other)] == [2, 1]


def test_the_claims_token_takes_the_place_of_the_commands(node, board, forwarder):
    proxy = forwarder(node)
    ok(board.post("/v1/tasks/reopen", task="t", note="stuck"))
    assert proxy.post("/orders", fence="t", token=board.claim("t")["token"]).error == "stale_token"


def test_a_new_upstream_is_learned_with_a_renewal(serve, upstreams, forwarder):
    node, other = serve(""), upstreams()
    proxy = forwarder(node, "--ttl 4s")
    assert proxy.get(f"{other.url}/mails").error == "forbidden"
    node.configure(f'route = [{{ path = "/mails", upstream = "{other.url}/v1" }}]')
    node.signal(signal.SIGHUP)
    eventually(lambda: proxy.get(f"{other.url}/mails").status == 200)
    assert proxy.get(f"{other.url}/orders").error == "forbidden"
    assert node.get(f"{node.api.url}/v1/tasks").error == "forbidden"
    assert other.url in Board(node).get("/v1/origins").json["upstreams"]


def test_bodies_pass_as_they_arrive(node, upstream, forwarder):
    """`upstream` plays the node's proxy."""
    held = upstream.hold(reads_body=False)
    client = forwarder(node, proxy=upstream.url).connect()
    client.begin("POST", "/chat", None, {"Transfer-Encoding": "chunked"})
    client.send(chunked("ask"))
    held.wait()
    assert next(held.wire.pieces()) == b"ask"
    held.send(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunked("tell"))
    assert client.head().status == 200 and next(client.pieces()) == b"tell"
    held.cut()


def test_it_leaves_when_its_client_leaves(node, upstream, forwarder):
    held = upstream.hold()
    client = forwarder(node, proxy=upstream.url).begin("POST", "/orders", "x")
    held.wait()
    client.close()
    assert held.wire.is_closed()
    held.cut()


def test_a_lost_node_says_whether_the_write_may_have_happened(node, upstream, forwarder):
    proxy = forwarder(node, proxy=upstream.url)
    upstream.handler = lambda call: call.cut()
    assert proxy.post("/orders").error == "outcome_unknown"
    assert proxy.get("/orders").error == "upstream_unreachable"
    upstream.refuse()
    assert proxy.post("/orders").error == "upstream_unreachable"


def test_the_variables_lead_to_the_forwarder_and_an_idle_command_is_warned_of(node):
    command = python_command("import json; print(json.dumps(dict(os.environ)))")
    env = {"https_proxy": "http://127.0.0.1:1", "no_proxy": "*"}
    done = node.run("run", "--task", "a/b", "--proxy", node.url, "--", *command, env=env)
    seen = json.loads(done.stdout)
    proxy = seen["PICKET_URL"].replace("//", f"//a%2Fb:{seen['PICKET_TOKEN']}@")
    assert seen["http_proxy"] == seen["HTTP_PROXY"] == proxy
    assert (seen["https_proxy"], seen["no_proxy"]) == (env["https_proxy"], "")
    assert seen["NODE_USE_ENV_PROXY"] == "1"
    assert done.returncode == 0 and "nothing was fenced" in done.stderr


def test_nothing_is_claimed_unless_the_nodes_hosts_are_known(node, upstream):
    done = shell(node, "echo ran", PICKET_API=upstream.url)
    assert (done.returncode, done.stdout) == (1, "")
    assert {each.target for each in upstream.requests} == {"/v1/origins"}


def test_a_killed_run_leaves_no_port_open(node, tmp_path):
    script = """
        subprocess.Popen(["sh", "-c", "for i in $(seq 600); do [ -e go ] || sleep 0.1; done"],
                         close_fds=False)
        note("url", os.environ["PICKET_URL"])
        until("go")
    """
    with Job(tmp_path, node.api.url, f"--task t --proxy {node.url}", script) as job:
        proxy = Endpoint(job.noted("url"))
        job.signal(signal.SIGKILL)
        job.wait()
        with pytest.raises(ConnectionRefusedError):
            proxy.connect()

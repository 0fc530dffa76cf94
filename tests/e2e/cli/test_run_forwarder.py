"""picket run --proxy: the forwarder between the command and the node."""

import contextlib
import json
import os
import signal

import pytest
from harness import Endpoint, chunked, eventually, response_bytes, run_picket
from harness.board import Board, ok
from harness.certificates import Certificate
from harness.git import git_server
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
        cd / && curl -qsf --proxy "$http_proxy" --cacert "$PICKET_CA_FILE" "$PICKET_API/healthz"
    """
    ca_file = os.path.relpath(root.cert, node.folder)
    done = shell(node, script, PICKET_SECRET=SECRET, PICKET_CA_FILE=ca_file)
    assert (done.returncode, done.stderr) == (0, "")
    assert Board(node, SECRET).column("operations", "path") == ["/a", "/b", "/c"]
    assert not any(r["Picket-Access"] or r["Proxy-Authorization"] for r in upstream.requests)


def test_a_process_of_an_earlier_claim_cannot_write_through_a_port_that_is_used_again(
    node, upstream
):
    earlier = shell(node, "echo ${http_proxy%@*}", task="earlier").stdout.strip()
    script = f"""
        same_port={earlier}@${{http_proxy#*@}}
        curl -qs -x $same_port -d x {upstream.url}/plain
        curl -qs -x $same_port -d x https://{upstream.authority}/tunnel
        curl -qsf -d x {upstream.url}/own
    """
    assert '"code":"lease_ended"' in shell(node, script).stdout
    assert [each.target for each in upstream.requests] == ["/own"]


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


def test_a_tunnel_is_fenced_with_or_without_tls_and_leads_unread_to_other_hosts(
    node, board, upstream, upstreams, tmp_path
):
    root = Certificate.root(tmp_path)
    other = upstreams(tls=root.issue().server_context())
    script = f"""
        curl -qsf -p -d x {upstream.url}/a && curl -qsf -p -d x "$PICKET_URL/b" &&
        curl -qsf --cacert {root.cert} -d x {other.url}/c &&
        curl -qsf -d x https://{upstream.authority}/d
    """
    assert shell(node, script).returncode == 0
    assert board.column("operations", "path", fence="t") == ["/a", "/b", "/d"]
    assert [len(each.requests) for each in (upstream, other)] == [3, 1]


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


def test_a_host_that_a_reload_has_dropped_is_not_taken_for_the_upstream(
    serve, upstream, upstreams, forwarder
):
    shop = upstreams()
    node = serve(f'origin = [{{ url = "{shop.url}" }}]')
    proxy = forwarder(node)
    node.configure("")
    node.signal(signal.SIGHUP)
    eventually(lambda: not ok(Board(node).get("/v1/origins"))["origins"])
    assert proxy.post(f"{shop.url}/orders").error == "forbidden"
    assert not upstream.requests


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


@pytest.mark.parametrize("is_in_tunnel", [False, True])
def test_a_websocket_to_an_allowed_host_passes_as_it_is(node, upstreams, forwarder, is_in_tunnel):
    model = upstreams()
    held = model.hold()
    proxy = forwarder(node, f"--allow {model.authority}")
    client = open_tunnel(proxy, model) if is_in_tunnel else proxy.connect()
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
    client.begin("GET", "/live" if is_in_tunnel else f"{model.url}/live", None, upgrade)
    assert (held.wait().target, held.request["Proxy-Authorization"]) == ("/live", None)
    held.send(response_bytes(101, None, upgrade))
    assert client.socket.recv(1000).startswith(b"HTTP/1.1 101 ")
    client.send(b"ask")
    assert held.wire.socket.recv(3) == b"ask"
    held.cut(b"tell")
    assert client.socket.recv(4) == b"tell"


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
    assert {name: value for name, value in seen.items() if name.lower().endswith("_proxy")} == {
        **dict.fromkeys(["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"], proxy),
        "NODE_USE_ENV_PROXY": "1",
    }
    assert done.returncode == 0 and "nothing was fenced" in done.stderr


@pytest.mark.parametrize(
    "options, cause",
    [
        ("--isolate", "--isolate needs --proxy"),
        ("--allow a.test", "--allow needs --proxy"),
        ("--proxy http://127.0.0.1:1 --allow https://a.test", "no scheme"),
    ],
)
def test_bad_options_are_named(options, cause):
    done = run_picket("run", "--task", "t", *options.split(), "--", "true")
    assert done.returncode == 2 and cause in done.stderr


def test_nothing_is_claimed_unless_the_nodes_hosts_are_known(node, upstream):
    done = shell(node, "echo ran", PICKET_API=upstream.url)
    assert (done.returncode, done.stdout) == (1, "")
    assert {each.target for each in upstream.requests} == {"/v1/origins"}


def test_a_killed_run_leaves_no_port_open_and_no_file(node, tmp_path):
    script = """
        subprocess.Popen(["sh", "-c", "for i in $(seq 600); do [ -e go ] || sleep 0.1; done"],
                         close_fds=False)
        note("url", os.environ["PICKET_URL"])
        until("go")
    """
    with Job(tmp_path, node.api.url, f"--task t --proxy {node.url}", script) as job:
        proxy = Endpoint(job.noted("url"))
        assert list(tmp_path.glob("picket-run-*/*.pem"))
        job.signal(signal.SIGKILL)
        job.wait()
        eventually(lambda: not list(tmp_path.glob("picket-run-*")), "the run's files to go")
        with pytest.raises(ConnectionRefusedError):
            proxy.connect()

"""picket run --isolate, with a curl that ignores proxy variables."""

import os
import pathlib
import signal
import subprocess

import pytest
from harness import BINARY, PATIENCE, environment, eventually
from harness.board import Board, ok
from harness.certificates import Certificate
from harness.job import Job

CURL = "curl -qs --noproxy '*' -o /dev/null -w '%{http_code} '"


def run_under(wrapper, node, script):
    claim = ["--api", node.api.url, "--task", "t", "--proxy", node.url, "--isolate"]
    command = [*wrapper, BINARY, "run", *claim, "--", "sh", "-c", script]
    options = {"capture_output": True, "text": True, "timeout": PATIENCE}
    return subprocess.run(command, cwd=node.folder, env=environment(), **options)


def test_direct_connections_go_by_the_forwarders_table(
    shell, shop_node, upstream, upstreams, tmp_path
):
    root = Certificate.root(tmp_path)
    allowed, other = upstreams(tls=root.issue().server_context()), upstreams()
    expected = {
        "https://shop.test": 200,
        "http://plain.test": 200,
        "https://a.store.test:8443": 200,
        f"https://localhost:{upstream.port}": 200,
        shop_node.url: 200,
        "$PICKET_URL": 200,
        "-G $PICKET_API/healthz": 200,
        f"--cacert {root.cert} {allowed.url}": 200,
        f"--cacert {root.cert} --connect-to ::[::1]: https://localhost:{allowed.port}": 200,
        "http://other.test": 403,
        "http://192.0.2.1": 403,
        "-k https://other.test": 0,
        other.url: 0,
    }
    script = "".join(f"{CURL} -d '' {call} || true\n" for call in expected)
    done = shell(script, f"--isolate --allow {allowed.authority}")
    assert dict(zip(expected, map(int, done.stdout.split()))) == expected, done.stderr
    assert "other.test:443" in done.stderr and "--allow" in done.stderr
    assert Board(shop_node).column("operations", "fence") == ["t"] * 6
    hosts = [each["Host"] for each in upstream.requests[:3]]
    assert hosts == ["shop.test", "plain.test", "a.store.test:8443"]
    assert (len(allowed.requests), other.wires) == (2, [])


@pytest.mark.parametrize("wrapper, user", [([], 1000), (["unshare", "--map-root-user"], 0)])
def test_the_command_keeps_its_user_and_folder(shop_node, wrapper, user):
    done = run_under(wrapper, shop_node, f"{CURL} -d x https://shop.test; id -u; pwd -P; exit 7")
    assert (done.returncode, done.stdout) == (7, f"200 {user}\n{shop_node.folder}\n"), done.stderr


@pytest.mark.parametrize("wrapper", [[], ["unshare", "--map-root-user"]])
def test_picket_once_finds_its_run_and_the_node(shop_node, wrapper):
    done = run_under(wrapper, shop_node, f"exec env -i '{BINARY}' once --key k -- /bin/echo made")
    assert (done.returncode, done.stdout, done.stderr) == (0, "made\n", "")
    assert Board(shop_node).column("operations", "fence") == ["t"]


def test_no_forked_child_takes_memory_while_picket_may_have_threads(shop_node, tmp_path):
    source, shim = pathlib.Path(__file__).with_name("fork_shim.cpp"), tmp_path / "fork_shim.so"
    compiler = os.environ.get("CXX", "c++").split()
    subprocess.run([*compiler, "-shared", "-fPIC", source, "-o", shim], check=True)
    options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    preloading = ["env", f"LD_PRELOAD={shim}", f"ASAN_OPTIONS={options}"]
    done = run_under(preloading, shop_node, f"'{BINARY}' once --key k -- ./a-missing-program")
    said = 'picket: cannot run "./a-missing-program": No such file or directory\n'
    assert (done.returncode, done.stderr) == (127, said)


def test_a_new_origins_port_is_opened_with_a_renewal(shop_node, upstream, tmp_path):
    script = f"""
        note("up")
        while subprocess.call("{CURL} -f -d x https://new.test:444", shell=True):
            time.sleep(0.05)
    """
    options = f"--task t --ttl 3s --timeout {PATIENCE}s --proxy {shop_node.url} --isolate"
    with Job(tmp_path, shop_node.api.url, options, script) as job:
        job.noted("up")
        shop_node.configure(
            f'origin = [{{ url = "https://new.test:444", upstream = "{upstream.url}" }}]'
        )
        shop_node.signal(signal.SIGHUP)
        assert job.wait() == 0
    assert [each["Host"] for each in upstream.requests] == ["new.test:444"]


def test_what_outlives_a_killed_run_has_no_way_out(shop_node, upstream, tmp_path):
    script = f"""
        if os.fork() == 0:
            note("up")
            until("killed")
            note("status", subprocess.call("{CURL} -d x {upstream.url}", shell=True))
            os._exit(0)
        until("go")
    """
    options = f"--task t --proxy {shop_node.url} --isolate"
    with Job(tmp_path, shop_node.api.url, options, script) as job:
        job.noted("up")
        job.signal(signal.SIGKILL)
        job.wait()
        eventually(lambda: not list(tmp_path.glob("picket-run-*")), "the run's files to go")
        job.tell("killed")
        assert job.noted("status") == "7"  # curl could not connect
    assert not upstream.requests


def test_without_namespaces_nothing_is_claimed(shop_node):
    # These limits are those of the wrapper's own user namespace.
    limits = "for kind in user net; do echo 0 >/proc/sys/user/max_${kind}_namespaces; done"
    wrapper = ["unshare", "--map-root-user", "sh", "-ec", f'{limits}; exec "$@"', "sh"]
    done = run_under(wrapper, shop_node, "echo ran")
    assert (done.returncode, done.stdout) == (1, "") and "namespaces" in done.stderr
    assert ok(Board(shop_node).get("/v1/tasks"))["items"] == []

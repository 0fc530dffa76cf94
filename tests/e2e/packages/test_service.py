"""picket.service and its sample settings, without a running systemd."""

import re
import shutil
import socket

import pytest
from harness import BINARY, PATIENCE, ROOT, run_picket
from sealed.test_sealed import can_seal

UNIT = ROOT / "deploy/systemd/picket.service"
SAMPLE = ROOT / "deploy/picket.toml"


@pytest.mark.parametrize("is_abstract", [False, True], ids=["path", "abstract"])
def test_a_node_tells_systemd_when_it_is_ready_and_when_it_stops(serve, tmp_path, is_abstract):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.settimeout(PATIENCE)
        systemd.bind("" if is_abstract else str(tmp_path / "n"))  # "": the kernel picks a name
        name = systemd.getsockname()
        node = serve(env={"NOTIFY_SOCKET": "@" + name[1:].decode() if is_abstract else name})
        assert systemd.recv(100) == b"READY=1"
        assert node.post("/things", key="k").status == 200
        node.stop()
        assert systemd.recv(100) == b"STOPPING=1"


def test_the_sample_settings_are_valid_also_with_their_examples_switched_on(tmp_path):
    done = run_picket("check", "--config", SAMPLE)
    assert done.returncode == 0, done.stderr

    text, count = re.subn(r"^# (?!tls)(?=\[\[|\w+ = )", "", SAMPLE.read_text(), flags=re.MULTILINE)
    assert count
    (tmp_path / "picket.toml").write_text(text)
    done = run_picket(
        "check", "--config=picket.toml", env={"OPERATOR_SECRET": "s" * 16}, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.full
def test_systemd_finds_no_fault_in_the_unit(run, tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(re.sub(r"^(Exec\w+)=picket ", rf'\1="{BINARY}" ', UNIT.read_text(), flags=re.M))
    assert UNIT.name not in run("systemd-analyze", "verify", "--man=no", unit)


@pytest.mark.full
def test_systemd_rates_the_units_exposure_at_most_1_6_of_10(run):
    assert " OK" in run("systemd-analyze", "security", "--offline=true", "--threshold=16", UNIT)


# It notes each call, and a reload runs the check of the unit's ExecReload.
SYSTEMCTL = """#!/bin/sh
echo "$*" >>calls
case $* in
  *is-active*) [ "$STATE" = active ] ;;
  reload*) "$BINARY" check --config picket.toml ;;
esac
"""


@pytest.mark.only_if(can_seal(), reason="needs user namespaces")
@pytest.mark.parametrize(
    "old_version, state, path, restarts, complains",
    [
        ("0.1.0", "active", "/orders/{id}", True, False),
        ("0.1.0", "active", "/orders/<id>", False, True),
        ("0.1.0", "inactive", "/orders/{id}", False, False),
        ("", "inactive", "/orders/{id}", False, False),
    ],
    ids=["upgrade", "refused settings", "stopped", "first install"],
)
def test_the_package_restarts_a_running_node_unless_it_refuses_the_settings(
    run, tmp_path, old_version, state, path, restarts, complains
):
    """postinst runs with a /run of its own, and with no programs but the stand-ins."""
    for name in "systemctl", "deb-systemd-invoke":
        (tmp_path / name).write_text(SYSTEMCTL)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "picket.toml").write_text(f'{SAMPLE.read_text()}[[route]]\npath = "{path}"\n')
    script = 'mount -t tmpfs none /run; mkdir -p /run/systemd/system; PATH=$PWD exec "$@"'
    postinst = [shutil.which("sh"), ROOT / "deploy/debian/postinst", "configure", old_version]
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec", script, "sh"]
    output = run(*private, *postinst, env={"STATE": state, "BINARY": BINARY}, cwd=tmp_path)
    assert ("try-restart picket.service" in (tmp_path / "calls").read_text()) == restarts
    assert ("the old one is still running" in output) == complains

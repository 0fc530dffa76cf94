"""picket.service and its sample settings, without a running systemd."""

import re
import socket

import pytest
from harness import BINARY, PATIENCE, ROOT, run_picket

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
def test_systemd_rates_the_units_exposure_at_most_1_5_of_10(run):
    assert " OK" in run("systemd-analyze", "security", "--offline=true", "--threshold=15", UNIT)

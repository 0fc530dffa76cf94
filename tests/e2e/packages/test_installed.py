"""What users get from a clone of the last commit: `cmake --install`, and the .deb."""

import os
import pathlib
import sys

import pytest
from harness import ROOT
from harness.board import Board
from sealed.test_sealed import SEALED, can_seal

pytestmark = [
    pytest.mark.full,
    pytest.mark.only_if((ROOT / ".git").exists(), reason="they clone this checkout"),
]


@pytest.fixture
def do_the_main_job(monkeypatch, serve, upstream):
    def do(binary, settings):
        monkeypatch.setattr("harness.node.BINARY", binary)
        node = serve(settings.read_text(), ledger="picket.db")
        assert os.path.samefile(f"/proc/{node.process.pid}/exe", binary)
        board = Board(node)
        old = board.claim("order/7")
        assert board.write(old, key="charge").status == 200
        board.expire(old)
        new = board.claim("order/7")
        node.kill().start()
        assert board.write(old, key="ship").error == "stale_token"
        assert board.write(new, key="charge").is_replay
        assert len(upstream.requests) == 1
        assert b"<title>" in node.api.get("/").body

    return do


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


COMMON = {
    "bin/picket",
    "lib/systemd/system/picket.service",
    "lib/sysusers.d/picket.conf",
    "share/bash-completion/completions/picket",
    "share/doc/picket/CHANGELOG.md",
    "share/fish/vendor_completions.d/picket.fish",
    "share/man/man1/picket.1.gz",
    "share/picket/alerts.yml",
}


def test_a_clone_builds_installs_and_does_the_main_job(built, do_the_main_job):
    prefix = built / "prefix"
    assert files_in(prefix) == COMMON | {
        "share/doc/picket/LICENSE",
        "share/picket/picket.toml",
        "share/zsh/site-functions/_picket",
    }
    do_the_main_job(prefix / "bin/picket", prefix / "share/picket/picket.toml")


def test_the_deb_has_its_files_and_does_the_main_job(deb, run, tmp_path, do_the_main_job):
    root = tmp_path / "root"
    run("dpkg-deb", "--extract", deb, root)
    assert files_in(root / "etc") == {"picket/picket.toml"}
    assert files_in(root / "usr") == COMMON | {
        "share/doc/picket/copyright",
        "share/zsh/vendor-completions/_picket",
    }
    assert {line.split()[1] for line in run("dpkg-deb", "-c", deb).splitlines()} == {"root/root"}
    assert "libpq5" in run("dpkg-deb", "--field", deb, "Depends")
    version = run("dpkg-deb", "--field", deb, "Version")
    assert run(root / "usr/bin/picket", "--version") == f"picket {version}"
    do_the_main_job(root / "usr/bin/picket", root / "etc/picket/picket.toml")


@pytest.mark.only_if(can_seal(), reason="needs user namespaces")
def test_the_debs_binary_keeps_a_rerun_from_repeating_an_effect(deb, run, tmp_path):
    run("dpkg-deb", "--extract", deb, tmp_path)
    inside = pathlib.Path(__file__).with_name("inside_rerun.py")
    options = ["-n", "0", "-p", "no:cacheprovider", "--basetemp", tmp_path / "inside"]
    env = {"PICKET_BINARY": tmp_path / "usr/bin/picket"}
    output = run(*SEALED, sys.executable, "-m", "pytest", *options, inside, env=env, cwd=tmp_path)
    assert "1 passed" in output

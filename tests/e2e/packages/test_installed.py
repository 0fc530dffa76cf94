"""What users get from a clone of the last commit: `cmake --install`, and the .deb."""

import fcntl
import os
import shutil

import pytest
from harness import ROOT
from harness.board import Board

pytestmark = [
    pytest.mark.full,
    pytest.mark.only_if((ROOT / ".git").exists(), reason="they clone this checkout"),
]


@pytest.fixture(scope="module")
def built(tmp_path_factory, run):
    """A folder with clone/, which pytest's workers share, so that there is one build."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with open(folder / "clone.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "clone").exists():
            run("git", "clone", "--quiet", ROOT.as_uri(), folder / "clone")
        # The options and the folder's name are those of tests/run.sh, so ccache has every object.
        build = folder / "clone" / "build"
        werror = "-DPICKET_WERROR=" + os.environ.get("PICKET_WERROR", "OFF")
        run("cmake", "-S", folder / "clone", "-B", build, werror)
        run("cmake", "--build", build, "--parallel", os.cpu_count(), timeout=3600)
        run("cmake", "--install", build, "--prefix", folder / "prefix")
        if shutil.which("dpkg-shlibdeps") and not list(build.glob("*.deb")):
            run("cpack", cwd=build)
    return folder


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


@pytest.fixture
def deb(built):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("dpkg-shlibdeps is not installed")
    [package] = (built / "clone" / "build").glob("*.deb")
    return package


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


@pytest.mark.only_if(os.geteuid() == 0, reason="dpkg and systemd-sysusers need root")
@pytest.mark.skipif(not shutil.which("systemd-sysusers"), reason="systemd is not installed")
def test_an_upgrade_keeps_the_settings_and_a_purge_keeps_the_ledger(deb, run, tmp_path):
    settings, ledger = tmp_path / "etc/picket/picket.toml", tmp_path / "var/lib/picket/picket.db"
    (tmp_path / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["dpkg", f"--root={tmp_path}", f"--log={tmp_path}/log"]
    dpkg += ["--force-script-chrootless", "--force-depends"]

    run(*dpkg, "--install", deb)
    assert (tmp_path / "etc/passwd").read_text().startswith("picket:")
    settings.write_text("# edited\n")
    ledger.parent.mkdir()
    ledger.touch()

    run(*dpkg, "--install", deb)
    assert settings.read_text() == "# edited\n"

    run(*dpkg, "--purge", "picket")
    assert not settings.exists() and not (tmp_path / "usr/bin/picket").exists()
    assert ledger.exists()

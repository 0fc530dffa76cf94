"""The .deb, installed by dpkg over release 0.1.0 in a scratch root.

package-0.1.0/ has that release's scripts and settings, and ../releases/format1 its ledgers.
"""

import os
import pathlib
import shutil

import pytest
from harness import ROOT
from harness.board import at_once
from releases.format1 import writes
from releases.format1.writes import WRITES, exact
from releases.test_format1 import Ledger, read, with_retry

pytestmark = [
    pytest.mark.full,
    pytest.mark.only_if((ROOT / ".git").exists(), reason="they clone this checkout"),
    pytest.mark.only_if(os.geteuid() == 0, reason="dpkg and systemd-sysusers need root"),
    pytest.mark.skipif(not shutil.which("systemd-sysusers"), reason="systemd is not installed"),
]


class Machine:
    """A root with 0.1.0 installed. dpkg has no input there, so a question of its fails the test."""

    def __init__(self, run, folder):
        self.run, self.root = run, folder / "root"
        self.binary = self.root / "usr/bin/picket"
        self.settings = self.root / "etc/picket/picket.toml"
        self.state = self.root / "var/lib/picket"
        for each in self.root / "var/lib/dpkg", self.state:
            each.mkdir(parents=True)
        released = pathlib.Path(__file__).with_name("package-0.1.0")
        run("dpkg-deb", "--nocheck", "--build", released, folder / "old.deb")
        self.dpkg("--install", folder / "old.deb")

    def dpkg(self, *arguments):
        options = [f"--root={self.root}", f"--log={self.root}/log", "--force-script-chrootless"]
        return self.run("dpkg", *options, "--force-depends", *arguments)

    def upgrade(self, deb, ledger):
        """Installs `deb` over settings that a user has edited, which must stay."""
        edited = f'ledger = "{ledger}"\n{writes.SETTINGS}'
        self.settings.write_text(edited)
        assert "over (0.1.0)" in self.dpkg("--install", deb)
        assert self.settings.read_text() == edited


@pytest.fixture
def machine(run, tmp_path, monkeypatch):
    machine = Machine(run, tmp_path)
    monkeypatch.setattr("harness.node.BINARY", machine.binary)
    return machine


def assert_keeps_the_releases_promises(ledger):
    for write in with_retry("replayed"):
        replay, first = ledger.send(write), ledger.answers[write.name]
        assert replay.is_replay, write.name
        assert (replay["Picket-Operation"], replay.status) == (first["operation"], first["status"])
    ledger.wait_for_recovery()
    for write in with_retry("outcome_unknown"):
        assert ledger.send(write).error == "outcome_unknown", write.name
    assert ledger.worker.write(ledger.claims["overtaken"]).error == "stale_token"
    assert ledger.node.post("/things", fence="keyless", token=33).error == "stale_token"
    assert ledger.worker.try_claim("completed").error == "task_finished"


def test_an_upgrade_keeps_the_settings_and_the_ledger_and_a_purge_the_ledger(
    machine, deb, serve, upstream
):
    for ending in "db", "db-wal":
        (machine.state / f"picket.{ending}").write_bytes(read(f"killed.{ending}"))
    machine.upgrade(deb, machine.state / "picket.db")

    node = serve(start=False)
    node.flags["config"] = machine.settings
    ledger = Ledger(node.start(), exact(read("sqlite.json")))
    assert "upgraded the ledger to format 2" in node.stderr
    assert_keeps_the_releases_promises(ledger)
    ledger.worker.claim("expired")
    assert ledger.worker.write(ledger.claims["expired"]).error == "stale_token"
    assert upstream.requests == []

    node.stop()
    machine.dpkg("--purge", "picket")
    assert not machine.settings.exists() and not machine.binary.exists()
    assert (machine.state / "picket.db").exists()


def test_a_first_install_adds_the_services_user(machine, deb):
    machine.dpkg("--purge", "picket")
    for name in "passwd", "group", "shadow", "gshadow":
        (machine.root / "etc" / name).unlink()
    machine.dpkg("--install", deb)
    assert (machine.root / "etc/passwd").read_text().startswith("picket:")


def test_two_upgraded_nodes_share_the_releases_database(machine, deb, database, serve, upstream):
    database.sql(read("dump.sql").decode())
    machine.upgrade(deb, database.url)

    nodes = [serve(start=False), serve(start=False)]
    for node in nodes:
        node.flags["config"] = machine.settings
    at_once(*(node.start for node in nodes))
    assert sum("upgraded the ledger" in node.stderr for node in nodes) == 1
    one, other = (Ledger(node, exact(read("postgres.json"))) for node in nodes)
    assert_keeps_the_releases_promises(one)
    assert_keeps_the_releases_promises(other)

    claim = one.worker.claim("expired")
    assert other.worker.write(one.claims["expired"]).error == "stale_token"
    assert upstream.requests == []
    assert other.worker.write(claim, key="new").status == 200
    assert one.worker.write(claim, key="new").is_replay
    one.resolve("cut", "applied")
    assert other.send(WRITES["cut"]).is_replay
    assert len(upstream.requests) == 1

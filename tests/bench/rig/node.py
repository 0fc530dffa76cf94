"""picket, with default settings but for its addresses, no access log, and what a scenario adds."""

import json
import time

from rig.client import is_ok
from rig.process import environment, free_port
from rig.stage import System


def _toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{name} = {_toml(item)}" for name, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, default=str, ensure_ascii=False)


class Node(System):
    """Its SQLite ledger is in `folder`/ledger, unless the settings name another."""

    def __init__(self, stage, upstream, certificate=None, binary=None, tool=(), **settings):
        port, api_port = free_port(), free_port()
        super().__init__(f"{'https' if certificate else 'http'}://127.0.0.1:{port}", [])
        self.stage = stage
        self.binary = binary or stage.options.binary
        self.tool = tool  # a command under which it runs
        self.api_port = api_port
        self.ca_file = certificate and certificate[0]
        self.folder = stage.folder("picket")
        (self.folder / "ledger").mkdir()
        settings = {
            "listen": f"127.0.0.1:{port}",
            "api_listen": f"127.0.0.1:{api_port}",
            "upstream": upstream.url,
            "ledger": "ledger/picket.db",
            "access_log": "off",
            **settings,
        }
        if certificate:
            settings["tls"] = dict(zip(("cert", "key"), certificate))
        lines = [f"{name} = {_toml(value)}\n" for name, value in settings.items()]
        (self.folder / "picket.toml").write_text("".join(lines))
        self.start()

    def start(self):
        """Returns the seconds that it took to become ready."""
        began = time.monotonic()
        self.process = self.stage.start(
            [*self.tool, self.binary, "serve", "--config", "picket.toml"],
            self.folder,
            environment(TMPDIR=self.folder),
            self.is_ready,
        )
        self.processes[:1] = [self.process]
        return time.monotonic() - began

    def is_ready(self):
        return is_ok(self.api_port, "/readyz", self.ca_file)

    def api(self):
        return System(f"http://127.0.0.1:{self.api_port}", self.processes)

    def ledger_bytes(self):
        return sum(file.stat().st_size for file in (self.folder / "ledger").iterdir())

"""The upstreams. Each counts what reaches it, which is how a run is known to have done its work."""

import http.server
import os
import threading

from rig.client import fetch
from rig.peers import nginx
from rig.process import MIB


class Upstream:
    """An nginx that answers every request with 201 and a little JSON."""

    def __init__(self, stage):
        system = nginx(stage, "upstream.conf")
        self.url, self.port = system.url, system.port
        self._own_requests = 0

    def count(self):
        self._own_requests += 1
        totals = fetch(self.port, "/count")[1].splitlines()[2]
        return int(totals.split()[2]) - self._own_requests


class _BulkHandler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self._send_head(200, self.server.size)
        with self.server.block.open("rb") as block:
            for _ in range(self.server.size // MIB):
                self.connection.sendfile(block, 0, MIB)

    def do_POST(self):
        self._read_body()
        self.do_GET()

    def do_PUT(self):
        self._read_body()
        self._send_head(201, 0)

    def _read_body(self):
        buffer, left = memoryview(bytearray(MIB)), int(self.headers["Content-Length"])
        received = 0
        while left and (size := self.rfile.readinto(buffer[:left])):
            received, left = received + size, left - size
        self.server.uploads.append(received)

    def _send_head(self, status, length):
        self.send_response(status)
        self.send_header("Content-Type", "application/octet-stream")
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def log_message(self, *_):
        pass


class BulkUpstream(http.server.ThreadingHTTPServer):
    """Answers a GET or POST with `size` bytes. Notes the size of each whole body in `uploads`."""

    def __init__(self, stage, size):
        super().__init__(("127.0.0.1", 0), _BulkHandler)
        self.size, self.uploads = size, []
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.block = stage.folder("bulk") / "block"
        self.block.write_bytes(os.urandom(MIB))
        threading.Thread(target=self.serve_forever, daemon=True).start()
        stage.callback(self.server_close)
        stage.callback(self.shutdown)

"""The upstream. It knows nothing of keys, and cuts the connection after sending each mail."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


class MailApi(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.sent: list[dict[str, str]] = []


class Handler(BaseHTTPRequestHandler):
    server: MailApi

    def do_POST(self) -> None:
        self.server.sent.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.close_connection = True

    def do_GET(self) -> None:
        """Lists the mails that were sent: all, or those with the query's `ref`."""
        refs = parse_qs(urlsplit(self.path).query).get("ref")
        mails = [mail for mail in self.server.sent if refs is None or mail["ref"] in refs]
        body = json.dumps(mails).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Keeps quiet: the commands tell the story."""

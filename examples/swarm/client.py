"""All the HTTP that the coordinator and the workers need."""

import http.client
import json
import urllib.parse
from dataclasses import dataclass
from typing import Any


class Refused(Exception):
    """picket's own refusal. The message is its code, such as stale_token."""


@dataclass
class Answer:
    body: Any
    is_replay: bool


def post(url: str, body: object, headers: dict[str, str] | None = None) -> Answer:
    parts = urllib.parse.urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=120)
    try:
        all_headers = {"Content-Type": "application/json", **(headers or {})}
        connection.request("POST", parts.path, json.dumps(body), all_headers)
        response = connection.getresponse()
        content = response.read()
    finally:
        connection.close()
    if code := response.getheader("Picket-Error"):
        raise Refused(code)
    if response.status >= 300:
        raise RuntimeError(f"{url} answered {response.status}")
    return Answer(json.loads(content or "null"), "Idempotent-Replayed" in response.headers)

"""A worker that knows nothing of outages: it gives its task back on any failure."""

import contextlib
import http.client
import json
import threading
import urllib.parse
from typing import Any


def post(url: str, body: object, headers: dict[str, str] | None = None) -> tuple[int, Any]:
    parts = urllib.parse.urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        connection.request("POST", parts.path, json.dumps(body), headers or {})
        response = connection.getresponse()
        return response.status, json.loads(response.read() or "null")


def work(api: str, proxy: str, name: str, is_over: threading.Event) -> None:
    while not is_over.is_set():
        status, claim = post(f"{api}/v1/claims", {"pool": "orders", "owner": name, "wait_ms": 200})
        if status != 201:
            continue
        held = {"task": claim["task"], "token": claim["token"]}
        fence = {"Fencing-Name": claim["task"], "Fencing-Token": str(claim["token"])}
        status, _ = post(f"{proxy}/orders", claim["payload"], fence)
        if status < 300:
            post(f"{api}/v1/claims/complete", held)
        else:
            post(f"{api}/v1/claims/release", held | {"error": f"the order got {status}"})

"""Adds elements to a set under an etcd lock: worker.py NAME ETCD_URL SET_URL

It prints each step. After a read it waits for a line of input, and it ends when the input does.
"""

import base64
import contextlib
import http.client
import itertools
import json
import os
import sys
import threading
import time
import urllib.parse
from collections.abc import Iterator
from typing import Any

LEASE_SECONDS = 2
WORK_SECONDS = 0.1


class Refused(Exception):
    """By etcd or by picket. The update has not happened."""


def call(method: str, url: str, body: object = None, token: str | None = None) -> Any:
    parts = urllib.parse.urlsplit(url)
    headers = {"Fencing-Token": token} if token else {}
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=120)) as connection:
        connection.request(method, parts.path, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        if response.status != 200:
            raise Refused(response.getheader("Picket-Error", "lock_lost"))
        return json.loads(response.read())


@contextlib.contextmanager
def lock(etcd: str, name: str) -> Iterator[str]:
    """Yields the fencing token: the revision that created this holder's key."""
    lease = {"ID": call("POST", f"{etcd}/v3/lease/grant", {"TTL": LEASE_SECONDS})["ID"]}
    is_done = threading.Event()

    def keep_alive() -> None:
        while not is_done.wait(LEASE_SECONDS / 4):
            with contextlib.suppress(Refused):
                call("POST", f"{etcd}/v3/lease/keepalive", lease)

    threading.Thread(target=keep_alive, daemon=True).start()
    try:
        asking = {"name": base64.b64encode(name.encode()).decode(), "lease": lease["ID"]}
        key = call("POST", f"{etcd}/v3/lock/lock", asking)["key"]
        found = call("POST", f"{etcd}/v3/kv/range", {"key": key})
        if "kvs" not in found:
            raise Refused("lock_lost")
        yield found["kvs"][0]["create_revision"]
    finally:
        is_done.set()
        with contextlib.suppress(Refused):  # the lease has run out
            call("POST", f"{etcd}/v3/lease/revoke", lease)


def main(name: str, etcd: str, url: str) -> None:
    def say(step: str, detail: object) -> None:
        os.write(1, f"{name} {step} {detail}\n".encode())  # in one piece: workers share a pipe

    for number in itertools.count():
        element = f"{name}.{number}"
        try:
            with lock(etcd, url) as token:
                # The read carries the token too, so no earlier holder's write can land after it.
                elements = call("GET", url, token=token)
                say("read", token)
                if not sys.stdin.readline():
                    return
                time.sleep(WORK_SECONDS)
                call("PUT", url, [*elements, element], token)
                say("acknowledged", element)
        except Refused as refusal:
            say("refused", refusal)


if __name__ == "__main__":
    main(*sys.argv[1:])

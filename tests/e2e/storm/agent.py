"""A tool-calling agent, which knows nothing of picket. Its argument is its job."""

import json
import os
import sys
import time
import urllib.error
import urllib.request
import uuid


def post(url, body):
    headers = {
        "Content-Type": "application/json",
        "Idempotency-Key": str(uuid.uuid4()),
        "User-Agent": f"agent {os.environ['WORKER']} {os.getpid()}",
    }
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=60) as answer:
        return json.load(answer)


history = []
for _ in range(20):
    action = post("http://model.test/chat", {"job": sys.argv[1], "history": history})
    if action["tool"] is None:
        sys.exit(0)
    if action["tool"] == "pay":
        action["arguments"]["at"] = time.time()  # no recording makes this the same again
    try:
        history.append({"result": post(f"http://shop.test/{action['tool']}", action["arguments"])})
    except urllib.error.HTTPError as error:
        history.append({"error": error.read().decode()})
sys.exit(1)

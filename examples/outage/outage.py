#!/usr/bin/env python3
"""Redeploys an upstream under a swarm's writes, and then follows the runbook for an outage."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from shop import Shop
from worker import work

HERE = Path(__file__).resolve().parent
PICKET = os.path.abspath(os.environ.get("PICKET_BINARY", HERE.parents[1] / "build" / "picket"))
REFS = [f"order-{number:03}" for number in range(205)]


class Node:
    def __init__(self, stack: contextlib.ExitStack, folder: Path, upstream: str) -> None:
        self.config = Path(shutil.copy(HERE / "picket.toml", folder))
        command = [PICKET, "serve", f"--config={self.config}", f"--ledger={folder}/picket.db"]
        command += [f"--upstream={upstream}"]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        stack.enter_context(self.process)
        stack.callback(self.process.terminate)
        self.proxy = self.wait_for("proxy listening on ")
        self.api = self.wait_for("API listening on ")

    def wait_for(self, words: str) -> str:
        """Returns what follows them in its log."""
        for line in self.process.stderr or ():
            if words in line:
                return line.partition(words)[2].strip()
        raise SystemExit(f"picket has ended without saying: {words}")


def picket(command: str, stdin: str = "") -> None:
    print("\n$ picket", command, flush=True)
    subprocess.run([PICKET, *shlex.split(command)], input=stdin, text=True, check=True)


def listed(command: str) -> list[Any]:
    output = subprocess.check_output([PICKET, *command.split(), "--json"])
    return list(json.loads(output)["items"])


def wait_for_standstill() -> None:
    """Until each task is finished or blocked, but for the one whose write hangs."""
    deadline = time.monotonic() + 60
    while True:
        tasks = listed("tasks list")
        busy = [it for it in tasks if it["state"] in ("open", "claimed") and not it["blocked_by"]]
        if len(busy) <= 1:
            return
        if time.monotonic() > deadline:
            raise SystemExit(f"{len(busy)} tasks are neither finished nor blocked")
        time.sleep(0.3)


def follow_runbook(node: Node) -> None:
    print("\n1. Give up the write that hangs, as its server is gone.")
    picket("operations list --state in_flight")
    for operation in listed("operations list --state in_flight"):
        picket(f"operations abandon {operation['id']} --note 'its server is gone'")

    print("\n2. Run the probes. There are none, so add one, reload, and run them again.")
    picket("reconcile")
    with node.config.open("a") as config:
        config.write((HERE / "probe.toml").read_text())
    node.process.send_signal(signal.SIGHUP)
    node.wait_for("settings")
    picket("reconcile")

    print("\n3. The balancer's log shows that it passed on none of the writes that got its 502.")
    verdict = "operations resolve --all not_applied --route /orders --state unknown"
    picket(f"{verdict} --status 502 --dry-run")
    picket(f"{verdict} --status 502 --note 'the balancer had no server'")

    print("\n4. The old servers are gone, so what the probe has not found can no longer land.")
    picket("operations list --state unknown")
    picket(f"{verdict} --note 'not in the shop, and the old servers are gone'")

    print("\n5. The tasks go on by themselves.")
    picket("tasks wait --pool orders --timeout 60s")


def main() -> None:
    if not os.access(PICKET, os.X_OK):
        raise SystemExit(f"there is no {PICKET}: build picket, or set PICKET_BINARY")
    with contextlib.ExitStack() as stack:
        shop = stack.enter_context(Shop())
        threading.Thread(target=shop.serve_forever, daemon=True).start()
        stack.callback(shop.shutdown)
        node = Node(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())), shop.url)
        os.environ["PICKET_API"] = node.api

        print(f"{len(REFS)} tasks place an order each. A task fails once it has used two claims.")
        tasks = [
            {"task": ref, "pool": "orders", "payload": {"ref": ref}, "max_claims": 2}
            for ref in REFS
        ]
        picket("tasks add --from -", "".join(f"{json.dumps(task)}\n" for task in tasks))
        for number in range(8):
            arguments = node.api, node.proxy, f"worker-{number}", shop.is_over
            worker = threading.Thread(target=work, args=arguments)
            worker.start()
            stack.callback(worker.join)
        stack.callback(shop.is_over.set)

        print("\nEight workers start, and the shop is redeployed under them.", flush=True)
        wait_for_standstill()
        shop.is_back = True
        unknown = len(listed("operations list --state unknown"))
        blocked = len(listed("tasks list --state blocked"))
        print(f"The shop is back. Unknown writes: {unknown}. Blocked tasks: {blocked}.")

        follow_runbook(node)
        failed = len(listed("events --kind task_failed"))

    doubled = len(shop.orders) - len(set(shop.orders))
    print(f"\nOrders: {len(shop.orders)}. Doubled: {doubled}. Failed tasks: {failed}.")
    if failed or sorted(shop.orders) != REFS:
        raise SystemExit("Expected each order once, and no failed task.")


if __name__ == "__main__":
    main()

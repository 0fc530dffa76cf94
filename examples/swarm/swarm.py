#!/usr/bin/env python3
"""The coordinator: splits a goal into tasks, and has unreliable workers do each step once."""

import collections
import contextlib
import io
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from client import post
from shop import Shop
from worker import STEPS

HERE = Path(__file__).resolve().parent
PICKET = os.path.abspath(os.environ.get("PICKET_BINARY", HERE.parents[1] / "build" / "picket"))
ORDERS = ["kettle", "lamp", "chair", "rug"]


@contextlib.contextmanager
def running(command: list[str], stderr: int | None = None) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, stderr=stderr, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def start_picket(stack: contextlib.ExitStack, shop: Shop) -> tuple[str, str]:
    """Returns the URLs of the API and of the proxy."""
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    command = [PICKET, "serve", f"--config={HERE / 'picket.toml'}", f"--ledger={folder}/picket.db"]
    command += [f"--upstream=http://127.0.0.1:{shop.server_port}"]
    picket = stack.enter_context(running(command, stderr=subprocess.PIPE))
    urls = {}
    for line in picket.stderr or ():
        listener, found, url = line.strip().removeprefix("picket: ").partition(" listening on ")
        if not found:
            print(line, end="", file=sys.stderr)
        urls[listener] = url
        if "API" in urls and "proxy" in urls:
            return urls["API"], urls["proxy"]
    raise SystemExit("picket did not start")


def pursue(goal: str, api: str, proxy: str, stack: contextlib.ExitStack) -> None:
    def hire(name: str, *options: str) -> "subprocess.Popen[str]":
        command = [sys.executable, str(HERE / "worker.py"), name, api, proxy, goal]
        return stack.enter_context(running([*command, *options]))

    def add(order: str) -> str:
        """Returns the task's state. Adding it again changes nothing."""
        task = {"task": f"{goal}/{order}", "pool": goal, "payload": {"goal": goal, "order": order}}
        return str(post(f"{api}/v1/tasks", task).body["state"])

    print("\nA worker is killed after the charge. Its lease runs out, and another takes over.")
    add("kettle")
    hire("w1", "--mishap=killed").wait()
    hire("w2").wait()

    print("\nA worker is paused after the charge. It wakes too late, and tries to ship.")
    add("lamp")
    paused = hire("w3", "--mishap=paused")
    os.waitpid(paused.pid, os.WUNTRACED)
    while add("lamp") == "claimed":
        time.sleep(0.05)
    paused.send_signal(signal.SIGCONT)
    paused.wait()

    print("\nThree workers share the pool: that order, and two new ones.")
    add("chair")
    add("rug")
    for worker in [hire("w4"), hire("w5"), hire("w6")]:
        worker.wait()


def report(goal: str, api: str, effects: list[str]) -> bool:
    """Whether each step took effect exactly once."""
    print("\nWhat reached the shop:")
    counts = collections.Counter(effects)
    for path, count in sorted(counts.items()):
        print(f"  {count} x POST {path}")
    command = ["operations", "list", "--prefix", f"{goal}/"]
    print("\n$ picket", *command)
    subprocess.run([PICKET, *command, "--api", api], check=True)
    return counts == {f"/orders/{order}/{step}": 1 for order in ORDERS for step in STEPS}


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # in step with the workers' lines
    if not os.access(PICKET, os.X_OK):
        raise SystemExit(f"there is no {PICKET}: build picket, or set PICKET_BINARY")
    with contextlib.ExitStack() as stack:
        shop = stack.enter_context(Shop())
        threading.Thread(target=shop.serve_forever, daemon=True).start()
        stack.callback(shop.shutdown)
        api, proxy = start_picket(stack, shop)

        # The only random value. Every task's name and every key derive from it.
        goal = f"goal-{secrets.token_hex(4)}"
        print(f"{goal}: {', '.join(STEPS)} for each of {len(ORDERS)} orders.")
        pursue(goal, api, proxy, stack)
        if not report(goal, api, shop.effects):
            raise SystemExit("A step was missed or repeated.")
        print("\nEach step took effect once.")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Counts the updates that paused holders of an etcd lock lose, without and with picket."""

import argparse
import contextlib
import json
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

from servers import PICKET, start, start_etcd, start_picket
from store import Store

WORKERS = 5
SECONDS_BETWEEN_PAUSES = 5
PAUSE_SECONDS = 4  # twice the lease


class Crew:
    """The workers, and the elements whose addition was acknowledged to them."""

    def __init__(self, stack: contextlib.ExitStack, etcd: str, url: str) -> None:
        reading, writing = os.pipe()
        command = [sys.executable, str(Path(__file__).with_name("worker.py"))]
        options = {"stdin": subprocess.PIPE, "stdout": writing, "bufsize": 1}
        self.workers = {
            name: start(stack, *command, name, etcd, url, **options)
            for name in (f"w{number}" for number in range(1, WORKERS + 1))
        }
        os.close(writing)
        self.lines = stack.enter_context(open(reading))
        self.acknowledged: set[str] = set()

    def steps(self) -> Iterator[tuple[str, str]]:
        """Yields each worker's name and step. One that has read goes on when the next is taken."""
        for line in self.lines:
            name, step, detail = line.split()
            if step == "acknowledged":
                self.acknowledged.add(detail)
            if step == "refused":
                print(f"  {name} is refused: {detail}")
            yield name, step
            stdin = self.workers[name].stdin
            if step == "read" and stdin and not stdin.closed:
                stdin.write("\n")

    def work(self, pauses: int) -> None:
        steps = self.steps()

        def next_to(wanted: str, after_seconds: float) -> str:
            due = time.monotonic() + after_seconds
            return next(name for name, step in steps if step == wanted and time.monotonic() > due)

        for _ in range(pauses):
            holder = next_to("read", SECONDS_BETWEEN_PAUSES)
            self.workers[holder].send_signal(signal.SIGSTOP)
            print(f"  {holder} is paused between its read and its write")
            next_to("acknowledged", PAUSE_SECONDS)
            self.workers[holder].send_signal(signal.SIGCONT)
            next(name for name, _ in steps if name == holder)
        for worker in self.workers.values():
            if worker.stdin:
                worker.stdin.close()
        for _ in steps:
            pass


def count_lost(etcd: str, pauses: int, ledger: str | None) -> int:
    """Runs the workload on a new store, behind picket if there is a ledger."""
    with contextlib.ExitStack() as stack:
        store = stack.enter_context(Store())
        threading.Thread(target=store.serve_forever, daemon=True).start()
        stack.callback(store.shutdown)
        origin = start_picket(stack, store.url, ledger) if ledger else store.url
        # A ledger remembers a fence, and a new etcd starts its revisions again: use a new name.
        crew = Crew(stack, etcd, f"{origin}/sets/{secrets.token_hex(8)}")
        crew.work(pauses)
    lost, total = len(crew.acknowledged - set(json.loads(store.value))), len(crew.acknowledged)
    print(f"  lost {lost} of {total} acknowledged updates ({lost / total:.0%})")
    return lost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ledger", help="a postgresql:// URL (default: a temporary SQLite file)")
    parser.add_argument("--pauses", type=int, choices=range(1, 100), default=3, metavar="N")
    options = parser.parse_args()
    if not os.access(PICKET, os.X_OK):
        raise SystemExit(f"there is no {PICKET}: build picket, or set PICKET_BINARY")
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        etcd = start_etcd(stack, folder)
        print("With the lock alone:")
        count_lost(etcd, options.pauses, None)
        print("With the lock and picket:")
        if count_lost(etcd, options.pauses, options.ledger or f"{folder}/picket.db"):
            raise SystemExit("An update was lost behind picket.")


if __name__ == "__main__":
    main()

#!/usr/bin/python3
"""Soaks a node in idle connections and a mixed load, and exits 1 if anything piles up.

PICKET_BINARY names the binary (default: build/picket).
"""

import argparse
import asyncio
import collections
import pathlib
import resource
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "e2e"))

from harness import PATIENCE, Node  # noqa: E402
from harness.board import Board  # noqa: E402
from load import Load, answer_as_upstream  # noqa: E402
from usage import descriptors, gauge, memory_mib  # noqa: E402

CONFIG = 'max_events = 1000\ndefaults = { keep_response = "5s", keep_key = "10s" }'
WORKERS = 4
WARM_UP_WORKERS = 20
ROUNDS_A_SECOND = 2
MOST_MIB = 256
MOST_GROWTH_MIB = 4
READER_FILES = 4  # each of the ledger's two readers opens it and its log when it is first needed

Sample = collections.namedtuple("Sample", "mib descriptors waiters attempts spool_bytes")


def sample(node):
    gauges = (gauge(node, name) for name in ("waiters", "attempts_in_flight", "spool_bytes"))
    return Sample(memory_mib(node), descriptors(node), *gauges)


def show(label, load):
    now = sample(load.node)
    print(
        f"{label:>8}  {now.mib:6.1f} MiB  {now.descriptors:5} descriptors  {now.waiters:2} waiters"
        f"  {load.idle:5} idle  {load.answers:6} requests",
        flush=True,
    )
    return now


async def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    return condition()


async def soak(load, seconds, connections, warm_up_rounds):
    """Returns what must hold, each with whether it did."""
    node = load.node
    before = show("before", load)
    Board(node).claim("blocked", ttl_ms=int(seconds + 3600) * 1000)
    idlers = [asyncio.create_task(load.stay_idle(n % 2)) for n in range(connections)]
    was_full = await wait_until(lambda: load.idle == connections)
    show("idle", load)

    # At the paced rate the ledger's caches would fill for the whole run, and look like a leak.
    rounds_each = warm_up_rounds // WARM_UP_WORKERS
    await asyncio.gather(*(load.hurry(n, rounds_each) for n in range(WARM_UP_WORKERS)))
    show("warm", load)

    until = time.monotonic() + seconds
    work = asyncio.gather(*(load.work(n, until, ROUNDS_A_SECOND) for n in range(WORKERS)))
    samples = []
    for tenth in range(1, 11):
        await asyncio.sleep(seconds / 10)
        samples.append(show(f"{tenth * seconds / 10:g} s", load))
    await work
    stayed_full = await wait_until(lambda: load.idle == connections)
    for idler in idlers:
        idler.cancel()
    await asyncio.wait(idlers)

    # Not by `sample`, whose own connections would be counted while they close.
    are_back = await wait_until(lambda: descriptors(node) <= before.descriptors + READER_FILES)
    after = show("after", load)
    peak, growth = memory_mib(node, "VmHWM"), after.mib - samples[0].mib
    # AddressSanitizer holds freed memory back on purpose.
    is_sanitized = "libasan" in pathlib.Path(f"/proc/{node.process.pid}/maps").read_text()
    memory = {
        f"memory peaked at {peak:.1f} MiB, within {MOST_MIB}": peak <= MOST_MIB,
        f"memory grew by {growth:.1f} MiB, within {MOST_GROWTH_MIB}": growth <= MOST_GROWTH_MIB,
    }
    return ({} if is_sanitized else memory) | {
        f"{connections} idle connections were kept open": was_full and stayed_full,
        f"every answer was as expected {dict(load.wrong) or ''}": load.answers and not load.wrong,
        "descriptors are back": are_back,
        "no waiter, attempt or spool file is left": not any(after[2:]),
    }


async def main(options, folder):
    upstream = await asyncio.start_server(answer_as_upstream, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{upstream.sockets[0].getsockname()[1]}"
    node = Node(CONFIG, folder=folder, upstream=url, access_log="/dev/null")
    try:
        load = Load(node.start())
        checks = await soak(load, options.minutes * 60, options.connections, options.warm_up)
    finally:
        await asyncio.to_thread(node.stop)
    for what, holds in checks.items():
        print("ok    " if holds else "FAILED", what)
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="default: 10")
    parser.add_argument("--connections", type=int, default=10_000, help="default: 10000")
    parser.add_argument("--warm-up", type=int, default=5000, help="rounds; default: 5000")
    arguments = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most_files < arguments.connections + 200:
        parser.error(f"`ulimit -Hn` allows only {most_files} descriptors")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(asyncio.run(main(arguments, pathlib.Path(scratch))))

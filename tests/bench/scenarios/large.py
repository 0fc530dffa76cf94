"""A ledger that holds millions of keys."""

import os
import shutil
import sys
import time

from rig import load
from rig.load import STORED_SERIES, Load
from rig.node import Node
from rig.rounds import compare, interleave, row
from rig.stage import require_disk
from rig.upstream import Upstream

DISK_BYTES_PER_KEY = 1500
# Responses are kept for a day. An older ledger would refuse the replays, and be busy with expiry.
USABLE_SECONDS = 20 * 60 * 60


def _fill(node, upstream, keys):
    print(f"  writing {keys:,} keys", file=sys.stderr)
    began = time.monotonic()
    Load(node, upstream, series=STORED_SERIES).send(keys)
    rate, memory = keys / (time.monotonic() - began), node.process.peak_mib()
    print(f"  that went at {rate:,.0f} a second, in {memory:.0f} MiB", file=sys.stderr)
    return [
        row(f"Writes while filling to {keys:,} keys", "/s", [rate]),
        row(f"Peak resident memory while filling to {keys:,} keys", "MiB", [memory], target=256),
    ]


def _filled_node(stage, upstream):
    """A kept ledger is only ever copied, so each run starts from the same number of keys."""
    keys, store = stage.options.keys, stage.options.keep
    require_disk(stage.root, keys * DISK_BYTES_PER_KEY)
    node = Node(stage, upstream)
    ledger = node.folder / "ledger"
    if not store:
        filling = _fill(node, upstream, keys)
        node.process.stop()
        return node, filling

    kept, stamp = store / f"picket-{keys}-keys", store / f"picket-{keys}-keys.began"
    if kept.exists() and stamp.exists() and time.time() - int(stamp.read_text()) < USABLE_SECONDS:
        node.process.stop()
        shutil.rmtree(ledger)
        shutil.copytree(kept, ledger)
        return node, []

    stamp.unlink(missing_ok=True)
    shutil.rmtree(kept, ignore_errors=True)
    store.mkdir(parents=True, exist_ok=True)
    require_disk(store, 2 * keys * DISK_BYTES_PER_KEY)
    began = int(time.time())
    filling = _fill(node, upstream, keys)
    node.process.stop()
    shutil.copytree(ledger, kept)
    stamp.write_text(str(began))
    return node, filling


class EmptyLedger:
    """Writes to a new node each round."""

    def __init__(self, stage, upstream):
        self.stage, self.upstream = stage, upstream

    def warm_up(self):
        """Each round's node is warmed up when it starts."""

    def measure(self, seconds):
        node = Node(self.stage, self.upstream)
        writes = Load(node, self.upstream)
        writes.warm_up()
        figures = writes.measure(seconds)
        node.process.stop()
        return figures


class ReplaysFromPageCache(Load):
    """Replays after the whole ledger has been read. Some systems drop idle pages within minutes."""

    def measure(self, seconds):
        for path in (self.system.folder / "ledger").iterdir():
            with path.open("rb") as file:
                while file.read(1 << 20):
                    pass
        return super().measure(seconds)


class ReplaysFromDisk(Load):
    """Replays after the system has been told to drop the ledger from its page cache."""

    def measure(self, seconds):
        for path in (self.system.folder / "ledger").iterdir():
            # Only clean pages are dropped.
            with path.open("rb") as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return super().measure(seconds)


def _restarts(node, upstream, rounds, end):
    """Seconds until ready, each time after some writes and an `end`."""
    seconds = []
    for _ in range(rounds):
        Load(node, upstream).send(5000)
        end(node.process)
        seconds.append(node.start())
    return seconds


def large(stage):
    """with --keys stored: writes, replays of cold keys, memory and restarts"""
    upstream, keys, rounds = Upstream(stage), stage.options.keys, stage.options.rounds
    node, filling = _filled_node(stage, upstream)
    os.sync()
    node.start()

    writes = {"picket": Load(node, upstream), "an empty ledger": EmptyLedger(stage, upstream)}
    written = interleave(stage, writes)
    stored = {"kind": "replay", "series": STORED_SERIES, "keys": keys}
    cold = ReplaysFromPageCache(node, upstream, **stored)
    replayed = interleave(stage, {"picket": cold, "recent keys": load.replays(node, upstream)})
    memory = node.process.peak_mib()
    stopped = _restarts(node, upstream, rounds, lambda process: process.stop())
    killed = _restarts(node, upstream, rounds, lambda process: process.kill())
    # Last, because it leaves the page cache empty.
    from_disk = ReplaysFromDisk(node, upstream, start=cold.start, **stored)
    replayed.update(interleave(stage, {"from disk": from_disk}))

    size = f"{keys:,} keys"
    return [
        *filling,
        compare(written, f"Writes, {size} stored", "picket", "an empty ledger", target=0.9),
        row(f"Peak resident memory, {size}", "MiB", [memory], target=256),
        row(f"Restart until ready, {size}", "s", stopped, target=5),
        row(f"Restart after SIGKILL, {size}", "s", killed, target=5),
        compare(replayed, f"Cold replays, {size}", "picket", "recent keys", target=0.4),
        compare(replayed, "Cold replays, page cache dropped", "from disk", "recent keys"),
    ]

"""Small requests through picket with default settings, and through its peers."""

from rig import load, peers
from rig.client import fetch
from rig.load import Load
from rig.node import Node
from rig.process import require
from rig.rounds import compare, interleave
from rig.upstream import Upstream

PEER = "nginx + Lua + Redis"


def _require_guarding(name, system):
    """Both sides must really check what they are timed for checking."""
    story = [("a", 2, "{}", 201), ("a", 2, "[]", 422), ("b", 1, "{}", 412)]
    for key, token, body, expected in story:
        headers = {"Idempotency-Key": key, "Fencing-Name": "check", "Fencing-Token": token}
        status, _ = fetch(system.port, "/payments", body, headers)
        require(status == expected, f"{name} answered {status}, not {expected}")


def _rivals(stage):
    upstream = Upstream(stage)
    systems = {"picket": Node(stage, upstream), PEER: peers.lua_redis(stage, upstream)}
    for name, system in systems.items():
        _require_guarding(name, system)
    return upstream, systems


def writes(stage):
    """first writes: rate, CPU and p99"""
    upstream, systems = _rivals(stage)
    loads = {name: Load(system, upstream) for name, system in systems.items()}
    # picket watches for one request under many keys, so it has other work when bodies differ.
    loads["distinct bodies"] = Load(Node(stage, upstream), upstream, distinct=1)
    samples = interleave(stage, loads)
    return [
        compare(samples, "First writes", "picket", PEER, target=2.5),
        compare(samples, "CPU per write, store included", "picket", PEER, "cpu", "µs", 0.3),
        compare(samples, "Write p99", "picket", PEER, "p99", "ms", 1),
        compare(samples, "First writes, no two bodies alike", "distinct bodies", PEER),
    ]


def replays(stage):
    """replays of 5,000 recent keys, and of more than picket remembers the bytes of"""
    upstream, systems = _rivals(stage)
    rows = []
    for label, keys, target in (("Replays", 5000, 3.5), ("Replays, parsed anew", 20_000, None)):
        keys = stage.crowd(keys)
        loads = {name: load.replays(system, upstream, keys) for name, system in systems.items()}
        rows.append(compare(interleave(stage, loads), label, "picket", PEER, target=target))
    return rows


def single(stage):
    """the latency of a write on one connection"""
    upstream, systems = _rivals(stage)
    loads = {name: Load(system, upstream, connections=1) for name, system in systems.items()}
    samples = interleave(stage, loads)
    return [compare(samples, "Write p50, one connection", "picket", PEER, "p50", "ms", 0.8)]


def pass_through(stage):
    """requests with no key or token, beside nginx and HAProxy, each on one thread"""
    upstream = Upstream(stage)
    systems = {
        "picket": Node(stage, upstream),
        "nginx": peers.plain_nginx(stage, upstream),
        "HAProxy": peers.haproxy(stage, upstream),
    }
    loads = {name: Load(system, upstream, "pass") for name, system in systems.items()}
    samples = interleave(stage, loads)
    return [
        compare(samples, "Pass-through", "picket", "nginx", target=1.05),
        compare(samples, "Pass-through", "picket", "HAProxy", target=1),
    ]


def fences(stage):
    """writes spread over 10,000 fences"""
    upstream, systems = _rivals(stage)
    loads = {name: Load(system, upstream, fences=10_000) for name, system in systems.items()}
    loads["one fence"] = Load(Node(stage, upstream), upstream)
    samples = interleave(stage, loads)
    return [compare(samples, "Writes, 10,000 fences", "picket", p) for p in (PEER, "one fence")]

"""Nodes whose PostgreSQL is at a distance, which is given as the time of a round trip."""

from rig.board import side_by_side
from rig.distant import DistantPostgres, FarAway
from rig.load import Load, wait_for_rest
from rig.process import require
from rig.rounds import compare, interleave, row
from rig.stage import System
from rig.upstream import Upstream
from scenarios.claims import Cycles

# So few that a node waits for the database, and not for a core.
CLIENTS_PER_NODE = 16
WORKERS = 32


class WritesAtEachNode:
    """All write behind one fence, or else each node has as many fences of its own as clients."""

    def __init__(self, server, upstream, nodes, shares_fence):
        self.server, self.upstream = server, upstream
        processes = [server.process, server.relay, *(node.process for node in nodes)]
        self.everything = System(None, processes)
        self.loads = []
        for number, node in enumerate(nodes):
            own = {} if shares_fence else {"fence": f"node-{number}/", "fences": CLIENTS_PER_NODE}
            self.loads.append(Load(node, upstream, connections=CLIENTS_PER_NODE, **own))

    def warm_up(self):
        for load in self.loads:
            load.send(10 * CLIENTS_PER_NODE)

    def measure(self, seconds):
        arrivals, cpu_seconds = self.upstream.count(), self.everything.cpu_seconds()
        with self.server.far_away() as figures:
            reports = side_by_side(lambda load: load.run(seconds), self.loads, len(self.loads))
        figures["cores"] = (wait_for_rest(self.everything) - cpu_seconds) / seconds
        arrived, answered = self.upstream.count() - arrivals, sum(r["count"] for r in reports)
        complaint = f"{answered} requests were answered, but {arrived} reached the upstream"
        require(0 <= arrived - answered <= CLIENTS_PER_NODE * len(self.loads), complaint)
        return {"rate": sum(r["count"] / r["microseconds"] * 1e6 for r in reports), **figures}


def nodes(stage):
    """writes at three nodes and at one, with 16 clients each and PostgreSQL 5 ms away"""
    upstream, server = Upstream(stage), DistantPostgres(stage, milliseconds=5)
    database = server.create_database()
    three = [server.node(upstream, database) for _ in range(3)]
    one = [server.node(upstream, server.create_database())]
    rows, cores = [], []
    for fences, shares_fence in ("one fence", True), ("a fence each", False):
        clusters = {
            name: WritesAtEachNode(server, upstream, members, shares_fence)
            for name, members in {"three nodes": three, "one node": one}.items()
        }
        samples = interleave(stage, clusters)
        label = f"Writes at three nodes, 5 ms away, {fences}"
        rows.append(compare(samples, label, "three nodes", "one node", target=2.4))
        cores += samples["three nodes"]["cores"]
    return [*rows, row("CPU of those nodes, PostgreSQL and the relay", "cores", cores)]


def claims(stage):
    """claim-and-complete cycles of 32 workers, with PostgreSQL 1 ms away, beside --baseline"""
    upstream, server = Upstream(stage), DistantPostgres(stage, milliseconds=1)
    binaries = {"picket": stage.options.binary, "the baseline": stage.options.baseline}
    cycles = {}
    for name, binary in binaries.items():
        if binary:
            node = server.node(upstream, server.create_database(), binary=binary)
            cycles[name] = FarAway(server, Cycles(node.api(), kind="picket", connections=WORKERS))
    samples = interleave(stage, cycles)
    label = "Claim and complete, PostgreSQL 1 ms away"
    if not stage.options.baseline:
        return [row(label, "/s", samples["picket"]["rate"])]
    return [compare(samples, label, "picket", "the baseline", target=5)]


def cost(stage):
    """round trips and PostgreSQL's CPU for a write, 1 ms away, with 1, 16 and 64 clients"""
    upstream, server = Upstream(stage), DistantPostgres(stage, milliseconds=1)
    node = server.node(upstream, server.create_database())
    # The node's address with the server's process, so that only the server's CPU time counts.
    system = System(node.url, [server.process])
    sizes = {"one client": 1, "16 clients": 16, "64 clients": 64}
    loads = {
        name: FarAway(server, Load(system, upstream, connections=size))
        for name, size in sizes.items()
    }
    rows = []
    for name, figures in interleave(stage, loads).items():
        trips = [trips / count for trips, count in zip(figures["trips"], figures["count"])]
        rows += [
            row(f"Writes, PostgreSQL 1 ms away, {name}", "/s", figures["rate"]),
            row(f"Round trips per write, {name}", "trips", trips),
            row(f"PostgreSQL's CPU per write, {name}", "µs", figures["cpu"]),
        ]
    return rows

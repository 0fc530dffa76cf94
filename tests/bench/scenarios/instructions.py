"""Instructions, as callgrind counts them. They show a gain that is too small for a noisy clock.

The kernel's work is not counted. Valgrind hides the processor's SHA instructions, so hashing weighs
more than it does in a real run.
"""

import re

from rig import load, peers
from rig.load import Load
from rig.node import Node
from rig.process import require, run
from rig.rounds import compare, interleave, row
from rig.upstream import Upstream

PIPES = "--vgdb-prefix=./vgdb"  # in the server's own folder, as the profiles are
CALLGRIND = ("valgrind", "--quiet", "--tool=callgrind", "--callgrind-out-file=profile", PIPES)
REQUESTS = 4000


class Counted:
    """A load on a server that runs under CALLGRIND."""

    def __init__(self, requests):
        self.requests = requests
        (self.server,) = requests.system.processes

    def warm_up(self):
        self.requests.warm_up()

    def measure(self, _seconds):
        folder = self.server.log.parent
        run("vgdb", PIPES, "zero", cwd=folder)
        self.requests.send(REQUESTS)
        run("vgdb", PIPES, "dump", cwd=folder)
        (profile,) = folder.glob("profile.*")
        total = re.search(r"(?m)^totals: (\d+)", profile.read_text())
        require(total, f"{profile} has no total")
        profile.unlink()
        return {"instructions": int(total[1]) / REQUESTS}


def instructions(stage):
    """the instructions of a first write, a replay and a pass-through, by callgrind"""
    upstream = Upstream(stage)

    def node():
        return Node(stage, upstream, tool=CALLGRIND)

    loads = {
        "a first write": Load(node(), upstream, distinct=1),
        "a replay": load.replays(node(), upstream, keys=500),
        "picket": Load(node(), upstream, "pass"),
        "nginx": Load(peers.plain_nginx(stage, upstream, tool=CALLGRIND), upstream, "pass"),
    }
    samples = interleave(stage, {name: Counted(each) for name, each in loads.items()})
    unit = "instructions"
    return [
        row("One first write", unit, samples["a first write"][unit], target=85_000),
        row("One replay", unit, samples["a replay"][unit], target=30_000),
        compare(samples, "One pass-through", "picket", "nginx", unit, unit, target=1.1),
    ]

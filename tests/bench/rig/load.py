"""Load from wrk, and the checks that make its figures count."""

import dataclasses
import itertools
import json
import time

from rig.process import BENCH, environment, require, run
from rig.stage import System
from rig.upstream import Upstream

CONNECTIONS = 64
# The keys of a ledger that was filled earlier. Every other series is used by one load only.
STORED_SERIES = 0
_series = itertools.count(STORED_SERIES + 1)


def new_series():
    return next(_series)


def wrk(system, script, seconds, connections=CONNECTIONS, may_fail=False, **options):
    """Runs a script from lua/, and returns its report.

    A failed request is a Failure, and so is no answer at all, unless the load `may_fail`.
    """
    arguments = [f"{name}={value}" for name, value in options.items() if value is not None]
    output = run(
        *system.launcher,
        *("wrk", "--threads=1", f"--connections={connections}", f"--duration={seconds}"),
        *("--timeout=60", f"--script={BENCH / 'lua' / script}", system.url, "--", *arguments),
        env=environment(LUA_PATH=f"{BENCH}/lua/?.lua;;"),
        timeout=seconds + 60,
    )
    reports = [line for line in output.splitlines() if line.startswith("{")]
    require(reports, f"wrk gave no report:\n{output}")
    report = json.loads(reports[0])
    if not may_fail:
        require(report["failed"] == 0, f"{report['failed']} requests failed:\n{output}")
        require(report["count"] > 0, f"nothing was answered:\n{output}")
    return report


def wait_for_rest(system, seconds=30):
    """Work that a system puts off must count against it, not slow whoever is measured next.

    Returns its CPU time once that has all but stopped growing.
    """
    deadline, used = time.monotonic() + seconds, system.cpu_seconds()
    while True:
        time.sleep(0.2)
        before, used = used, system.cpu_seconds()
        if used - before < 0.015:
            return used
        require(time.monotonic() < deadline, f"still busy {seconds} s after the load ended")


def figures(report, cpu_seconds):
    return {
        "count": report["count"],
        "rate": report["count"] / report["microseconds"] * 1e6,
        "cpu": cpu_seconds / report["count"] * 1e6,
        "p50": report["p50"] / 1000,
        "p99": report["p99"] / 1000,
    }


@dataclasses.dataclass
class Load:
    """One kind of request to one system; lua/payments.lua explains the fields."""

    system: System
    upstream: Upstream
    kind: str = "write"
    connections: int = CONNECTIONS
    fence: str = "account/"
    token: int = 34
    fences: int = 1
    distinct: int = 0
    series: int = None
    keys: int = None
    start: int = 0
    path: str = "/payments"

    def warm_up(self):
        self.send(max(1000, self.fences))

    def send(self, total):
        """Sends exactly `total` requests."""
        before = self.upstream.count()
        report = self.run(60 + total // 200, total=total)
        require(report["count"] == total, f"{report['count']} of {total} requests were answered")
        self._require_arrivals(before, total, unanswered=0)

    def measure(self, seconds):
        arrivals, cpu_seconds = self.upstream.count(), self.system.cpu_seconds()
        report = self.run(seconds)
        cpu_seconds = wait_for_rest(self.system) - cpu_seconds
        self._require_arrivals(arrivals, report["count"], unanswered=self.connections)
        return figures(report, cpu_seconds)

    def run(self, seconds, **options):
        """wrk's report, which is not yet checked against the upstream's count."""
        connections = min(self.connections, options.get("total", self.connections))
        for name in "kind fence token fences distinct keys start path".split():
            options[name] = getattr(self, name)
        options["series"] = new_series() if self.series is None else self.series
        report = wrk(self.system, "payments.lua", seconds, connections, **options)
        self.start += report["count"] + connections
        return report

    def _require_arrivals(self, before, answered, unanswered):
        """When time is up, wrk leaves a request unanswered on each connection."""
        arrived = self.upstream.count() - before
        if self.kind == "replay":
            require(arrived == 0, f"{arrived} replays reached the upstream")
        else:
            complaint = f"{answered} requests were answered, but {arrived} reached the upstream"
            require(answered <= arrived <= answered + unanswered, complaint)


def replays(system, upstream, keys=5000):
    """Writes some keys, and returns the load that replays them."""
    series = new_series()
    Load(system, upstream, series=series).send(keys)
    return Load(system, upstream, "replay", series=series, keys=keys)

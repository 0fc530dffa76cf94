"""Measures picket beside its peers, and prints a Markdown table.

Exits 1 if a request failed, a replay reached the upstream or a write did not. A missed target only
shows in the table. chart.py draws the file that --json writes.
"""

import argparse
import http.client
import json
import os
import pathlib
import platform
import re
import resource
import signal
import sys

from rig.process import Failure, run
from rig.stage import INTERRUPTS, Stage
from scenarios import SCENARIOS
from table import markdown


def positive(text):
    if int(text) < 1:
        raise ValueError
    return int(text)


def path(text):
    return pathlib.Path(text).resolve()


def parse_options():
    listing = "".join(f"\n  {name:13}{scenario.__doc__}" for name, scenario in SCENARIOS.items())
    parser = argparse.ArgumentParser(
        prog="tests/bench/run.sh",
        description=__doc__,
        epilog=f"scenarios:{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("scenarios", nargs="*", metavar="scenario", help="what to measure [all]")
    add("--seconds", type=positive, default=3, metavar="S", help="the length of one load [3]")
    add("--rounds", type=positive, default=3, metavar="N", help="loads on each system [3]")
    add("--keys", type=positive, default=5_000_000, metavar="K", help="keys for `large` [5000000]")
    add("--keep", type=path, metavar="DIR", help="keep that ledger here, and reuse it for 20 hours")
    add("--mib", type=positive, default=1024, metavar="M", help="a download's or upload's [1024]")
    add("--data", type=path, default="/var/tmp", metavar="DIR", help="the disk to use [/var/tmp]")
    add("--json", type=path, metavar="FILE", help="also write the results here")
    add("--baseline", type=path, metavar="FILE", help="another picket, for `swarm` and `pg-claims`")
    add("--quick", action="store_true", help="only try it out: 1 round of 1 s, and small sizes")
    if parser.parse_intermixed_args().quick:
        parser.set_defaults(seconds=1, rounds=1, keys=10_000, mib=16)
    options = parser.parse_intermixed_args()
    for name in set(options.scenarios) - set(SCENARIOS):
        parser.error(f"no scenario is called {name!r}; there are {', '.join(SCENARIOS)}")
    for folder in filter(None, (options.data, options.json and options.json.parent)):
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    options.binary = path(os.environ.get("PICKET_BINARY", ""))
    if not options.binary.is_file():
        parser.error("PICKET_BINARY does not name a file")
    if options.baseline and not options.baseline.is_file():
        parser.error(f"{options.baseline} is not a file")
    return options


def describe_machine():
    model = re.search(r"model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()},"
        f" {memory:.0f} GiB, Linux {platform.release()}"
    )


def main():
    options = parse_options()
    for number in INTERRUPTS:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    # Each waiter has a connection of its own.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    results = {
        "picket": run(options.binary, "--version").strip(),
        "machine": describe_machine(),
        "seconds": options.seconds,
        "rounds": options.rounds,
        "scenarios": {},
        "failures": {},
    }
    for name in options.scenarios or SCENARIOS:
        print(f"{name}: {SCENARIOS[name].__doc__}", file=sys.stderr)
        try:
            with Stage(options) as stage:
                results["scenarios"][name] = SCENARIOS[name](stage)
        except (Failure, OSError, http.client.HTTPException) as failure:
            results["failures"][name] = str(failure)
            print(f"  failed: {failure}", file=sys.stderr)
        if options.json:
            options.json.write_text(json.dumps(results, indent=2) + "\n")
    print(markdown(results))
    if results["failures"]:
        sys.exit(f"Failed: {', '.join(results['failures'])}")


if __name__ == "__main__":
    main()

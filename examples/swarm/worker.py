"""A worker: claims one order from a pool, and carries out its steps through the proxy.

It keeps no record of its progress. It starts each order at the first step, and picket replays
the steps that an earlier holder has done.
"""

import argparse
import os
import signal
from typing import Any

from client import Refused, post

STEPS = ["reserve", "charge", "ship"]
MISHAPS = {"killed": signal.SIGKILL, "paused": signal.SIGSTOP}


def say(options: argparse.Namespace, text: str) -> None:
    """In one write, so that workers' lines do not mix."""
    os.write(1, f"  {options.name}: {text}\n".encode())


def carry_out(claim: dict[str, Any], options: argparse.Namespace) -> None:
    holder = {"task": claim["task"], "token": claim["token"]}
    goal, order = claim["payload"]["goal"], claim["payload"]["order"]
    for step in STEPS:
        headers = {
            # Nothing in the key belongs to this worker or this attempt.
            "Idempotency-Key": f"{goal}/{order}/{step}",
            "Fencing-Name": claim["task"],
            "Fencing-Token": str(claim["token"]),
        }
        answer = post(f"{options.proxy}/orders/{order}/{step}", {"goal": goal}, headers)
        say(options, f"{step} {order}: {'replayed' if answer.is_replay else 'done'}")
        if step == "charge" and options.mishap:
            # A short lease from here on, so that nobody waits long for the takeover.
            post(f"{options.api}/v1/claims/renew", {**holder, "ttl_ms": 300})
            say(options, f"is {options.mishap}")
            os.kill(os.getpid(), MISHAPS[options.mishap])
        else:
            post(f"{options.api}/v1/claims/renew", holder)

    # As if the first reply had been lost.
    for report in 1, 2:
        task = post(f"{options.api}/v1/claims/complete", {**holder, "result": {"report": report}})
    say(options, f"reported {order} twice; report {task.body['result']['report']} stands")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "name", "api", "proxy", "pool":
        parser.add_argument(name)
    parser.add_argument("--mishap", choices=MISHAPS, help="what befalls it after the charge")
    options = parser.parse_args()

    request = {"pool": options.pool, "owner": options.name, "ttl_ms": 60_000, "wait_ms": 60_000}
    claim = post(f"{options.api}/v1/claims", request).body
    if claim is None:
        raise SystemExit(f"{options.name}: the pool has nothing ready")
    say(options, f"claimed {claim['payload']['order']} with token {claim['token']}")
    try:
        carry_out(claim, options)
    except Refused as refusal:
        if str(refusal) not in ("stale_token", "lease_ended"):
            raise
        say(options, f"refused with {refusal}, and stops")


if __name__ == "__main__":
    main()

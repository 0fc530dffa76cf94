"""Interleaved rounds, and the rows of results that come from them."""

import statistics
import sys

from rig.process import Failure

LOWER_IS_BETTER = {"µs", "ms", "s", "MiB", "bytes", "instructions"}


def interleave(stage, contestants):
    """Measures each contestant once a round, and starts each round one further down the list.

    A contestant has `warm_up()`, and `measure(seconds)`, which returns figures by name.
    The result holds a list of values for each contestant and figure.
    """
    names = list(contestants)
    samples = {name: {} for name in names}
    try:
        for name in names:
            contestants[name].warm_up()
        for number in range(stage.options.rounds):
            first = number % len(names)
            for name in names[first:] + names[:first]:
                figures = contestants[name].measure(stage.options.seconds)
                for figure, value in figures.items():
                    samples[name].setdefault(figure, []).append(value)
                shown = "  ".join(f"{figure} {value:.6g}" for figure, value in figures.items())
                print(f"  {number + 1}  {name:32} {shown}", file=sys.stderr)
    except Failure as failure:
        raise Failure(f"{name}: {failure}") from None
    return samples


def row(label, unit, values, against=None, base=None, target=None):
    """With a `base`, the target bounds the ratio of the medians. Without, it bounds the median."""
    result = {
        "label": label,
        "unit": unit,
        "lower_is_better": unit in LOWER_IS_BETTER,
        "values": values,
        "median": statistics.median(values),
        "target": target,
    }
    judged = result["median"]
    if base:
        judged /= statistics.median(base)
        result.update(against=against, base=base, ratio=judged)
    if target is not None:
        result["met"] = judged <= target if result["lower_is_better"] else judged >= target
    return result


def compare(samples, label, ours, theirs, figure="rate", unit="/s", target=None):
    return row(label, unit, samples[ours][figure], theirs, samples[theirs][figure], target)

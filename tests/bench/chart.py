#!/usr/bin/env python3
"""Draws the headline ratios, from the file that `run.sh --json` wrote, as SVG."""

import argparse
import html
import json
import math
import pathlib

WIDTH, LEFT, RIGHT, TOP, ROW = 840, 350, 780, 64, 42
INK, FAINT, GRID, BAR = "#1f2328", "#59636e", "#d8dee4", "#2f6fb3"
# The scenarios that compare picket with other programs. The first row of each is drawn.
HEADLINES = ("writes", "replays", "single", "postgres", "pass", "download", "claims")


def advantage(row):
    """Turns a ratio so that more is better."""
    return 1 / row["ratio"] if row["lower_is_better"] else row["ratio"]


def text(x, y, words, anchor="start", size=13, fill=INK):
    style = f'text-anchor="{anchor}" font-size="{size}" fill="{fill}"'
    return f'<text x="{x:.1f}" y="{y}" {style}>{html.escape(words)}</text>'


def upright(x, top, bottom, color):
    return f'<path d="M{x:.1f} {top}V{bottom}" stroke="{color}"/>'


def bar(row, y, x_of):
    value = advantage(row)
    yield text(LEFT - 12, y + 18, row["label"], "end")
    yield text(LEFT - 12, y + 32, f"against {row['against']}", "end", 11, FAINT)
    width = x_of(value) - LEFT
    yield f'<rect x="{LEFT}" y="{y + 11}" width="{width:.1f}" height="20" fill="{BAR}"/>'
    yield text(WIDTH - 12, y + 26, f"{value:.2f}x", "end")


def draw(rows):
    most = max(map(advantage, rows))
    step = math.ceil(most / 8)
    end = math.ceil(most / step) * step
    bottom = TOP + ROW * len(rows)

    def x_of(value):
        return LEFT + (RIGHT - LEFT) * value / end

    title = "How many times better picket does"
    key = "Longer is better: latency is inverted. At 1x the two are level."
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 36}"'
        f' width="{WIDTH}" role="img" font-family="system-ui, sans-serif">'
    )
    yield f"<title>{title}</title>"
    yield '<rect width="100%" height="100%" rx="6" fill="#fff"/>'
    yield text(20, 28, title, size=16)
    yield text(20, 47, key, size=12, fill=FAINT)
    for value in range(0, end + 1, step):
        yield upright(x_of(value), TOP, bottom, FAINT if value == 1 else GRID)
        yield text(x_of(value), bottom + 18, f"{value}x", "middle", 11, FAINT)
    for index, row in enumerate(rows):
        yield from bar(row, TOP + ROW * index, x_of)
    yield "</svg>"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=argparse.FileType())
    parser.add_argument("svg", type=pathlib.Path)
    options = parser.parse_args()
    results = json.load(options.results)
    if results["failures"]:
        parser.error(f"that run failed in {', '.join(results['failures'])}")
    rows = [results["scenarios"][name][0] for name in HEADLINES if name in results["scenarios"]]
    if not rows:
        parser.error(f"that run has none of {', '.join(HEADLINES)}")
    options.svg.write_text("\n".join(draw(rows)) + "\n")


if __name__ == "__main__":
    main()

"""Results as a Markdown table."""

import statistics


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _figure(values, unit):
    text = number(statistics.median(values)) + ("" if unit == "/s" else " ") + unit
    return f"{text} ({number(min(values))}–{number(max(values))})" if len(values) > 1 else text


def _cells(row):
    cells = [row["label"], _figure(row["values"], row["unit"]), "", "", "", "", ""]
    if "ratio" in row:
        cells[2:5] = row["against"], _figure(row["base"], row["unit"]), f"{row['ratio']:.2f}x"
    if row["target"] is not None:
        bound = "≤" if row["lower_is_better"] else "≥"
        unit = "x" if "ratio" in row else f" {row['unit']}"
        cells[5:] = f"{bound} {row['target']:g}{unit}", "yes" if row["met"] else "**no**"
    return cells


def markdown(results):
    lines = [
        ["measure", "picket", "against", "its figure", "ratio", "target", "met"],
        ["---", "--:", "---", "--:", "--:", "--:", "---"],
        *(_cells(row) for rows in results["scenarios"].values() for row in rows),
    ]
    note = (
        "Medians, with the lowest and highest, of {rounds} interleaved rounds of {seconds} s."
        " {picket} on {machine}."
    )
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines) + "\n" + note.format(**results)

// The chart of requests. A node keeps only totals, so the page remembers its own readings of them.

import { readText } from "./client.js";
import { html, svg } from "./dom.js";
import { heading, number, padded, quiet } from "./parts.js";

const outcomes = ["forwarded", "replayed", "refused", "passed"];
const meanings = {
  forwarded: "Writes that were recorded and sent",
  replayed: "Retries that got a recorded answer",
  refused: "Requests that picket turned away",
  passed: "Reads, and writes with no key or fence",
};
const windowMs = 120000;
const shortestStepMs = 1000;
const [width, height] = [1000, 100];

let previous = null;
let points = [];

function totalsIn(metrics) {
  const totals = Object.fromEntries(outcomes.map((outcome) => [outcome, 0]));
  const samples = metrics.matchAll(/^picket_requests_total\{.*,outcome="(\w+)"\} (\d+)$/gm);
  for (const [, outcome, count] of samples) {
    if (outcome in totals) totals[outcome] += Number(count);
  }
  return totals;
}

function remember(totals, at) {
  if (previous && at - previous.at < shortestStepMs) return;
  if (previous) {
    const hasRestarted = outcomes.some((outcome) => totals[outcome] < previous.totals[outcome]);
    const point = { from: previous.at, at };
    for (const outcome of outcomes) {
      const rise = totals[outcome] - (hasRestarted ? 0 : previous.totals[outcome]);
      point[outcome] = (1000 * rise) / (at - previous.at);
    }
    points = [...points.filter((old) => old.at > at - windowMs), point];
  }
  previous = { totals, at };
}

/** The least round number that is at least `value`, and at least 1. */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * [1, 2, 3, 4, 6, 8, 10].find((step) => step * power >= value);
}

function curve(outcome, top) {
  const x = (at) => Math.max(0, width * (1 - (previous.at - at) / windowMs)).toFixed(1);
  const y = (point) => (height * (1 - point[outcome] / top)).toFixed(1);
  // A point is the mean since the reading before, so a long pause is drawn flat.
  const steps = points.map((point, index) => {
    const isFlat = index === 0 || point.at - point.from > 5 * shortestStepMs;
    return `${isFlat ? `${x(point.from)},${y(point)} ` : ""}${x(point.at)},${y(point)}`;
  });
  const floor = `${width},${height} ${x(points[0].from)},${height}`;
  return svg(
    "g",
    { class: outcome },
    svg("polygon", { points: `${steps.join(" ")} ${floor}` }),
    svg("polyline", { points: steps.join(" ") }),
  );
}

const rate = (value) => `${value.toLocaleString(undefined, { maximumFractionDigits: 1 })}/s`;

function chart() {
  const peaks = outcomes.map((outcome) => Math.max(0, ...points.map((point) => point[outcome])));
  const top = ceiling(Math.max(...peaks));
  const summary = outcomes.map((outcome, index) => `${outcome} ${rate(peaks[index])}`).join(", ");
  const axis = (name, labels) =>
    html(
      "div",
      { class: name, "aria-hidden": "true" },
      labels.map((l) => html("span", {}, l)),
    );
  return html(
    "div",
    { class: "chart" },
    axis("scale", [rate(top), rate(top / 2), "0"]),
    svg(
      "svg",
      {
        viewBox: `0 0 ${width} ${height}`,
        preserveAspectRatio: "none",
        role: "img",
        "aria-label": `Peaks in the last two minutes: ${summary}`,
      },
      svg("path", { d: [0, height / 2, height].map((y) => `M0 ${y}H${width}`).join("") }),
      points.length > 0 && outcomes.map((outcome) => curve(outcome, top)),
    ),
    axis("span", ["2 min ago", "1 min ago", "now"]),
  );
}

export async function traffic() {
  const totals = totalsIn(await readText("metrics"));
  remember(totals, performance.now());
  const figure = (outcome) =>
    html(
      "div",
      { class: outcome, title: meanings[outcome] },
      html("dt", {}, outcome),
      html("dd", {}, number(totals[outcome])),
    );
  return [
    heading("Requests", quiet("on this node, since it started")),
    padded(html("dl", { class: "totals" }, outcomes.map(figure)), chart()),
  ];
}

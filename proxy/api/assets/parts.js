// Small pieces that several pages show.

import { withoutEmpty } from "./client.js";
import { html } from "./dom.js";

const longestName = 56;
const longestText = 20_000;

export const words = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const number = (value) => value.toLocaleString();
export const plural = (count, noun) => (count === 1 ? noun : `${noun}s`);
export const counted = (count, noun) => `${number(count)} ${plural(count, noun)}`;

export const line = (...children) => html("p", {}, children);
export const remark = (...children) => html("p", { class: "quiet" }, children);
export const empty = (...children) => html("p", { class: "empty" }, children);
export const quiet = (...children) => html("span", { class: "quiet" }, children);
export const aside = (...children) => html("small", {}, children);
export const code = (...children) => html("code", {}, children);
export const strong = (...children) => html("strong", {}, children);
export const padded = (...children) => html("div", { class: "body" }, children);
export const lines = (...children) => html("ul", { class: "lines" }, children);
export const badge = (state) => html("span", { class: `badge ${state}` }, words(state));
export const heading = (title, ...rest) => html("header", {}, html("h2", {}, title), rest);
export const joined = (items, mark) => items.filter(Boolean).map((it, at) => [at > 0 && mark, it]);

/** A long text loses its middle, since names tend to differ at their ends. */
export function short(text, most = longestName) {
  const marks = [...text];
  if (marks.length <= most) return text;
  const ends = [marks.slice(0, most / 2), marks.slice(1 - most / 2)].map((end) => end.join(""));
  return html("span", { title: text }, ends.join("…"));
}

/** Each view has an address, so that it can be shared. */
export const address = (members) => `#${new URLSearchParams(withoutEmpty(members))}`;
export const link = (members, ...label) => html("a", { href: address(members) }, label);
export const taskLink = (task) => link({ task }, code(short(task)));
export const fenceLink = (fence) => link({ fence }, code(short(fence)));
export const operationLink = (id, label = id) => link({ operation: id }, code(short(label)));

/** In the reader's time zone, with the date unless it is that of `day`. */
export function time(text, day = Date.now()) {
  const date = new Date(text);
  const format = { timeStyle: "medium", hourCycle: "h23" };
  if (date.toDateString() !== new Date(day).toDateString()) format.dateStyle = "medium";
  return html("time", { datetime: text, title: text }, date.toLocaleString(undefined, format));
}

export function period(since, until) {
  const isOneSecond = since.slice(0, 19) === until.slice(0, 19);
  return isOneSecond ? time(since) : [time(since), " to ", time(until, since)];
}

/** Its two largest units: "3m 20s". */
export function duration(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

export function block(text) {
  const more = text.length - longestText;
  return [
    html("pre", { tabindex: 0 }, text.slice(0, longestText)),
    more > 0 && aside(`${counted(more, "more character")} can be read through the API.`),
  ];
}

export function json(value) {
  const compact = JSON.stringify(value);
  return block(compact.length <= 80 ? compact : JSON.stringify(value, null, 2));
}

export const folded = (summary, ...content) =>
  html("details", { "data-key": summary }, html("summary", {}, summary), content);

export const fact = (name, ...children) =>
  html("div", { "data-key": name }, html("dt", {}, name), html("dd", {}, children));

export const facts = (...children) => html("dl", { class: "facts" }, children);

/** `columns` maps each heading to a function from an item to its cell. */
export function table(items, keyOf, columns) {
  const headings = Object.keys(columns).map((name) => html("th", { scope: "col" }, name));
  const cells = (item) =>
    Object.entries(columns).map(([name, cell]) => html("td", { "data-heading": name }, cell(item)));
  const rows = items.map((item) => html("tr", { "data-key": keyOf(item) }, cells(item)));
  return html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows));
}

/** Once it has been used it stays, so that it keeps the focus. */
export function moreButton(view, hasMore, label = "Show more") {
  if (!hasMore && view.growth === 1) return null;
  const state = hasMore ? { onclick: view.grow } : { "aria-disabled": "true" };
  return html(
    "button",
    { type: "button", class: "more", ...state },
    hasMore ? label : "That is all",
  );
}

/** What a section shows of a list: `content`, or else `nothing`; and a way to see more. */
export const listing = (view, { items, hasMore }, content, nothing) => [
  items.length > 0 ? content : empty(hasMore ? "Nothing found so far." : nothing),
  moreButton(view, hasMore),
];

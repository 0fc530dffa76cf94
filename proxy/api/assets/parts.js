// Small pieces that several panels show.

import { html } from "./dom.js";

export const words = (name) => name.replaceAll("_", " ");
export const quiet = (...children) => html("span", { class: "quiet" }, children);
export const code = (...children) => html("code", {}, children);
export const badge = (state) => html("span", { class: `badge ${state}` }, words(state));

/** The page's address holds what is chosen, so that it can be shared. This changes part of it. */
export function address(changes) {
  const chosen = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(changes)) {
    if (value) chosen.set(name, value);
    else chosen.delete(name);
  }
  return `#${chosen}`;
}

export const fenceLink = (fence) =>
  html("a", { href: address({ fence, operation: null }), "data-fence": true }, code(fence));

export const operationLink = (id, label = id) =>
  html("a", { href: address({ operation: id }) }, code(label));

/** In the reader's time zone, with the date unless it is today's. */
export function time(text) {
  const date = new Date(text);
  const isToday = date.toDateString() === new Date().toDateString();
  const format = { timeStyle: "medium", hourCycle: "h23" };
  if (!isToday) format.dateStyle = "medium";
  return html("time", { datetime: text, title: text }, date.toLocaleString(undefined, format));
}

/** Its two largest units: "3m 20s". */
export function duration(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

/** `columns` maps each heading to a function from an item to its cell. */
export function table(items, keyOf, columns) {
  const headings = Object.keys(columns).map((heading) => html("th", { scope: "col" }, heading));
  const cells = (item) =>
    Object.entries(columns).map(([heading, cell]) =>
      html("td", { "data-heading": heading }, cell(item)));
  const rows = items.map((item) => html("tr", { "data-key": keyOf(item) }, cells(item)));
  return html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows));
}

/** What a panel shows of a list: `content`, or else `nothing`; and a way to see more. */
export function listing(panel, { items, hasMore }, content, nothing) {
  const empty = html("p", { class: "empty" }, hasMore ? "Nothing found so far." : nothing);
  return [
    items.length > 0 ? content : empty,
    hasMore && html("button", { type: "button", class: "more", "data-more": panel }, "Show more"),
  ];
}

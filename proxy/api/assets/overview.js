// The first page: what needs a person, and then how the work goes.

import { get } from "./client.js";
import { html } from "./dom.js";
import {
  address,
  block,
  code,
  counted,
  empty,
  heading,
  line,
  lines,
  link,
  number,
  padded,
  plural,
  remark,
  short,
  strong,
} from "./parts.js";
import { poolsOf, pools } from "./tasks.js";
import { recentEvents } from "./timeline.js";
import { traffic } from "./traffic.js";
import { outageLines, survey } from "./unknown.js";
import { recentWrites } from "./writes.js";

const outagesShown = 8;

function tile(tone, count, noun, members, isExact = true) {
  return html(
    "a",
    { class: `tile ${count > 0 ? tone : ""}`, href: address(members) },
    strong(number(count), !isExact && "+"),
    " ",
    plural(count, noun),
  );
}

function poolLine(pool, state) {
  const members = { view: "tasks", pool: pool.pool, state };
  return html(
    "li",
    { class: state, "data-key": `${state} ${pool.pool}` },
    link(
      members,
      strong(counted(pool[state], `${state} task`)),
      pool.pool ? [" in ", code(short(pool.pool))] : " elsewhere",
    ),
  );
}

async function attention(view) {
  const [found, all] = await Promise.all([survey({}, 1), poolsOf()]);
  const total = (state) => all.reduce((sum, pool) => sum + pool[state], 0);
  const [blocked, failed] = ["blocked", "failed"].map(total);
  const count = found.count + blocked + failed;
  document.title = count > 0 ? `(${number(count)}) picket` : "picket";

  const { prefix } = view.caller;
  const scope =
    prefix &&
    empty(
      "This secret sees only names that start with ",
      code(short(prefix)),
      ". Other tasks, and writes behind no such fence, may need attention.",
    );
  if (count === 0 && found.exact) {
    const calm = prefix
      ? ["Nothing under ", code(short(prefix)), " needs attention"]
      : "Nothing needs attention";
    return [
      html("header", { class: "calm" }, html("h2", {}, calm)),
      scope || empty("No write is unknown, and no task is blocked or has failed."),
    ];
  }
  const latest = found.outages.slice(-outagesShown);
  const others = found.count - latest.reduce((sum, outage) => sum + outage.count, 0);
  const poolLines = (state) =>
    all
      .filter((pool) => pool[state] > 0)
      .slice(0, outagesShown)
      .map((pool) => poolLine(pool, state));
  return [
    heading("Needs attention"),
    html(
      "div",
      { class: "tiles" },
      tile("unknown", found.count, "unknown write", { view: "unknown" }, found.exact),
      tile("blocked", blocked, "blocked task", { view: "tasks", state: "blocked" }),
      tile("failed", failed, "failed task", { view: "tasks", state: "failed" }),
    ),
    lines(
      outageLines(latest),
      others > 0 &&
        html(
          "li",
          { class: "unknown" },
          link({ view: "unknown" }, counted(others, "more unknown write")),
        ),
      poolLines("blocked"),
      poolLines("failed"),
    ),
    scope,
  ];
}

/** A listener on every interface is reached under the name that this page was. */
const reachable = (url) => url.replace(/\/\/(0\.0\.0\.0|\[::\])(?=:|$)/, `//${location.hostname}`);

/** Until the ledger has its first write or task. */
async function welcome(view) {
  if (view.caller.prefix) return null;
  const pages = await Promise.all(
    ["v1/operations", "v1/fences"].map((path) => get(path, { limit: 1 })),
  );
  if (pages.some((page) => page.items.length > 0 || page.next)) return null;
  const { proxy, upstreams, origins } = await get("v1/origins");
  const url = reachable(proxy);
  const behind = [...upstreams, ...origins].slice(0, 4).join(", ");
  return [
    heading("Send your first request"),
    padded(
      line("The proxy listens at ", code(url), behind && [", in front of ", code(behind)], "."),
      remark("A read goes straight through, and counts below as passed:"),
      block(`curl -i ${url}/`),
      remark(
        "Send a write of your API twice with one key. It is forwarded once, and then replayed:",
      ),
      block(`curl -i ${url}/YOUR/PATH -H 'Idempotency-Key: first-try' -d '{}'`),
    ),
  ];
}

export const overviewPage = {
  title: "Overview",
  tab: "overview",
  sections: {
    attention,
    welcome,
    pools,
    traffic,
    "recent-writes": recentWrites,
    "recent-events": recentEvents,
  },
};

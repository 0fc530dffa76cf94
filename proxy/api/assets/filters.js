// Controls that narrow a page. Each is one member of its address.

import { html } from "./dom.js";
import { address, capital, code, short, words } from "./parts.js";

export const filterBar = (...controls) => html("div", { class: "filters" }, controls);

const control = (name, label, element) => html("label", { "data-key": name }, label, element);

export function textFilter(view, name, label, attributes = {}) {
  const onchange = ({ target }) => view.narrow({ [name]: target.value.trim() });
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const value = view.chosen[name];
  return control(name, label, html("input", { name, value, onchange, ...plain, ...attributes }));
}

export function timeFilter(view, name, label) {
  const date = new Date(view.chosen[name]);
  const value = new Date(date - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19);
  const onchange = ({ target }) => view.narrow({ [name]: new Date(target.value).toJSON() });
  const input = html("input", { type: "datetime-local", step: 1, name, value, onchange });
  return control(name, label, input);
}

export function choiceFilter(view, name, label, values, show = (it) => capital(words(it))) {
  const chosen = view.chosen[name] ?? "";
  const option = (value) =>
    html(
      "option",
      { value, selected: value === chosen, "data-key": value },
      value ? show(value) : "All",
    );
  const options = [...new Set(["", ...values, chosen])].map(option);
  const onchange = ({ target }) => view.narrow({ [name]: target.value });
  return control(name, label, html("select", { name, onchange }, options));
}

/** A filter that a link has set, and that can only be taken away. */
export function chip(view, name, label) {
  const value = view.chosen[name];
  if (!value) return null;
  const href = address({ ...view.chosen, [name]: null });
  return html(
    "a",
    { class: "chip", href, "data-key": name, title: "Remove this filter" },
    label,
    " ",
    code(short(value)),
  );
}

// Builds elements, and brings the page into line with them. No string is ever parsed as HTML.

/** Controls, and the marks that would make a name read as another by turning its text around. */
const unprintable = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const spellOut = (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`;

const isThere = (value) => value !== null && value !== undefined && value !== false;

function nodesOf(children) {
  const toText = (value) => new Text(String(value).replace(unprintable, spellOut));
  const given = [children].flat(Infinity).filter(isThere);
  return given.map((child) => (child instanceof Node ? child : toText(child)));
}

const handlers = ["onclick", "oninput", "onchange", "onsubmit"];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (handlers.includes(name)) element[name] = value;
    else if (isThere(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodesOf(children));
  return element;
}

/** Attributes and children that are null, undefined or false are left out. */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Attributes that follow what the reader does, once an element is on the page. */
const lasting = ["open", "tabindex"];

const identityOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

function update(node, wanted) {
  if (node instanceof Text) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!lasting.includes(name) && !wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (!lasting.includes(name) && node.getAttribute(name) !== value)
      node.setAttribute(name, value);
  }
  for (const handler of handlers) node[handler] = wanted[handler];
  patch(node, [...wanted.childNodes]);
}

export function focusInPlace(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** If the focus is in a node that goes, it moves to the next one that stays, or to the parent. */
function remove(nodes, parent) {
  let heir = [...nodes].find((node) => node.contains(document.activeElement));
  if (heir) {
    while (nodes.has(heir)) heir = heir.nextElementSibling;
    focusInPlace(heir ?? parent);
  }
  for (const node of nodes) node.remove();
}

/**
 * Makes `parent` hold `children`, reusing each node of the same tag and `data-key`. So focus, the
 * selection, typed values and an open <details> all outlive a refresh.
 */
export function patch(parent, children) {
  const spare = new Map();
  for (const node of parent.childNodes) {
    const identity = identityOf(node);
    if (!spare.has(identity)) spare.set(identity, []);
    spare.get(identity).push(node);
  }
  const nodes = nodesOf(children).map((wanted) => {
    const node = spare.get(identityOf(wanted))?.shift();
    if (node) update(node, wanted);
    return node ?? wanted;
  });
  remove(new Set([...spare.values()].flat()), parent);

  let place = parent.firstChild;
  for (const node of nodes) {
    // An element that moves loses the focus, so the others move around that one.
    if (node === place || node.contains(document.activeElement)) place = node.nextSibling;
    else parent.insertBefore(node, place);
  }
}

// Making elements. Strings always become text, never markup.

export const $ = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Move a message to where it will be seen. An open dialog covers all that is outside it. */
export const overDialogs = (element) =>
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).appendChild(element);

export function table(headings, rows) {
  const head = html(
    "thead",
    {},
    html(
      "tr",
      {},
      headings.map((text) => html("th", { scope: "col" }, text)),
    ),
  );
  return html("table", {}, head, html("tbody", {}, rows));
}

export const row = (attributes, cells) =>
  html(
    "tr",
    attributes,
    cells.map((cell) => html("td", {}, cell)),
  );

export const percent = (chance) => `${(100 * chance).toFixed(1)}%`;

export const signed = (change) =>
  (Math.abs(change) < 0.0005 ? "" : change > 0 ? "+" : "−") + percent(Math.abs(change));

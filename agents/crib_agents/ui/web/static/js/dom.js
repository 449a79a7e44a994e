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

export function fillSelect(select, entries, chosen) {
  select.replaceChildren(...entries.map(([value, text]) => html("option", { value }, text)));
  select.value = chosen ?? "";
}

/** An object's keys, each with its name to show. */
export const choicesOf = (object) => Object.keys(object).map((key) => [key, key[0].toUpperCase() + key.slice(1)]);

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

/** How to write a review's values, which are chances or game points, with any interval, and the changes in them. */
export function scale(rank) {
  const plain = rank === "points" ? (points) => points.toFixed(2) : percent;
  const signed = (change, plus = "+") => {
    const size = plain(Math.abs(change));
    return size === plain(0) ? size : (change > 0 ? plus : "−") + size;
  };
  const least = rank === "points" ? 0.01 : 0.001; // a sample is never exact
  const value = (figure, ci) => {
    const text = signed(figure, "");
    if (!ci || ci[0] === ci[1]) return text;
    const reach = Math.max(figure - ci[0], ci[1] - figure, least);
    // An interval that ± would take past what is possible is given by its other end.
    if (plain === percent && figure + reach > 1) return `>${percent(Math.min(ci[0], 1 - least))}`;
    if (plain === percent && figure < reach) return `<${percent(Math.max(ci[1], least))}`;
    return `${text.replace("%", "")}±${plain(reach)}`;
  };
  return { value, signed };
}

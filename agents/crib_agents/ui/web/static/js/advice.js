// Advice, for a hint or for any position: the move, why, and each option's figures with what they mean.

import { inline } from "./cards.js";
import { html } from "./dom.js";

/** `choose`, if given, is handed the cards of a row that is clicked. */
export function adviceParts({ agent, discarding, summary, columns, options }, choose) {
  const [, reason, ...notes] = summary;
  const verb = discarding ? "Throw" : "Play";
  const room = (column) => ({ class: column.extra && "extra" });
  const headings = columns.map((column) =>
    html("th", { scope: "col", title: column.meaning, ...room(column) }, column.heading),
  );
  const rows = options.map(({ cards, cells, equal, agent_choice }, place) =>
    html(
      "tr",
      { class: (equal || place === 0) && "best", click: choose && (() => choose(cards)) },
      html("td", {}, inline(cards), agent_choice && "★"),
      cells.map((cell, i) => html("td", room(columns[i]), cell)),
    ),
  );
  const meanings = [...columns, { heading: "★", meaning: `${agent}'s choice` }].map((column) =>
    html("span", room(column), html("b", {}, column.heading), ` ${column.meaning}. `),
  );
  return [
    html("p", { class: "lead" }, html("b", {}, `${verb} `, inline(options[0].cards)), " ", reason),
    html("p", { class: "note" }, notes.join(" ")),
    html(
      "table",
      {},
      html("thead", {}, html("tr", {}, html("th", { scope: "col" }, verb), headings)),
      html("tbody", {}, rows),
    ),
    html("p", { class: "note meanings" }, meanings),
  ];
}

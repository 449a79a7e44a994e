// Cards on the page: as elements that slide from place to place, and as text.

import { html } from "./dom.js";
import { face } from "./faces.js";
import { motion } from "./memory.js";

const RANKS = { A: "ace", T: "10", J: "jack", Q: "queen", K: "king" };
const SUITS = { C: ["clubs", "♣"], D: ["diamonds", "♦"], H: ["hearts", "♥"], S: ["spades", "♠"] };
const colour = (card) => (/[DH]/.test(card) ? "red" : "black");

/** Cards in a line of text, where one may lack its suit. U+FE0E keeps a phone from drawing the suit as an emoji. */
export const inline = (cards) =>
  cards.map((card) =>
    html(
      "span",
      { class: `inline ${colour(card)}` },
      card[0].replace("T", "10"),
      SUITS[card[1]]?.[1],
      "\ufe0e",
    ),
  );

function make(card, held) {
  if (!card) return html("div", { class: "card back" });
  const label = `${RANKS[card[0]] ?? card[0]} of ${SUITS[card[1]][0]}`;
  const attributes = { class: `card ${colour(card)}`, "data-card": card, "aria-label": label };
  return html(held ? "button" : "div", { ...attributes, role: !held && "img" }, face(card));
}

/**
 * Put cards in their places. `zones` pairs each element with its cards, as {card, marks, held, from}.
 * One without `card` is face down. A card slides from where it lay, or else from the element `from`.
 */
export function arrange(zones) {
  const lay = new Map();
  for (const element of document.querySelectorAll("#felt [data-card]")) {
    lay.set(element.dataset.card, element.getBoundingClientRect());
  }
  const moves = [];
  for (const [zone, items] of zones) {
    const old = [...zone.children];
    const backs = old.filter((element) => !element.dataset.card);
    const elements = items.map(({ card, marks = "", held, from }) => {
      const kept = card ? old.find((element) => element.dataset.card === card) : backs.shift();
      const element = kept ?? make(card, held);
      element.dataset.marks = marks;
      moves.push([element, lay.get(card) ?? (kept ?? from)?.getBoundingClientRect()]);
      return element;
    });
    if (elements.length !== old.length || elements.some((element, i) => element !== old[i])) {
      zone.replaceChildren(...elements);
    }
  }
  for (const [element, start] of moves) if (start) slide(element, start);
}

function slide(element, start) {
  const end = element.getBoundingClientRect();
  const x = start.left + start.width / 2 - end.left - end.width / 2;
  const y = start.top + start.height / 2 - end.top - end.height / 2;
  if (Math.hypot(x, y) < 1) return;
  const path = { transform: [`translate(${x}px, ${y}px)`, "none"] };
  element.animate(path, { duration: motion(380), easing: "cubic-bezier(.2, .7, .2, 1)" });
}

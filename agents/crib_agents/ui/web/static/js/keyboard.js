// Keys. They only focus and click what a mouse would, and no single key lays a card but Enter or Space.

import { $ } from "./dom.js";

const TENS = ["0", "1"]; // either digit of "10" means T
const playable = () => [...document.querySelectorAll('#hand.live [aria-disabled="false"]')];

function step(by) {
  const cards = playable();
  const at = cards.indexOf(document.activeElement);
  cards.at(at < 0 ? Math.min(by, 0) : (at + by) % cards.length)?.focus();
}

function pickRank(rank) {
  const cards = playable().filter((card) => card.dataset.card[0] === rank);
  if (!$("throw")) return cards[(cards.indexOf(document.activeElement) + 1) % cards.length]?.focus();
  const card = cards.find((each) => each.getAttribute("aria-pressed") === "false") ?? cards[0];
  card?.click();
  ($("throw").disabled ? card : $("throw"))?.focus();
}

let previous = "";

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
    return;
  const key = event.key.toUpperCase();
  const endsTen = previous + key === "10";
  previous = key;
  if (key === "ARROWLEFT" || key === "ARROWRIGHT") step(key === "ARROWLEFT" ? -1 : 1);
  else if (key === "H") $("ask-hint")?.click();
  else if (key === "N") $("open-new").click();
  else if (key === "ENTER" && !takesEnter(event.target)) enter();
  else if (/^[0-9ATJQK]$/.test(key)) endsTen || pickRank(TENS.includes(key) ? "T" : key);
  else return;
  event.preventDefault();
});

/** A button in focus keeps Enter for itself, and so does a card, until two are chosen for the crib. */
function takesEnter(element) {
  if (element.matches("#hand.live *")) return $("throw")?.disabled ?? true;
  return element.matches("#actions *, header *");
}

/** Otherwise Enter presses the main button, or lays the only card that can be laid. */
function enter() {
  const cards = playable();
  (document.querySelector("#actions .primary") ?? (cards.length === 1 ? cards[0] : null))?.click();
}

// Keys. They only focus and click what a mouse would, and no single key lays a card but Enter or Space.

import { dismiss, fallsThrough, notify } from "./controls.js";
import { $ } from "./dom.js";

const TENS = ["0", "1"]; // either digit of "10" means T
const playable = () => [...document.querySelectorAll('#hand.live [aria-disabled="false"]')];

function step(by) {
  const cards = playable();
  const at = cards.indexOf(document.activeElement);
  cards.at(at < 0 ? Math.min(by, 0) : (at + by) % cards.length)?.focus();
}

/** Choose a card of `rank`, or else return why not. */
function pickRank(rank) {
  const cards = playable().filter((card) => card.dataset.card[0] === rank);
  if (!cards.length) {
    const name = rank.replace("T", "10");
    const held = document.querySelector(`#hand [data-card^="${rank}"]`);
    return held ? `The ${name} would take the count past 31.` : `You hold no ${name}.`;
  }
  if ($("throw")) {
    const card = cards.find((each) => each.getAttribute("aria-pressed") === "false") ?? cards[0];
    card.click();
    ($("throw").disabled ? card : $("throw")).focus();
  } else {
    cards[(cards.indexOf(document.activeElement) + 1) % cards.length].focus();
  }
}

let previous = "";
let refusal; // why the rank just typed was not chosen: the Enter that follows must not lay another card

document.addEventListener("keydown", (event) => {
  const key = event.key.toUpperCase();
  const presses = key === "ENTER" || key === " ";
  if (presses && (event.repeat || fallsThrough(event))) return event.preventDefault(); // a held key presses once
  const endsTen = previous + key === "10";
  previous = key;
  if (endsTen || event.ctrlKey || event.metaKey || event.altKey) return;
  dismiss();
  if (event.target.matches("input, select") || document.querySelector("dialog[open]")) return;
  const refused = refusal;
  refusal = undefined;
  if (presses && refused) notify(`${refused} Choose another card.`);
  else if (key === "ARROWLEFT" || key === "ARROWRIGHT") step(key === "ARROWLEFT" ? -1 : 1);
  else if (key === "H") $("ask-hint")?.click();
  else if (key === "N") $("open-new").click();
  else if (key === "ENTER" && !takesEnter(event.target)) enter();
  else if (/^[0-9ATJQK]$/.test(key) && playable().length) {
    refusal = pickRank(TENS.includes(key) ? "T" : key);
    if (refusal) {
      notify(refusal);
      $("felt").focus({ preventScroll: true });
    }
  } else return;
  event.preventDefault();
});

document.addEventListener("pointerdown", () => (refusal = undefined));

/** A button in focus keeps Enter for itself, and so does a card, until two are chosen for the crib. */
function takesEnter(element) {
  if (element.matches("#hand.live *")) return $("throw")?.disabled ?? true;
  return element.matches("#actions *, header *, aside button, aside summary");
}

/** Otherwise Enter presses the main button, or lays the only card that can be laid. */
function enter() {
  const cards = playable();
  (document.querySelector("#actions .primary") ?? (cards.length === 1 ? cards[0] : null))?.click();
}

// The show: a hand is counted phrase by phrase, with each combination's cards picked out.

import { get } from "./api.js";
import { inline } from "./cards.js";
import { notify, offer, taken } from "./controls.js";
import { $, html } from "./dom.js";
import { wait } from "./memory.js";

const LONG_COUNT = 4; // this many phrases, with their cards, may not fit a phone

/** Lift `cards` and dim the others; with none, put all back. */
export function pickOut(cards, { dim = cards.length > 0 } = {}) {
  for (const element of $("middle").querySelectorAll("[data-card]")) {
    element.classList.toggle("picked", cards.includes(element.dataset.card));
    element.classList.toggle("dimmed", dim && !cards.includes(element.dataset.card));
  }
}

export function clearShow() {
  $("counting").replaceChildren();
  $("felt").classList.remove("long-count");
  pickOut([]);
}

/** List the combinations, and go through them once. Pointing at one picks out its cards again. */
export async function countOut({ phrases }) {
  let touring = true;
  const choose = (index) => {
    chips.forEach((chip, i) => chip.setAttribute("aria-pressed", i === index));
    pickOut(phrases[index]?.cards ?? []);
  };
  const chips = phrases.map(({ words, short, cards }, index) => {
    const point = () => {
      touring = false;
      choose(index);
    };
    const attributes = { class: "phrase", "aria-label": words, click: point, focus: point, pointermove: point };
    const inFull = html("span", { class: "in-full" }, words, html("span", {}, inline(cards)));
    return html("button", attributes, inFull, html("span", { class: "in-short" }, short));
  });
  $("counting").replaceChildren(...chips);
  $("felt").classList.toggle("long-count", chips.length >= LONG_COUNT);
  for (let index = 0; index <= chips.length && touring && chips[0]?.isConnected; index++) {
    choose(index);
    await wait(1100);
  }
}

/** Ask the player to count the hand in `frame`, and return the verdict. */
export function askForCount(frame) {
  return new Promise((done) => {
    const input = html("input", {
      id: "claim",
      type: "number",
      min: 0,
      max: 29,
      required: true,
      inputmode: "numeric",
    });
    const submit = (event) => {
      event.preventDefault();
      get("claim", { frame: frame.id, points: input.valueAsNumber }).then(
        ({ verdict }) => {
          if (!form.isConnected) return; // an earlier press was answered, or the page has moved on
          form.remove();
          taken();
          done(verdict);
        },
        (error) => notify(error.message),
      );
    };
    const form = html("form", { submit }, html("label", {}, "Your count ", input));
    $("counting").replaceChildren(form);
    offer("", [{ id: "check", label: "Check", primary: true, click: () => form.requestSubmit() }]);
    input.focus({ preventScroll: true });
  });
}

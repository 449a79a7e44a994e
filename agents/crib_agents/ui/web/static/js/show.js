// The show: a hand is counted phrase by phrase, with each combination's cards picked out.

import { get } from "./api.js";
import { inline } from "./cards.js";
import { notify, offer, taken } from "./controls.js";
import { $, html } from "./dom.js";
import { wait } from "./memory.js";

/** Lift `cards` and dim the others; with none, put all back. */
export function pickOut(cards, { dim = cards.length > 0 } = {}) {
  for (const element of $("middle").querySelectorAll("[data-card]")) {
    element.classList.toggle("picked", cards.includes(element.dataset.card));
    element.classList.toggle("dimmed", dim && !cards.includes(element.dataset.card));
  }
}

export function clearShow() {
  $("counting").replaceChildren();
  pickOut([]);
}

/** List the combinations, and go through them once. Pointing at one picks out its cards again. */
export async function countOut({ phrases }) {
  let touring = true;
  const choose = (index) => {
    chips.forEach((chip, i) => chip.setAttribute("aria-pressed", i === index));
    pickOut(phrases[index]?.cards ?? []);
  };
  const chips = phrases.map(({ words, cards }, index) => {
    const point = () => {
      touring = false;
      choose(index);
    };
    const attributes = { class: "phrase", click: point, focus: point, pointermove: point };
    return html("button", attributes, words, html("span", {}, inline(cards)));
  });
  $("counting").replaceChildren(...chips);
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

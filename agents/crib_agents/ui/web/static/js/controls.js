// The prompt, the buttons and notices: how the page asks the player for something.

import { $, html, overDialogs } from "./dom.js";

const DOUBLE_PRESS = 400; // milliseconds
const NEAR = 30; // pixels between the two halves of a double tap

let noticeTimer;
let lasting = false;
let pressedAt = -Infinity;

/** Show a message for a while. The player's next action takes it down, unless it is to `last`. */
export function notify(message, { last = false } = {}) {
  lasting = last;
  overDialogs($("notice")).textContent = message;
  $("notice").hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), 4000 + 50 * message.length);
}

export function dismiss() {
  if (!lasting) $("notice").hidden = true;
}

/** Offer `buttons`, each as {id, label, click, primary}. Without any, the table is busy. */
export function offer(prompt = "", buttons = null) {
  $("prompt").textContent = prompt;
  const elements = (buttons ?? []).map(({ id, label, click, primary }) =>
    html("button", { id, class: primary && "primary", click }, label),
  );
  $("actions").replaceChildren(...elements);
  $("felt").setAttribute("aria-busy", buttons === null);
}

/** The player has made a choice: take the buttons away until there is another to make. */
export function taken() {
  pressedAt = performance.now();
  offer();
}

/** Wait out the time for a double click, so that its second half cannot press the next button. */
export const settled = () =>
  new Promise((done) => setTimeout(done, pressedAt + DOUBLE_PRESS - performance.now()));

/** Wait until the player presses the one button. */
export const pressed = (label, prompt = "") =>
  new Promise((click) => offer(prompt, [{ id: "next", label, click, primary: true }])).then(taken);

let previous = null; // the latest press that counted
let swallowing = false;

/**
 * Whether `event` is the second half of a double press whose first half changed what lies there: it opened or
 * closed a dialog, or pressed something in a dialog or the hint that has since gone.
 */
export function fallsThrough({ x = 0, y = 0, detail, target }) {
  const [at, dialogs] = [performance.now(), document.querySelectorAll("dialog[open]").length];
  if (previous) {
    const atOnce = at - previous.at < DOUBLE_PRESS && Math.hypot(x - previous.x, y - previous.y) < NEAR;
    const changed = dialogs !== previous.dialogs || previous.control?.getClientRects().length === 0;
    if ((detail > 1 || atOnce) && changed) return true;
  }
  previous = { x, y, at, dialogs, control: target.closest("dialog button, #hint button") };
  return false;
}

function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}

// These run before the click's own handler, which may show a new message. A double click is one action.
document.addEventListener("mousedown", (event) => (swallowing = fallsThrough(event)) && swallow(event), true);
document.addEventListener(
  "click",
  (event) => {
    if (swallowing && event.detail > 0) swallow(event);
    else if (event.detail <= 1) dismiss();
  },
  true,
);

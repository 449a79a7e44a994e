// The prompt, the buttons and notices: how the page asks the player for something.

import { $, html, overDialogs } from "./dom.js";

const DOUBLE_PRESS = 400; // milliseconds

let noticeTimer;
let pressedAt = -Infinity;

export function notify(message) {
  overDialogs($("notice")).textContent = message;
  $("notice").hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), 4000 + 50 * message.length);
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

/** The player has pressed something that is now gone: the table is busy. */
export function taken() {
  pressedAt = performance.now();
  offer();
}

/** Wait until a press can no longer be the second half of the last, and so land on what replaces it. */
export const settled = () =>
  new Promise((done) => setTimeout(done, pressedAt + DOUBLE_PRESS - performance.now()));

/** Wait until the player presses the one button. */
export const pressed = (label, prompt = "") =>
  new Promise((click) => offer(prompt, [{ id: "next", label, click, primary: true }])).then(taken);

// Someone whose system allows a slower double click.
$("actions").addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);

// The prompt, the buttons and notices: how the page asks the player for something.

import { $, html } from "./dom.js";

let noticeTimer;

export function notify(message) {
  $("notice").textContent = message;
  $("notice").hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), 4000 + 50 * message.length);
}

/** Offer `buttons`, each as {id, label, click, primary}. With no arguments, the table is busy. */
export function offer(prompt = "", buttons = null) {
  $("prompt").textContent = prompt;
  const elements = (buttons ?? []).map(({ id, label, click, primary }) =>
    html("button", { id, class: primary && "primary", click }, label),
  );
  $("actions").replaceChildren(...elements);
  $("felt").setAttribute("aria-busy", buttons === null);
}

/** Wait until the player presses the one button. */
export const pressed = (label, prompt = "") =>
  new Promise((click) => offer(prompt, [{ id: "next", label, click, primary: true }]));

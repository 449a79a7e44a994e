// A hint: the best move marked in the hand, and the advice beside the table.

import { adviceParts } from "./advice.js";
import { get } from "./api.js";
import { inline } from "./cards.js";
import { notify } from "./controls.js";
import { $, html } from "./dom.js";

const MOST = 4; // rows, so that what the columns mean stays near
const close = () => ($("hint").hidden = true);

// Where there is no room beside the table, the hint lies over it, and stops short of the first card face up.
function measure() {
  const cards = $("middle").querySelector("[data-card]") ? $("middle") : $("tray");
  $("hint").style.setProperty("--cards-top", `${cards.getBoundingClientRect().top + scrollY}px`);
}
new ResizeObserver(measure).observe($("felt"));

/** `choose`, when discarding, selects the cards of a row that is clicked. */
export async function showHint(state, choose, catchUp) {
  const button = $("ask-hint");
  const hint = await get("hint").catch((error) => notify(error.message));
  if (!button.isConnected) return; // that turn is over
  if (hint?.step !== state.step) return catchUp();
  $("hint").replaceChildren(
    html("button", { class: "quiet close", "aria-label": "Close the hint", click: close }, "×"),
    html("h2", {}, "Hint"),
    html("div", { class: "scroll advice", tabindex: 0 }, adviceParts(hint, { most: MOST, choose })),
  );
  $("hint").hidden = false;
  measure();

  const [best] = hint.options;
  $("chance-now").textContent = hint.chance;
  for (const card of $("hand").children)
    card.classList.toggle("advised", best.cards.includes(card.dataset.card));
  $("prompt").replaceChildren(`Hint: ${hint.discarding ? "throw" : "play"} `, ...inline(best.cards));
}

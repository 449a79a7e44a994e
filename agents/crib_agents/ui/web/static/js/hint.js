// A hint: the best move marked in the hand, and every option's figures beside the table.

import { get } from "./api.js";
import { inline } from "./cards.js";
import { notify } from "./controls.js";
import { $, html, percent, row, table } from "./dom.js";

const mean = (points) => points.toFixed(1);
const close = () => ($("hint").hidden = true);

// Where there is no room beside the table, the hint lies over it, and must stop short of the hand.
const measure = () => $("hint").style.setProperty("--hand-top", `${$("tray").getBoundingClientRect().top + scrollY}px`);
new ResizeObserver(measure).observe($("felt"));

/** `choose`, when discarding, selects the cards of a row that is clicked. */
export async function showHint(state, choose, catchUp) {
  const hint = await get("hint").catch((error) => notify(error.message));
  if (!$("hand").classList.contains("live")) return;
  if (hint?.step !== state.step) return catchUp();
  const { discarding } = state.turn;
  const rows = hint.options.map(({ cards, figures, win_chance, agent_choice }) => {
    const cells = discarding
      ? [mean(figures.hand_mean), `${figures.hand_min}–${figures.hand_max}`, mean(figures.crib_mean)]
      : [figures.count, figures.points, mean(figures.reply_mean)];
    const click = choose && (() => choose(cards));
    return row({ click }, [[inline(cards), agent_choice && "★"], ...cells, percent(win_chance)]);
  });
  const headings = discarding
    ? ["Throw", "Hand", "Range", "Crib", "Win"]
    : ["Play", "Count", "Pegs", "Reply", "Win"];
  $("hint").replaceChildren(
    html("button", { class: "quiet close", "aria-label": "Close the hint", click: close }, "×"),
    html("h2", {}, "Hint", html("small", {}, `★ ${hint.agent}'s choice`)),
    html(
      "div",
      { class: "scroll", tabindex: 0 },
      html("p", {}, hint.summary.join(" ")),
      table(headings, rows),
    ),
  );
  $("hint").hidden = false;
  measure();

  const [best] = hint.options;
  for (const card of $("hand").children)
    card.classList.toggle("advised", best.cards.includes(card.dataset.card));
  $("prompt").replaceChildren(
    `Hint: ${discarding ? "throw" : "play"} `,
    ...inline(best.cards),
    ` wins ${percent(best.win_chance)}`,
  );
}

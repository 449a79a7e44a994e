// The review of a finished game: luck apart from skill, then every decision, the worst first.

import { get } from "./api.js";
import { inline } from "./cards.js";
import { notify } from "./controls.js";
import { $, html, percent, row, signed, table } from "./dom.js";

function tile(title, change, note) {
  return html(
    "div",
    { class: "tile" },
    title,
    html("b", { class: change < 0 ? "loss" : "gain" }, signed(change)),
    html("small", {}, note),
  );
}

function decision(choice, review) {
  const situation =
    choice.kind === "discard"
      ? `for ${choice.dealer ? "your" : "their"} crib`
      : choice.pile.length
        ? ["after ", inline(choice.pile)]
        : "to lead";
  const move = (who, cards) =>
    html("span", { class: "move" }, html("small", {}, who), html("span", {}, inline(cards)));
  return html(
    "li",
    { class: choice.cost >= review.mistake && "mistake" },
    html(
      "span",
      { class: "position" },
      html("small", {}, `Deal ${choice.deal}, at ${choice.scores.join("–")}, `, situation),
      html("span", {}, inline(choice.hand)),
    ),
    move("You", choice.played),
    move(review.agent, choice.agent),
    move("Best", choice.best),
    html("b", {}, signed(-choice.cost)),
  );
}

export async function showReview() {
  const review = await get("review").catch((error) => notify(error.message));
  if (!review) return;
  const mistakes = review.decisions.filter((choice) => choice.cost >= review.mistake).length;
  const deals = review.deals.map((deal, i) =>
    row({}, [i + 1, signed(deal.skill), signed(deal.opponent), signed(deal.luck), percent(deal.after)]),
  );
  $("review-title").textContent = review.title;
  $("review-body").replaceChildren(
    html("p", {}, `Your chance to win began at ${percent(review.before)}. This is what moved it:`),
    html(
      "div",
      { class: "tiles" },
      tile("Your play", review.skill, `${mistakes} of ${review.decisions.length} decisions fell short`),
      tile("Their play", review.opponent, "what their mistakes gave you"),
      tile("Luck", review.luck, "the deals and the cuts"),
    ),
    html(
      "details",
      {},
      html("summary", {}, "Deal by deal"),
      table(["Deal", "Your play", "Their play", "Luck", "Chance after"], deals),
    ),
    html("h3", {}, "Your decisions, the costliest first"),
    html(
      "ol",
      { id: "decisions" },
      review.decisions.map((choice) => decision(choice, review)),
    ),
  );
  $("review").showModal();
  $("review").scrollTop = 0;
}

// Any position, set up for advice. The address holds it, so that it can be kept or reloaded.

import { adviceParts } from "./advice.js";
import { get } from "./api.js";
import { $, choicesOf, fillSelect, html } from "./dom.js";

const RANKS = "A 2 3 4 5 6 7 8 9 10 J Q K X".split(" ");
const SUITS = { "♣": "black", "♦": "red", "♥": "red", "♠": "black" };

// One card, with its rank first or its suit first.
const [RANK, SUIT] = ["(?:10|[A2-9TJQKX])", "[CDHS♣♦♥♠♧♢♡♤❤][\ufe0e\ufe0f]?"];
const CARDS = [`${RANK}(?:${SUIT})?`, `${SUIT}${RANK}`];
const SEPARATOR = "\\s,;/|+.\\p{Pd}";

const form = $("position");
const welcome = [...$("advice").children];
let filling; // the field that tapped cards go to
let asked = 0; // counts the questions, so that only the latest is answered

function fill(field) {
  filling?.classList.remove("filling");
  (filling = field).classList.add("filling");
}

/** The text without its last card. A last word that is not a run of cards, such as "king", goes whole. */
function takeBack(text) {
  const [, before, word] = text.match(new RegExp(`^(.*?)([^${SEPARATOR}]*)[${SEPARATOR}]*$`, "u"));
  const isName = /^jack$/i.test(word); // which could also be read as J, AC and K
  const card = !isName && CARDS.find((card) => new RegExp(`^(?:${card})+$`, "iu").test(word));
  return (before + (card ? word.replace(new RegExp(`${card}$`, "iu"), "") : "")).trim();
}

/** The question has changed in the field `name`, so the advice to the old one comes down. */
function changed(name) {
  const { made, score } = form.elements;
  if (!["against", "rank"].includes(name)) made.value = ""; // a review's move belongs to its position
  if (name === "dealer") score.value = score.value.replaceAll("*", ""); // a star would overrule the choice
  asked++; // so that advice on its way is dropped
  $("advice").style.minHeight = `${$("advice").offsetHeight}px`; // or the form could jump under a finger
  $("advice").replaceChildren(...welcome);
  history.replaceState(null, "", location.pathname);
}

function key(label, kind, edit) {
  const click = () => {
    filling.value = edit(filling.value.trim());
    changed(filling.name);
  };
  return html("button", { type: "button", class: kind, click }, label);
}

function layOutPicker() {
  $("picker").append(
    ...RANKS.map((rank) => key(rank, "black", (text) => `${text} ${rank}`.trim())),
    ...Object.entries(SUITS).map(([suit, colour]) =>
      key(`${suit}\ufe0e`, colour, (text) => text && text.replace(/[♣♦♥♠CDHS]?$/i, suit)),
    ),
    key("Take back", "erase", takeBack),
  );
  for (const field of form.querySelectorAll("[data-cards]")) field.addEventListener("focus", () => fill(field));
  fill(form.elements.cards);
}

async function advise() {
  const query = [...new FormData(form)].filter(([, value]) => value.trim());
  history.replaceState(null, "", `?${new URLSearchParams(query)}`);
  const turn = ++asked;
  const answer = await get("advice", query).catch((error) => error);
  if (turn !== asked) return;
  $("advice").style.minHeight = "";
  if (answer instanceof Error) {
    $("advice").replaceChildren(html("p", { class: "warning", role: "alert" }, answer.message));
  } else {
    form.elements.dealer.value = answer.dealer; // a star in the score settles it
    $("advice").replaceChildren(html("p", { class: "note" }, answer.situation.join(" ")), ...adviceParts(answer));
  }
  if ($("advice").offsetTop > form.offsetTop) $("advice").scrollIntoView(); // it lies under the form
}

function clear() {
  for (const field of form.querySelectorAll("input")) field.value = "";
  fill(form.elements.cards);
  changed("cards");
}

async function start() {
  layOutPicker();
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    advise();
  });
  form.addEventListener("input", ({ target }) => changed(target.name));
  $("clear").addEventListener("click", clear);
  const { menu, analyst } = await get("table");
  fillSelect(form.elements.rules, choicesOf(menu.rules), menu.chosen.rules);
  fillSelect(form.elements.against, Object.entries(menu.against), "strong");
  const atTheTable = { against: analyst.against, rank: analyst.rank.replace("win", "") };
  const given = location.search ? new URLSearchParams(location.search) : Object.entries(atTheTable);
  for (const [name, value] of given) {
    if (form.elements.namedItem(name)) form.elements.namedItem(name).value = value;
  }
  if (new URLSearchParams(location.search).has("cards")) advise();
}

start().catch((error) => $("advice").replaceChildren(error.message));

// The course of the game on the page: play the frames that the server sent, then offer what comes next.

import { get, post } from "./api.js";
import { notify, offer, pressed } from "./controls.js";
import { askNewGame, askOptions } from "./dialogs.js";
import { $ } from "./dom.js";
import { drawCall, drawCards, drawScores } from "./felt.js";
import "./keyboard.js";
import { bookmark, options, wait } from "./memory.js";
import { showReview } from "./review.js";
import { askForCount, clearShow, countOut } from "./show.js";
import { endTurn, takeTurn } from "./turn.js";

const PAUSES = { discard: 450, starter: 800, play: 950 }; // milliseconds after a frame

let current = null; // the latest state; playing an older one stops at its next pause
let shown = null; // the latest frame drawn in full, as {game, id}

const newGame = () => current && askNewGame(current.menu, (choice) => send("new", choice));

async function send(route, body) {
  endTurn();
  offer();
  try {
    present(await post(route, body));
  } catch (error) {
    notify(error.message);
    load();
  }
}

async function load() {
  try {
    const state = await get("table");
    if (!current && state.count_own) options.countOwn = true;
    shown = null;
    present(state);
  } catch (error) {
    offer(error.message, [{ id: "next", label: "Try again", primary: true, click: load }]);
  }
}

/** The frames still to watch. After a reload, a show goes on where it was and the rest is skipped. */
function unseen({ game, frames, phase }) {
  if (shown?.game === game) return frames.filter((frame) => frame.id > shown.id);
  const mark = bookmark.read();
  const from = mark.game === game ? mark.id : phase === "over" ? Infinity : 0;
  const start = frames.findIndex((frame) => frame.show && frame.id >= from);
  return frames.slice(start);
}

async function present(state) {
  if (state.save_problem && !current?.save_problem) notify(state.save_problem);
  current = state;
  const frames = unseen(state);
  let verdict = "";
  for (const frame of frames) {
    const counting = frame.kind === "hand" || frame.kind === "crib";
    endTurn();
    offer();
    clearShow();
    drawCards(state, frame);
    verdict = counting && frame.seat === 0 && options.countOwn ? await ownCount(state, frame) : "";
    if (state !== current) return;
    drawScores(state, frame);
    drawCall(state, frame);
    shown = { game: state.game, id: frame.id };
    bookmark.write({ ...shown, counted: true });
    if (counting) countOut(frame.show);
    if (frame === frames.at(-1)) break;
    await (counting ? pressed("Continue", verdict) : wait(PAUSES[frame.kind] ?? 1200));
    if (state !== current) return;
  }
  offerNext(state, verdict);
}

/** Hold back the score until the player has counted, unless they did so before a reload. */
async function ownCount(state, frame) {
  const { game, id, counted } = bookmark.read();
  if (game === state.game && id === frame.id && counted) return "";
  bookmark.write({ game: state.game, id: frame.id });
  drawScores(state, state.frames[state.frames.indexOf(frame) - 1]);
  return askForCount(frame);
}

function offerNext(state, prompt) {
  const step = { step: state.step };
  if (state.turn) {
    drawCards(state, state.turn.frame);
    return takeTurn(state, (cards) => send("move", { ...step, cards }));
  }
  const next = (label, click = () => send("next", step)) => ({ id: "next", label, click, primary: true });
  if (state.phase === "over") {
    const review = { id: "ask-review", label: "Review", click: showReview };
    offer(state.standing, [review, state.match_over ? next("New match", newGame) : next("Next game")]);
  } else {
    offer(prompt, [next(state.phase === "deal" ? "Deal" : "Go on")]);
  }
}

$("open-new").addEventListener("click", newGame);
$("open-options").addEventListener("click", askOptions);
load();

// Play an exported agent in JavaScript. Make the file with `crib export`, and copy this script beside it.
//
//     npm install onnxruntime-web
//     node onnx_player.mjs champion.onnx                                     # two positions
//     crib evaluate "cmd:node onnx_player.mjs champion.onnx --bot" greedy    # whole games
//
// Only the lines below `move` need Node. In a browser, fetch the file's bytes.

import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { InferenceSession, Tensor } from "onnxruntime-web";

const RANKS = "A23456789TJQK";
const SUITS = "CDHS";
const PLACES = [0, 1, 2, 3, 4, 5];
// Actions 0 to 14 throw these places of the sorted hand.
const PAIRS = PLACES.flatMap((first) => PLACES.slice(first + 1).map((second) => [first, second]));
const PRESETS = {
  standard: { three_for_last: false, game_points: [1, 2, 3] },
  tournament: { three_for_last: false, game_points: [2, 3, 3] },
  traditional: { three_for_last: true, game_points: [1, 1, 2] },
  short: { three_for_last: false, game_points: [1, 2, 2] },
};

const number = (card) => 4 * RANKS.indexOf(card[0]) + SUITS.indexOf(card[1]) + 1;
const sorted = (cards) => [...cards].sort((a, b) => number(a) - number(b));
const packed = (card) => number(card) / 64;

/** The 26 numbers that the graph takes. A position is written as a request of the bot protocol. */
function viewOf({ hand, discards = [], starter, played = [], pile = [], ...board }) {
  const rules = typeof board.rules === "string" ? PRESETS[board.rules] : board.rules;
  const view = new Float32Array(26);
  view.set(sorted(hand).map(packed), 0);
  view.set(sorted(discards).map(packed), 6);
  view[8] = starter ? packed(starter) : 0;
  view.set(played.map(([who, card]) => (who === "me" ? packed(card) : -packed(card))), 9);
  view[17] = (played.length - pile.length) / 8;
  view[18] = board.dealer;
  view.set([board.my_score, board.opp_score, board.target].map((points) => points / 128), 19);
  view[22] = rules.three_for_last;
  view.set(rules.game_points.map((points) => points / 8), 23);
  return view;
}

/** The cards to throw or the card to lay: drawn if the agent mixes its moves, and else the likeliest. */
async function move(session, position) {
  const { probabilities } = await session.run({ view: new Tensor("float32", viewOf(position), [1, 26]) });
  let left = Math.random() * probabilities.data.reduce((sum, chance) => sum + chance);
  const most = Math.max(...probabilities.data);
  const action = probabilities.data.findIndex((chance) => (mixes ? (left -= chance) < 0 : chance > 0 && chance === most));
  if (action < 0) throw new Error(`There is no move to make in ${JSON.stringify(position)}.`);
  const hand = sorted(position.hand);
  if (action < PAIRS.length) return { cards: PAIRS[action].map((place) => hand[place]) };
  return { card: hand.find((card) => card[0] === RANKS[action - PAIRS.length]) };
}

const file = await readFile(process.argv[2]);
const session = await InferenceSession.create(file);
const mixes = new TextDecoder().decode(file).includes('"mixes": true'); // in the file's metadata
if (process.argv.includes("--bot")) {
  for await (const line of createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await move(session, JSON.parse(line))));
  }
} else {
  const board = { dealer: true, my_score: 0, opp_score: 0, target: 121, rules: "standard" };
  const discard = { hand: ["5H", "5C", "JD", "QS", "2C", "9D"], ...board };
  const play = { hand: ["5H", "5C", "JD", "QS"], discards: ["2C", "9D"], starter: "7H", ...board };
  Object.assign(play, { played: [["opp", "KC"]], pile: ["KC"] });
  console.log("Dealing, with", ...discard.hand, "it throws", ...(await move(session, discard)).cards);
  console.log("Holding", ...play.hand, "after a king, it lays", (await move(session, play)).card);
}

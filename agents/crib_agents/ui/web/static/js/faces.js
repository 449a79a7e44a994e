// The faces of the cards, drawn in a box of 100 by 140.

import { svg } from "./dom.js";

// Each suit sign is centred in a box of 20 by 20.
const SIGNS = {
  C: "M0-10a4.7 4.7 0 0 1 3.9 7.3A4.7 4.7 0 1 1 1 3.9Q1.3 8 3.6 10h-7.2Q-1.3 8-1 3.9A4.7 4.7 0 1 1-3.9-2.7A4.7 4.7 0 0 1 0-10Z",
  D: "M0-10.5Q3.6-4.6 8.2 0Q3.6 4.6 0 10.5Q-3.6 4.6-8.2 0Q-3.6-4.6 0-10.5Z",
  H: "M0 10C-2.5 5-9.5 1-9.5-4.2C-9.5-10.5-1.8-11.5 0-5.2C1.8-11.5 9.5-10.5 9.5-4.2C9.5 1 2.5 5 0 10Z",
  S: "M0-10.5C2.5-6 9-2.5 9 2.4C9 7.4 3 8 .9 4.2Q1.3 8 3.6 10h-7.2Q-1.3 8-.9 4.2C-3 8-9 7.4-9 2.4C-9-2.5-2.5-6 0-10.5Z",
};

// The heights of the pips in the two outer columns, and in the middle one.
const PIPS = {
  2: [[], [32, 108]],
  3: [[], [32, 70, 108]],
  4: [[32, 108], []],
  5: [[32, 108], [70]],
  6: [[32, 70, 108], []],
  7: [[32, 70, 108], [51]],
  8: [
    [32, 70, 108],
    [51, 89],
  ],
  9: [[32, 57, 83, 108], [70]],
  T: [
    [32, 57, 83, 108],
    [44.5, 95.5],
  ],
};

// The upper half of each court card, as the paint and outline of each shape from back to front.
const ROBE = [
  ["robe", "M25 70C25 59 32 54 43 51H57C68 54 75 59 75 70Z"],
  ["trim", "M36 53.5 43 51 50 62 57 51 64 53.5 56 70H44Z"],
  ["gold", "M33 55 36 53.5 44 70H40ZM67 55 64 53.5 56 70H60Z"],
  ["skin", "M45 46H55L56 51 50 59 44 51Z"],
];
const FACE = [
  ["skin", "M41.5 30H58.5V40C58.5 46 54 50 50 50S41.5 46 41.5 40Z"],
  ["line", "M44 36Q46 34.8 48 36M52 36Q54 34.8 56 36M46 37.6V38.4M54 37.6V38.4M50 38 49 42H50.6"],
];
const COURTS = {
  J: [
    ["gold", "M69.3 30H70.7V62H69.3ZM70 18 73 26 70 32 67 26Z"],
    ["brown", "M40 29H60C61 37 64 41 62 46H38C36 41 39 37 40 29Z"],
    ...ROBE,
    ...FACE,
    ["line", "M47.5 45Q50 46.4 52.5 45"],
    ["white", "M44 27C36 26 31 21 31 16C38 16 44 20 46 26Z"],
    ["robe", "M38 30C36 22 46 20 53 21S65 25 62 30Z"],
    ["gold", "M39.5 29H60.5V32.5H39.5Z"],
  ],
  Q: [
    ["gold", "M41 28H59C64 36 62 45 66 55H34C38 45 36 36 41 28Z"],
    ...ROBE,
    ...FACE,
    ["gold", "M40.5 29H59.5V37Q53 35 50 30Q47 35 40.5 37Z"],
    ["lips", "M47.5 45Q50 43.8 52.5 45Q50 47.4 47.5 45Z"],
    ["trim", "M41 29.5 38.5 20Q43 26 45.5 23L50 17 54.5 23Q57 26 61.5 20L59 29.5Q50 27 41 29.5Z"],
    ["line", "M70 61Q72 52 70 45"],
    ["lips", "M70 39C73 36 76 41 73 43C76 46 71 49 70 46C69 49 64 46 67 43C64 41 67 36 70 39Z"],
  ],
  K: [
    ["white", "M68.5 23 70 18 71.5 23V52H68.5Z"],
    ["gold", "M65.5 51H74.5V53.5H71.2V62H68.8V53.5H65.5Z"],
    ["white", "M40 29H60C61 37 65 43 62 49H38C35 43 39 37 40 29Z"],
    ...ROBE,
    ...FACE,
    ["white", "M41.5 41Q45 46 50 43Q55 46 58.5 41C59 50 54 55 50 58C46 55 41 50 41.5 41Z"],
    ["line", "M45 46.5Q48 46.5 50 44.5Q52 46.5 55 46.5M48.5 48.5H51.5"],
    ["gold", "M40 31 37.5 18.5 44.5 24 50 16 55.5 24 62.5 18.5 60 31Z"],
    ["robe", "M39.5 28.5H60.5L60 31.5H40Z"],
  ],
};

const sign = (suit, x, y, size, turned = false) =>
  svg("path", { d: SIGNS[suit], transform: `translate(${x} ${y}) scale(${size} ${turned ? -size : size})` });

/** A drawing, and the same again upside down. */
const bothWays = (draw) => [svg("g", {}, draw()), svg("g", { transform: "rotate(180 50 70)" }, draw())];

function centre(rank, suit) {
  if (rank === "A") return sign(suit, 50, 70, 2.4);
  if (rank in COURTS) {
    const figure = () => COURTS[rank].map(([paint, d]) => svg("path", { class: paint, d }));
    const frame = svg("rect", { class: "frame", x: 24, y: 13, width: 52, height: 114, rx: 3 });
    return [frame, svg("g", { class: "court" }, bothWays(figure))];
  }
  const [outer, middle] = PIPS[rank];
  const places = [
    ...outer.flatMap((y) => [
      [34.5, y],
      [65.5, y],
    ]),
    ...middle.map((y) => [50, y]),
  ];
  return places.map(([x, y]) => sign(suit, x, y, outer.length > 3 ? 0.84 : 0.95, y > 70));
}

export function face([rank, suit]) {
  const narrow = rank === "T" && { textLength: 21, lengthAdjust: "spacingAndGlyphs" };
  const corner = () => [
    svg("text", { x: 13, y: 24, ...narrow }, narrow ? "10" : rank),
    sign(suit, 13, 37, 0.72),
  ];
  return svg("svg", { viewBox: "0 0 100 140", "aria-hidden": true }, centre(rank, suit), bothWays(corner));
}

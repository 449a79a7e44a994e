// The player's chance to win, deal by deal.

import { $, percent, svg } from "./dom.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [30, 294, 7, 102];

export function drawGraph(points) {
  const deals = Math.max(6, Math.ceil(points.at(-1).x));
  const x = (deal) => LEFT + ((RIGHT - LEFT) * deal) / deals;
  const y = (chance) => BOTTOM - (BOTTOM - TOP) * chance;
  const line = points.map((point) => `${x(point.x)},${y(point.chance)}`).join(" ");
  const last = points.at(-1);
  const area = `${x(0)},${y(0.5)} ${line} ${x(last.x)},${y(0.5)}`;
  // Nested pictures clip the shading at the half-way line: the player's colour above, the opponent's below.
  const half = (seat, top) =>
    svg(
      "svg",
      { y: top, height: 60, viewBox: `0 ${top} 300 60` },
      svg("polygon", { class: `seat-${seat}`, points: area }),
    );
  const levels = [0, 0.5, 1].map((chance) => [
    svg("path", { class: "rule", d: `M${LEFT} ${y(chance)}H${RIGHT}` }),
    svg("text", { x: LEFT - 4, y: y(chance) + 3, "text-anchor": "end" }, `${100 * chance}%`),
  ]);
  const numbers = Array.from({ length: deals }, (_, i) => i + 1)
    .filter((deal) => deal % Math.ceil(deals / 14) === 0)
    .map((deal) => svg("text", { x: x(deal - 0.5), y: 116, "text-anchor": "middle" }, deal));
  $("graph").replaceChildren(
    svg("g", {}, levels, numbers, svg("text", { x: LEFT - 4, y: 116, "text-anchor": "end" }, "deal")),
    half(0, y(0.5) - 60),
    half(1, y(0.5)),
    svg("polyline", { points: line }),
    svg("circle", { cx: x(last.x), cy: y(last.chance), r: 3.5 }),
  );
  $("chance-now").textContent = percent(last.chance);
}

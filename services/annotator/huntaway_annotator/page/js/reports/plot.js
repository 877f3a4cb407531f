// The frame of a chart: its size, scales, grid and axes.

import { fill, h, svg } from "../dom.js";

const HEIGHT = 260;
const TICK_WIDTH = 75;
const MARGIN = { top: 12, right: 20, bottom: 42, left: 50 };

/**
 * An axis is `{ from, to, ticks, text, title }`. `draw(x, y)` returns the marks, given the two scales.
 * The chart is drawn again whenever its width changes.
 */
export function plot(description, across, up, draw) {
  const holder = h("div", { class: "plot", style: { height: `${HEIGHT}px` } });
  new ResizeObserver(() => {
    const width = holder.clientWidth;
    const x = scale(across, MARGIN.left, width - MARGIN.right);
    const y = scale(up, HEIGHT - MARGIN.bottom, MARGIN.top);
    const grid = up.ticks.map((value) => [
      svg("line", { class: "grid", x1: x(across.from), x2: x(across.to), y1: y(value), y2: y(value) }),
      svg("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, up.text(value)),
    ]);
    const under = (at, line, text) =>
      svg("text", { x: at, y: y(up.from) + 18 * line, "text-anchor": "middle" }, text);
    const every = Math.ceil((across.ticks.length * TICK_WIDTH) / width);
    const ticks = across.ticks
      .filter((_, index) => index % every === 0)
      .map((value) => under(x(value), 1, across.text(value)));
    const marks = [grid, ticks, under(x((across.from + across.to) / 2), 2, across.title), draw(x, y)];
    fill(
      holder,
      width > 0 && svg("svg", { width, height: HEIGHT, role: "img", "aria-label": description }, marks),
    );
  }).observe(holder);
  return holder;
}

/** From 0 to a round number at or above `most`, with whole ticks. */
export function countAxis(most) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(most / 5)));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => each * 5 >= most);
  const ticks = Array.from({ length: Math.max(1, Math.ceil(most / step)) + 1 }, (_, index) => index * step);
  return { from: 0, to: ticks.at(-1), ticks, text: (value) => value.toLocaleString() };
}

function scale({ from, to }, start, end) {
  return (value) => start + ((value - from) / (to - from)) * (end - start);
}

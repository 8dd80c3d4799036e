// The three live charts.

import { byId, setText } from "./dom.js";
import { clock, compact, duration, sum } from "./format.js";

const height = 150;
const phases = ["wait", "finish", "emit", "commit"];

// A canvas cannot use CSS variables, so colours are looked up at each draw.
const colour = (name, alpha = "") => () => getComputedStyle(document.body).getPropertyValue(`--${name}`) + alpha;
const axis = (options) => ({ stroke: colour("muted"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false }, ...options });
const area = (label, name, alpha, value) =>
  ({ label, stroke: colour(name), fill: colour(name, alpha), width: 1.5, points: { show: false }, value });
const orBlank = (format) => (_, value) => (value == null ? "" : format(value));

function chart(id, format, least, series) {
  const box = byId(id);
  const plot = new uPlot({
    width: box.clientWidth, height,
    cursor: { y: false, drag: { x: false }, points: { show: false }, sync: { key: "time" } },
    scales: { y: { range: (_, __, max) => [0, Math.max(1.1 * max, least)] } },
    axes: [
      axis({ size: 26, space: 80, grid: { show: false }, incrs: [1, 5, 15, 30, 60, 300, 900, 3600, 21600, 86400], values: (_, ticks) => ticks.map((t) => clock(1000 * t)) }),
      axis({ size: 58, values: (_, ticks) => ticks.map(format) }),
    ],
    series: [{}, ...series],
  }, undefined, box);
  new ResizeObserver(() => requestAnimationFrame(() => plot.setSize({ width: box.clientWidth, height }))).observe(box);
  return plot;
}

// Phases are stacked by drawing running sums, the tallest first. The legend gives each one's own time.
const stacked = phases.map((_, i) => i).reverse();
const ownTime = (plot, top, series, at) => (top == null ? "" : duration(top - (series < phases.length ? plot.data[series + 1][at] : 0)));

const rate = chart("rate-chart", compact, 4, [area("records a second", "accent", "22", orBlank(compact))]);
const lag = chart("lag-chart", compact, 4, [area("lag", "warn", "22", orBlank(compact))]);
const time = chart("time-chart", duration, 0.001, [
  ...stacked.map((i) => area(phases[i], phases[i], "", ownTime)),
  { label: "interval", stroke: colour("muted"), dash: [5, 4], points: { show: false }, value: () => "" },
]);

export function showCharts({ history, interval }) {
  const times = history.map((p) => new Date(p.at) / 1000);
  const upTo = (phase) => history.map((p) => p.phases && sum(p.phases.slice(0, phase + 1)));
  setText(byId("interval"), `against the ${duration(interval)} interval`);
  rate.setData([times, history.map((p) => p.rate)]);
  lag.setData([times, history.map((p) => p.lag)]);
  time.setData([times, ...stacked.map(upTo), times.map(() => interval)]);
}

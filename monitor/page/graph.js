// Draws the pipeline.

import { byId, svg } from "./dom.js";
import { bytes, compact, plural } from "./format.js";
import { box, layOut } from "./layout.js";

const clip = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

function flow(op, isLast) {
  const counts = [op.inputs.length > 0 && `${compact(op.in)} in`, !isLast && `${compact(op.out)} out`];
  return counts.filter(Boolean).join(" → ");
}

function about(op) {
  const state = [op.keys > 0 && plural(op.keys, "key"), op.bytes > 0 && bytes(op.bytes)].filter(Boolean);
  return [clip(op.name, state.length ? 12 : 28), ...state].filter(Boolean).join(" · ") || clip(op.place.split("/").at(-1), 28);
}

function drawNode(op, { x, y }, isLast, isBlocked) {
  const kind = isBlocked ? "blocked" : op.keys > 0 ? "stateful" : "";
  return svg("g", { class: `node ${kind}`, transform: `translate(${x} ${y})` },
    svg("title", {}, `${op.kind} ${op.name} at ${op.place}`),
    svg("rect", { x: -box.width / 2, ...box, rx: 8 }),
    svg("text", { y: 18, class: "kind" }, clip(op.kind, 24)),
    svg("text", { y: 34, class: "about" }, about(op)),
    svg("text", { y: 50 }, flow(op, isLast)));
}

function curve(from, to) {
  const bottom = from.y + box.height, middle = (bottom + to.y) / 2;
  return `V${bottom} C${from.x} ${middle} ${to.x} ${middle} ${to.x} ${to.y - 5}`;
}

function drawEdge({ slots, outlet }) {
  const [start, ...rest] = slots, end = slots.at(-1);
  const away = end.x < slots.at(-2).x ? -1 : 1; // the label goes on the side that the curve leaves free
  const curves = rest.map((slot, i) => curve(slots[i], slot)).join(" ");
  return svg("g", { class: outlet ? "edge side" : "edge" },
    svg("path", { d: `M${start.x} ${start.y + box.height} ${curves}` }),
    svg("polygon", { points: `${end.x - 4},${end.y - 6} ${end.x + 4},${end.y - 6} ${end.x},${end.y}` }),
    svg("text", { x: end.x + 9 * away, y: end.y - 5, "text-anchor": away < 0 ? "end" : "start" }, outlet));
}

export function showGraph({ operators, blockedOn = "" }) {
  const { nodes, edges, left, width, height } = layOut(operators);
  const feeding = new Set(operators.flatMap((op) => op.inputs.map((input) => input.from)));
  const isBlocked = (op) => blockedOn.includes(op.kind) && `${blockedOn} `.includes(`${op.place} `);
  const drawing = svg("svg", { viewBox: `${left} -2 ${width} ${height}`, width, role: "group", "aria-label": "The pipeline" },
    ...edges.map(drawEdge),
    ...operators.map((op, i) => drawNode(op, nodes[i], !feeding.has(i), isBlocked(op))));
  drawing.style.minWidth = `${0.7 * width}px`; // any smaller is unreadable, so it scrolls
  byId("graph").replaceChildren(drawing);
}

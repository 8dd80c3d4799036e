// Lays a pipeline out in layers, from the top down.

import { mean, sum } from "./format.js";

export const box = { width: 204, height: 58 };
const gap = { x: 16, y: 28 };

// Returns a slot for each operator, and each edge as the slots that it passes.
// An edge gets a slot of its own in every layer that it crosses, to keep it clear of boxes.
export function layOut(operators) {
  const layers = [], nodes = [], edges = [];
  const addSlot = (depth, width, parents) => {
    const slot = { depth, width, parents, y: depth * (box.height + gap.y) };
    (layers[depth] ??= []).push(slot);
    return slot;
  };
  const route = (from, depth) => (from.depth + 1 === depth ? [from] : [from, ...route(addSlot(from.depth + 1, 0, [from]), depth)]);

  for (const { inputs } of operators) {
    const depth = Math.max(0, ...inputs.map(({ from }) => nodes[from].depth + 1));
    const routes = inputs.map(({ from }) => route(nodes[from], depth));
    const node = addSlot(depth, box.width, routes.map((slots) => slots.at(-1)));
    nodes.push(node);
    edges.push(...routes.map((slots, i) => ({ slots: [...slots, node], outlet: inputs[i].outlet })));
  }
  const room = Math.max(...layers.map(widthOf));
  for (const layer of layers) spread(layer, room);
  return { nodes, edges, ...bounds(layers.flat()) };
}

const widthOf = (layer) => sum(layer.map((slot) => slot.width + gap.x)) - gap.x;

// Packs a layer side by side, as near below its parents as room allows. x is a slot's centre.
function spread(layer, room) {
  const wish = ({ parents }) => (parents.length ? mean(parents.map((parent) => parent.x)) : 0);
  const slack = (room - widthOf(layer)) / 2;
  let free = Math.max(-slack, Math.min(slack, mean(layer.map(wish)))) - widthOf(layer) / 2;
  for (const slot of layer.sort((a, b) => wish(a) - wish(b))) {
    slot.x = free + slot.width / 2;
    free += slot.width + gap.x;
  }
}

function bounds(slots) {
  const left = Math.min(0, ...slots.map((s) => s.x - s.width / 2)) - 2;
  const right = Math.max(0, ...slots.map((s) => s.x + s.width / 2)) + 2;
  return { left, width: right - left, height: Math.max(0, ...slots.map((s) => s.y + box.height)) + 4 };
}

// Lists the latest batches and what they read.

import { byId, html, table } from "./dom.js";
import { clock, duration, sum, visible, whole } from "./format.js";

const describe = (range) => `${visible(range.partition)} ${whole(range.from)}–${whole(range.until)}`;

function offsets({ ranges, rangeCount }) {
  if (!ranges) return "–";
  const more = rangeCount > 1 ? html("small", {}, ` and ${whole(rangeCount - 1)} more`) : "";
  return html("span", { title: ranges.map(describe).join("\n") }, describe(ranges[0]), more);
}

const columns = [
  { title: "Batch", cell: (b) => String(b.id) },
  { title: "Time", cell: (b) => clock(b.time) },
  { title: "Records", cell: (b) => whole(b.records) },
  { title: "Took", cell: (b) => duration(sum(b.phases)) },
  { title: "Offsets", kind: "left", cell: offsets },
];

export function showBatches({ recent }) {
  const list = byId("batches");
  if (list.querySelector("[title]:hover")) return; // a tooltip is being read
  list.replaceChildren(table(columns, recent, "No batch has been committed yet."));
}

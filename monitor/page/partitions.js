// Lists partitions, most lag first.

import { byId, html, setText, table } from "./dom.js";
import { clock, visible, whole } from "./format.js";

export const partitionQuery = () => ({ partition: byId("partition-filter").value });

function name(p, manySources) {
  const tag = p.holds ? html("small", { class: "tag" }, "holds the watermark") : "";
  return html("span", {}, visible(manySources ? `${p.source}: ${p.name} ` : `${p.name} `), tag);
}

function columns(rows) {
  const most = Math.max(1, ...rows.map((p) => p.lag));
  const manySources = rows.some((p) => p.source !== rows[0].source);
  // The end is looked up now and then, so the position can be past it.
  const end = (p) => (p.end > 0 ? whole(Math.max(p.end, p.position)) : "–");
  return [
    { title: "Partition", kind: "text", cell: (p) => name(p, manySources) },
    { title: "Lag", cell: (p) => html("span", {}, whole(p.lag), html("progress", { value: p.lag, max: most, "aria-hidden": true })) },
    { title: "Committed", cell: (p) => whole(p.committed) },
    { title: "Position", cell: (p) => whole(p.position) },
    { title: "High watermark", cell: end },
    rows.some((p) => p.mark) && { title: "Event time", cell: (p) => (p.mark ? clock(p.mark) : "–") },
  ].filter(Boolean);
}

export function showPartitions({ partitions: { total, rows } }) {
  byId("partitions").hidden = total === 0;
  byId("partition-filter").hidden = total <= 10 && !partitionQuery().partition;
  setText(byId("partition-count"), `${rows.length < total ? `${rows.length} of ` : ""}${whole(total)}, most lag first`);
  byId("partition-table").replaceChildren(table(columns(rows), rows, "No partition has such a name."));
}

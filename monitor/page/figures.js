// The run's totals, and its event time.

import { byId, html } from "./dom.js";
import { between, bytes, clock, compact, visible } from "./format.js";

const figure = (title, value, kind = "", ...notes) =>
  html("div", { class: kind }, html("dt", {}, title), html("dd", {}, value, ...notes));

const setAside = (title, n) => figure(title, compact(n), n > 0 ? "notable" : "");

function watermark({ watermark, now, partitions: { holder } }) {
  const held = holder ? `, held by ${visible(holder.name)}` : "";
  return figure("Watermark", clock(watermark), "wide", html("small", {}, ` ${between(watermark, now)} ago${held}`));
}

export function showFigures(status) {
  byId("figures").replaceChildren(
    figure("Records", compact(status.records)),
    figure("Batches", compact(status.batches)),
    figure("Lag", status.partitions.total ? compact(status.lag) : "–"),
    setAside("Late", status.late),
    setAside("Rejected", status.rejected),
    status.losses ? setAside("Losses", status.losses) : "",
    setAside("Dead letters", status.deadLetters),
    status.members.length ? figure("Shuffled", bytes(status.shuffled)) : "",
    status.watermark ? watermark(status) : "");
}

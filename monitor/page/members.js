// Lists the processes of a cluster.

import { byId, html, setText, table } from "./dom.js";
import { plural, sum, visible } from "./format.js";

const name = (m) => html("span", {}, `${visible(m.name)} `, m.self ? html("small", { class: "self" }, "this process") : "");

const columns = [
  { title: "Member", kind: "text", cell: name },
  { title: "Shards", kind: "text", cell: (m) => m.shards.join(", ") || "none" },
];

export function showMembers({ members }) {
  byId("members").hidden = members.length === 0;
  setText(byId("member-count"), `${members.length}, with ${plural(sum(members.map((m) => m.shards.length)), "shard")}`);
  byId("member-table").replaceChildren(table(columns, members, ""));
}

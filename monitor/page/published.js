// Shows what the pipeline publishes, a card for each name.

import { get, Refusal } from "./api.js";
import { byId, html, setText, table } from "./dom.js";
import { plural, visible } from "./format.js";

const cards = new Map();

// Keeps the digits of an integer that a JavaScript number would round.
const exact = (_, value, context) =>
  (Number.isInteger(value) && !Number.isSafeInteger(value) && context ? JSON.rawJSON(context.source) : value);

const text = (value) => visible(typeof value === "string" ? value : JSON.stringify(value));
const isPair = (record) => Object.keys(record ?? {}).join() === "key,value";

const recordColumns = [{ title: "Record", kind: "text", cell: text }];
const pairColumns = [
  { title: "Key", kind: "text", cell: (r) => text(isPair(r) ? r.key : r) },
  { title: "Value", kind: "value", cell: (r) => (isPair(r) ? text(r.value) : "") },
];
const tableOf = (records, whenEmpty) => table(records.some(isPair) ? pairColumns : recordColumns, records, whenEmpty);

function addCard(name) {
  const card = {
    caption: html("small", {}),
    key: html("input", { type: "search", placeholder: "Look up a key", "aria-label": `Look up a key of ${name}`, hidden: "" }),
    body: html("div", { class: "scroll" }),
  };
  byId("published").append(html("section", { class: "card" }, html("h2", {}, `${name} `, card.caption), card.key, card.body));
  cards.set(name, card);
  return card;
}

function whereElse(state, members) {
  if (state) return "This process has none of its keys.";
  const holder = members.find((m) => !m.self && m.shards.includes(0));
  return `It is on the member with shard 0${holder ? ` (${visible(holder.name)})` : ""}.`;
}

async function sample(name, card, members) {
  const { batch, total, state, records, elsewhere } = await get("published.json", { name }, exact);
  const some = records.length < total ? `${records.length} of ` : "";
  card.key.hidden = !state;
  setText(card.caption, batch ? `${some}${plural(total, state ? "key" : "record")}${elsewhere ? " here" : ""}, as of batch ${batch}` : "");
  if (elsewhere) return tableOf(records, whereElse(state, members));
  return tableOf(records, batch ? "It is empty." : "Nothing has been committed yet.");
}

async function lookUp(name, key, members) {
  const pair = await get("published.json", { name, key }, exact);
  return tableOf(pair ? [pair] : [], members.length > 1 ? "This process has no such key. Another member may." : "There is no such key.");
}

async function refresh(name, members) {
  const card = cards.get(name) ?? addCard(name);
  try {
    card.body.replaceChildren(await (card.key.value ? lookUp(name, card.key.value, members) : sample(name, card, members)));
  } catch (error) {
    card.body.replaceChildren(html("p", { class: "muted" }, error instanceof Refusal ? error.message : "It could not be fetched."));
  }
}

export const showPublished = ({ published, members }) => Promise.all(published.map((name) => refresh(name, members)));

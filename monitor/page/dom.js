// Builds elements. Strings become text nodes, so nothing is ever parsed as markup.

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Leaves text that has not changed alone, so that it can be selected.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// A column has a title, a function from a row to its cell, and perhaps a class.
export function table(columns, rows, whenEmpty) {
  if (rows.length === 0) return html("p", { class: "muted" }, whenEmpty);
  const line = (tag, content) => html("tr", {}, ...columns.map((c) => html(tag, { class: c.kind ?? "" }, content(c))));
  return html("table", {},
    html("thead", {}, line("th", (column) => column.title)),
    html("tbody", {}, ...rows.map((row) => line("td", (column) => column.cell(row)))));
}

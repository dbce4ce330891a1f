// A table of predicted tokens, each above a bar for its probability.

import { el, token } from "./dom.js";

const ROOMY_ROW = 56; // pixels: enough for the probability to have a line of its own

function cell({ text, probability, detail, is_marked }) {
  const item = el("span", is_marked ? "token marked" : "token", token(text), el("small", "", detail));
  item.style.setProperty("--share", `${100 * probability}%`);
  return el("td", "", item);
}

export function create() {
  const table = el("table");
  const element = el("div", "predictions", table);
  return {
    element,
    draw: (_, height) => element.classList.toggle("roomy", height / table.rows.length > ROOMY_ROW),
    update({ rows, columns, cells }) {
      const heads = [columns.title, ...columns.labels].map((label) => el("th", "", token(label)));
      const lines = rows.map((name, row) => el("tr", "", el("th", "", name), ...cells[row].map(cell)));
      table.replaceChildren(el("thead", "", el("tr", "", ...heads)), el("tbody", "", ...lines));
    },
  };
}

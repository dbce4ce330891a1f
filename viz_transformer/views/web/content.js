// Painters of the blocks that only show something. ui/components/blocks.py describes their fields.

import { arrange, button, el, token } from "./dom.js";

export function group(app) {
  const element = el("div");
  return {
    element,
    update(block) {
      element.className = block.style;
      app.mount(element, block.children);
    },
  };
}

export function fold(app) {
  const [summary, body] = [el("summary"), el("div", "fold-body")];
  const element = el("details", "", summary, body);
  return {
    element,
    update(block) {
      element.className = `fold ${block.popup ? "popup" : ""} ${block.style}`;
      if (summary.textContent !== block.label) summary.replaceChildren(el("span", "", block.label));
      app.mount(body, block.children);
    },
  };
}

export function paragraph() {
  const element = el("p");
  return {
    element,
    update({ text, style }) {
      element.className = `paragraph ${style}`;
      element.textContent = text;
      element.dir = "auto";
      element.role = { error: "alert", heading: "heading" }[style] ?? null;
    },
  };
}

export function chips(app) {
  const element = el("div", "chips");
  element.dir = "auto";
  const chip = ({ text, detail, share, style, change }) => {
    const parts = [token(text), detail && el("small", "", detail)];
    const item = change
      ? button(`token ${style}`, () => app.set(change), ...parts)
      : el("span", `token ${style}`, ...parts);
    if (share !== null) item.style.setProperty("--share", `${100 * share}%`);
    return item;
  };
  return { element, update: (block) => element.replaceChildren(...block.chips.map(chip)) };
}

// A row is known by its first cell, and keeps its element when rows come and go around it.
const keyOf = ([first]) => (typeof first === "string" ? first : (first.label ?? first.text ?? ""));

export function table(app) {
  const [header, body] = [el("tr"), el("tbody")];
  let ordered = [];
  // While a list of things to act on is in use, its rows stay put, and new ones wait at the end.
  const isInUse = () => body.matches(":has(.button):is(:hover, :has(.popup[open]))");
  const sort = () => isInUse() || arrange(body, ordered);
  body.onpointerleave = sort;

  function fill(row, cells, style, tag = "td") {
    while (row.cells.length > cells.length) row.deleteCell(-1);
    cells.forEach((value, column) => {
      const cell = row.cells[column] ?? row.appendChild(el(tag));
      const text = { kind: "paragraph", text: value, style: "" };
      cell.className = style(column);
      if (!cell.children.length) cell.textContent = "";
      if (tag === "th" && typeof value === "string") cell.textContent = value;
      else app.mount(cell, [typeof value === "string" ? text : value]);
    });
  }

  return {
    element: el("div", "table", el("table", "", el("thead", "", header), body)),
    update(block) {
      const style = (column) => (block.numeric.includes(column) ? "numeric" : "");
      fill(header, block.header, style, "th");
      const spare = ordered;
      ordered = block.rows.map((cells) => {
        const index = spare.findIndex((row) => row.dataset.key === keyOf(cells));
        const row = index >= 0 ? spare.splice(index, 1)[0] : body.insertRow();
        row.dataset.key = keyOf(cells);
        fill(row, cells, style);
        return row;
      });
      spare.forEach((row) => row.remove());
      sort();
    },
  };
}

export function progress() {
  const [label, bar] = [el("span"), el("progress")];
  const element = el("label", "progress", label, bar);
  return {
    element,
    update(block) {
      label.textContent = block.label;
      element.dataset.every = block.every;
      element.hidden = !block.label;
      if (block.share === null) bar.removeAttribute("value");
      else bar.value = block.share;
    },
  };
}

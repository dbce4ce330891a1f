// Painters of the blocks that only show something. ui/blocks.py describes their fields.

import { button, el, token } from "./dom.js";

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

export function table(app) {
  const [header, body] = [el("tr"), el("tbody")];
  return {
    element: el("div", "table", el("table", "", el("thead", "", header), body)),
    update(block) {
      const style = (column) => (block.numeric.includes(column) ? "numeric" : "");
      header.replaceChildren(...block.header.map((text, column) => el("th", style(column), text)));
      while (body.rows.length > block.rows.length) body.deleteRow(-1);
      block.rows.forEach((cells, index) => {
        const row = body.rows[index] ?? body.insertRow();
        while (row.cells.length > cells.length) row.deleteCell(-1);
        cells.forEach((value, column) => {
          const cell = row.cells[column] ?? row.insertCell();
          const text = { kind: "paragraph", text: value, style: "" };
          cell.className = style(column);
          app.mount(cell, [typeof value === "string" ? text : value]);
        });
      });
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

// A table of predicted tokens, each above a bar for its probability. Pointing lists the runners-up.

import { clamp, el, token, tooltip } from "./dom.js";
import { ARROWS, untilNextTouch } from "./pointer.js";

const [DENSE_ROW, ROOMY_ROW] = [29, 42]; // pixels; in a roomy row the probability has its own line

function cell({ text, probability, detail, is_marked }) {
  const item = el("span", is_marked ? "token marked" : "token", token(text), el("small", "", detail));
  item.style.setProperty("--share", `${100 * probability}%`);
  return el("td", "", item);
}

export function create(app) {
  const table = el("table");
  const element = el("div", "predictions", table);
  let picture, block, pointed;

  // [row, column] in the picture, where the heading is row −1
  function placeOf(target) {
    const found = target.closest("td, th");
    return found?.cellIndex > 0 ? [found.parentElement.rowIndex - 1, found.cellIndex - 1] : null;
  }

  const cellAt = ([row, column]) => table.rows[row + 1].cells[column + 1];

  function point(place, event) {
    table.querySelector(".pointed")?.classList.remove("pointed");
    pointed = place;
    if (!place || place[0] < 0) return tooltip(element, event);
    const [row, column] = place;
    cellAt(place).classList.add("pointed");
    const lines = picture.cells[row][column].top.flatMap(([text, detail]) => [token(text), el("b", "", detail)]);
    const heading = el("div", "", `${picture.rows[row]} · `, token(picture.columns.labels[column]));
    tooltip(element, event, heading, el("div", "top-five", ...lines));
  }

  function pick(place) {
    if (!place || !block.picks) return;
    const [[row, column], [position, option]] = [place, block.picks];
    const change = { [position]: picture.columns.positions[column], [option]: picture.cells[row]?.[column].option ?? null };
    app.set(row < 0 ? change : { ...block.clicks[0], ...change });
  }

  element.tabIndex = 0;
  element.onpointermove = (event) => point(placeOf(event.target), event);
  element.onpointerleave = (event) => event.pointerType === "mouse" && point(null);
  element.onblur = () => point(null);
  element.onclick = (event) => {
    point(placeOf(event.target), event);
    untilNextTouch(() => point(null));
    pick(pointed);
  };
  element.onkeydown = (event) => {
    if (event.key === "Enter") return pick(pointed);
    if (!(event.key in ARROWS) || !element.matches(":focus-visible")) return;
    event.preventDefault();
    const last = [picture.rows.length - 1, picture.columns.labels.length - 1];
    const from = pointed ?? [last[0], picture.column ?? 0];
    const place = from.map((index, axis) => clamp(index + (pointed ? ARROWS[event.key][axis] : 0), 0, last[axis]));
    cellAt(place).scrollIntoView({ block: "nearest", inline: "nearest" });
    const { right, top } = cellAt(place).getBoundingClientRect();
    point(place, { clientX: right - 20, clientY: top + 10 });
  };

  // The probabilities give way before any position does.
  function draw(width, height) {
    const row = height / table.rows.length;
    element.className = `predictions ${row > ROOMY_ROW ? "roomy" : row < DENSE_ROW ? "dense" : ""}`;
    element.classList.toggle("picks", Boolean(block.picks));
    if (table.offsetWidth > width) element.classList.add("narrow");
    if (picture.column === null) return;
    const { offsetLeft, offsetWidth } = cellAt([-1, picture.column]);
    const margin = table.rows[0].cells[0].offsetWidth;
    element.scrollLeft = clamp(element.scrollLeft, offsetLeft + offsetWidth - element.clientWidth, offsetLeft - margin);
  }

  return {
    element,
    draw,
    update(next, nextBlock) {
      [picture, block] = [next, nextBlock];
      const { rows, columns, cells, column } = picture;
      const heads = [columns.title, ...columns.labels].map((label) => el("th", "", token(label)));
      const lines = rows.map((name, row) => el("tr", "", el("th", "", name), ...cells[row].map(cell)));
      table.replaceChildren(el("thead", "", el("tr", "", ...heads)), el("tbody", "", ...lines));
      if (column !== null) for (const line of table.rows) line.cells[column + 1].classList.add("chosen");
      if (pointed && !cells[pointed[0]]?.[pointed[1]]) point(null);
      if (pointed) cellAt(pointed).classList.add("pointed");
    },
  };
}

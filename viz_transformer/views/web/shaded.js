// A text with each token shaded by its score, once for each row. A token with a choice is a button.

import { button, el, token, tooltip } from "./dom.js";
import { textColours } from "./raster.js";

export function create(app) {
  const element = el("div", "scored");
  let picture, block;

  function word(row, column) {
    const { tokens, levels, numbers, names, scale } = picture;
    const [label, number, change] = [tokens.labels[column], numbers[row][column], block.choices[column]];
    const level = levels.data[row * tokens.labels.length + column];
    const parts = [token(label), !names.length && el("small", "", number)];
    const item = change ? button("", () => (tooltip(element), app.set(change)), ...parts) : el("span", "", ...parts);
    item.style.background = `rgb(${app.palette(scale.ramp)[level]})`;
    item.style.color = textColours(app, scale.ramp)(level);
    if (names.length) {
      item.onpointermove = (event) => tooltip(element, event, token(label), el("b", "", number));
      item.onpointerleave = () => tooltip(element);
    }
    return item;
  }

  function draw() {
    const { tokens, numbers, names, details } = picture;
    const focused = [...element.querySelectorAll("button")].indexOf(document.activeElement);
    const rows = numbers.flatMap((cells, row) => {
      const line = el("div", "line", ...cells.map((_, column) => word(row, column)));
      line.dir = tokens.right_to_left ? "rtl" : "ltr";
      return names.length ? [el("div", "name", names[row], el("small", "", details[row])), line] : [line];
    });
    element.classList.toggle("named", names.length > 0);
    element.dataset.length = tokens.labels.length > 60 ? "long" : tokens.labels.length > 16 ? "medium" : "short";
    element.replaceChildren(...rows);
    element.querySelectorAll("button")[focused]?.focus();
  }

  // The browser wraps the text, so a new size needs no drawing. A new theme does.
  let drawn;
  return {
    element,
    draw() {
      if (drawn !== app.theme) draw();
      drawn = app.theme;
    },
    update(nextPicture, nextBlock) {
      [picture, block, drawn] = [nextPicture, nextBlock, app.theme];
      draw();
    },
  };
}

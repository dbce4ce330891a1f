// The Sentence view: one row of a matrix as the text itself, each token shaded by its value.

import { button, el, formatNumber, token } from "./dom.js";
import { MASKED, textColours } from "./raster.js";

export function shadedText(app) {
  const [queries, keys] = [el("div", "queries"), el("div", "keys")];
  const [queryTitle, keyTitle] = [el("p", "paragraph hint"), el("p", "paragraph hint")];
  const element = el("div", "shaded", queryTitle, queries, keyTitle, keys);

  function shade(picture, row) {
    const palette = app.palette(picture.scale.ramp);
    [...queries.children].forEach((query, index) => (query.ariaPressed = index === row));
    const words = picture.columns.labels.map((label, column) => {
      const index = row * picture.columns.labels.length + column;
      const level = picture.levels.data[index];
      if (level === MASKED) return el("span", "hatched", token(label), el("small", "", "–"));
      const value = el("small", "", formatNumber(picture.values.data[index], 3));
      const word = el("span", "", token(label), value);
      word.style.background = `rgb(${palette[level]})`;
      word.style.color = textColours(app, picture.scale.ramp)(level);
      return word;
    });
    keys.replaceChildren(...words);
  }

  function show(picture, pick) {
    const chosen = picture.row ?? 0;
    queryTitle.textContent = picture.rows.title;
    keyTitle.textContent = picture.columns.title;
    [queries.dir, keys.dir] = [picture.rows, picture.columns].map((axis) => (axis.right_to_left ? "rtl" : "ltr"));
    const longest = Math.max(...picture.levels.shape);
    element.dataset.length = longest > 40 ? "long" : longest > 16 ? "medium" : "short";
    const focused = [...queries.children].indexOf(document.activeElement);
    const buttons = picture.rows.labels.map((label, row) => {
      const query = button("", () => pick({ row, column: null }), token(label));
      query.onpointerenter = query.onfocus = () => shade(picture, row);
      return query;
    });
    queries.replaceChildren(...buttons);
    buttons[focused]?.focus();
    queries.onpointerleave = () => shade(picture, chosen);
    shade(picture, chosen);
  }

  return { element, show };
}

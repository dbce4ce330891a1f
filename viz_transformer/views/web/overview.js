// A grid of thumbnails. Pointing previews one, a click chooses it, and the arrow keys move on.

import { button, clamp, el } from "./dom.js";
import { inks } from "./labels.js";
import { aspectOf, stampOnImage } from "./tint.js";
import { pack, raster, rgbOf, stamp } from "./raster.js";

const SMALLEST = 14;
const CAPTION = 16;
const CAPTION_EM = 10.2; // pixels: the font is 12, and Python's estimate of widths errs on the wide side

export function create(app) {
  // One canvas lies under all the buttons: a canvas for each would take a browser far longer.
  const [grid, canvas] = [el("div", "thumbnails"), el("canvas")];
  const [rowTitle, columnTitle] = [el("span", "row-title"), el("span", "column-title")];
  const element = el("div", "overview", el("div", "", columnTitle, rowTitle, grid));
  let picture, block, built, painted, selected;
  let cells = [];

  function select(index) {
    cells[selected]?.setAttribute("aria-pressed", false);
    cells[selected]?.setAttribute("tabindex", -1);
    cells[(selected = index)]?.setAttribute("aria-pressed", true);
    (cells[index] ?? cells[0]).tabIndex = 0;
  }

  function makeCell(index) {
    const choose = () => (select(index), app.set(block.clicks[index] ?? block.choices[index]));
    const cell = button("", choose, el("span", "image", el("i")), el("small"));
    cell.onpointerenter = (event) =>
      block.previews && event.pointerType === "mouse" && app.preview(block.choices[index]);
    return Object.assign(cell, { tabIndex: -1 });
  }

  function describe(cell, { name, caption, badge, ablated, removed }) {
    const [image, small] = cell.children;
    if (cell.title !== name) cell.title = cell.ariaLabel = name;
    if (image.dataset.badge !== badge) image.dataset.badge = image.firstChild.textContent = badge;
    if (small.textContent !== caption) small.textContent = caption;
    cell.classList.toggle("off", ablated);
    cell.classList.toggle("removed", removed);
  }

  function build() {
    const { thumbnails, per_row, row_labels, column_labels } = picture;
    cells = thumbnails.map((thumbnail, index) => thumbnail && makeCell(index));
    const label = (text) => el("span", "index", text);
    const children = column_labels.length ? ["", ...column_labels].map(label) : [];
    cells.forEach((cell, index) => {
      if (index % per_row === 0) children.push(label(row_labels[index / per_row]));
      children.push(cell ?? el("span"));
    });
    grid.replaceChildren(canvas, ...children);
    rowTitle.textContent = picture.row_title;
    columnTitle.textContent = picture.column_title;
  }

  function draw(width, height) {
    const { per_row, levels, thumbnails, caption_width } = picture;
    const margin = picture.row_labels.length ? 44 : 4;
    const across = (width - margin) / per_row;
    const rows = Math.ceil(thumbnails.length / per_row);
    const room = Math.min(across, 1.5 * ((height - margin) / rows - CAPTION));
    const wraps = thumbnails[0].caption.includes(" ") && caption_width * CAPTION_EM > room;
    const below = caption_width ? CAPTION * (wraps ? 2 : 1) : 0;
    grid.classList.toggle("wraps", wraps);
    const down = (height - margin) / rows - below;
    const gap = Math.min(across, down) > 50 ? 7 : 3;
    const fit = (room) => clamp(Math.floor(room) - gap, SMALLEST, 160);
    let cellHeight = Math.min(fit(down), fit(across));
    let cellWidth = Math.min(fit(across), Math.floor(1.5 * cellHeight));
    if (picture.backdrop) {
      const aspect = clamp(aspectOf(picture.backdrop), 0.5, 2);
      cellWidth = Math.min(fit(across), Math.round(aspect * fit(down)));
      cellHeight = Math.round(cellWidth / aspect);
    }
    const wanted = JSON.stringify([levels, picture.backdrop, cellWidth, cellHeight, app.theme, built, wraps]);
    if (wanted === painted) return;
    painted = wanted;
    grid.style.gridTemplateColumns = `auto repeat(${per_row}, ${cellWidth}px)`;
    grid.style.gap = `${gap}px`;
    grid.style.setProperty("--height", `${cellHeight}px`);
    grid.classList.toggle("tiny", cellWidth < 40);
    paint(cellWidth, cellHeight);
  }

  function paint(cellWidth, cellHeight) {
    const { data, shape: [, rows, columns] } = picture.levels;
    const pixels = (length) => Math.round(length * devicePixelRatio);
    const [width, height] = [pixels(cellWidth), pixels(cellHeight)];
    const bitmap = new ImageData(pixels(grid.offsetWidth) + 1, pixels(grid.offsetHeight) + 1);
    const palette = app.palette(picture.scale.ramp);
    const signed = picture.scale.ramp === "diverging";
    const colour = inks(grid)[cellWidth < 50 ? "line" : "hatching"]; // or it would pass for data
    const [hatching] = pack([rgbOf(colour)]);
    const onImage = [];
    cells.forEach((cell, index) => {
      if (!cell) return;
      const part = { row: index * rows, column: 0, rows, columns };
      const box = { x: pixels(cell.offsetLeft), y: pixels(cell.offsetTop), width, height };
      const image = raster(data, columns, part, width, height, palette, signed);
      if (picture.backdrop && !picture.thumbnails[index].removed) onImage.push([image, box]);
      else stamp(bitmap, image, box, hatching);
    });
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
    canvas.style.width = `${bitmap.width / devicePixelRatio}px`;
    if (onImage.length) stampOnImage(bitmap, picture.backdrop, onImage);
    canvas.getContext("2d").putImageData(bitmap, 0, 0);
  }

  grid.onpointerleave = () => app.preview(null);
  element.dataset.keys = "arrows";
  element.onkeydown = (event) => {
    const { per_row } = picture;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -per_row, ArrowDown: per_row }[event.key];
    if (!step) return;
    event.preventDefault();
    const next = selected === null ? 0 : selected + step;
    if (!cells[next]) return;
    select(next);
    if (element.contains(document.activeElement)) cells[next].focus();
    app.set(block.choices[next], { replace: true, expected: block.choices[next + step] });
  };

  return {
    element,
    draw,
    update(nextPicture, nextBlock) {
      [picture, block] = [nextPicture, nextBlock];
      const { thumbnails, per_row, row_labels, column_labels } = picture;
      const wanted = JSON.stringify([thumbnails.map(Boolean), per_row, row_labels, column_labels]);
      if (wanted !== built) build();
      cells.forEach((cell, index) => cell && describe(cell, thumbnails[index]));
      const keeps = wanted === built && (app.previewed || app.isBehind);
      built = wanted;
      if (!keeps) select(picture.selected);
    },
  };
}

// A matrix as coloured cells, with row labels on the left and column labels on top.

import { clamp, formatNumber } from "./dom.js";
import { fitDown, measure, spacing, write, writeDown } from "./labels.js";
import { MASKED, drawPixels, hatch, raster } from "./raster.js";

const TITLE = 22; // room for an axis title
const MAX_CELL = 96;
const MAX_CELL_ASPECT = 2.2; // how far from square a cell may stretch to use the room
const SLANT = Math.PI / 3.6;
const CHINESE_TITLE = /^[\p{Script=Han}：]+$/u;

// Horizontal where the labels fit. Otherwise slanted, or vertical beside CJK, which stays upright.
function fitAcross({ picture, upright }, widths, step, largest) {
  const horizontalSize = Math.min(largest, (step - 5) / Math.max(...widths));
  if (horizontalSize >= Math.min(largest, 13)) {
    return { size: horizontalSize, every: 1, height: horizontalSize + 10, overhang: 0, angle: 0 };
  }
  if (picture.columns.is_numbered) {
    const size = Math.min(largest, 13);
    const needed = (Math.max(...widths) * size + 8) / step;
    const every = 2 ** Math.ceil(Math.log2(Math.max(1, needed)));
    return { size, every, height: size + 10, overhang: 0, angle: 0 };
  }
  const slanted = !upright.includes(true) && step >= 16;
  const { size, every } = spacing(slanted ? step * Math.sin(SLANT) : step, largest, 1);
  const longest = Math.max(...widths) * size * 1.08;
  const angle = slanted ? SLANT : Math.PI / 2;
  const reach = widths.map((w, i) => w * size * Math.cos(angle) - (widths.length - i - 0.5) * step);
  const overhang = Math.max(0, ...reach) + 4;
  return { size, every, angle, overhang, height: longest * Math.sin(angle) + 12 };
}

export function layOut(context, scene, width, height) {
  const { picture, rows, columns, ink } = scene;
  const rowWidths = measure(context, rows, ink.font);
  const columnWidths = measure(context, columns, ink.font);
  const largest = clamp(Math.min(width / 22, height / 21), 13, 30);
  let [left, top, right] = [80, 50, 0];
  let cellWidth, cellHeight, down, across;
  // Margins depend on the font, and the font on the cells that the margins leave.
  for (let pass = 0; pass < 4; pass++) {
    const limit = Math.max(MAX_CELL, height / 7);
    const roomX = Math.min(limit, Math.max(20, width - left - right - 2) / columns.length);
    const roomY = Math.min(limit, Math.max(20, height - top - 2) / rows.length);
    const stretch = Math.min(roomX, roomY) < 12 ? Infinity : MAX_CELL_ASPECT;
    [cellWidth, cellHeight] = [Math.min(roomX, stretch * roomY), Math.min(roomY, stretch * roomX)];
    if (cellHeight > cellWidth && cellWidth >= 24) cellHeight = Math.max(cellWidth, 32);
    cellHeight = Math.min(cellHeight, roomY);
    if (pass === 3) break;
    down = fitDown(rowWidths, cellHeight, largest, 0.3 * width);
    across = fitAcross(scene, columnWidths, cellWidth, largest);
    const grow = (before, now) => (pass === 2 ? Math.max(before, now) : now);
    left = grow(left, TITLE + down.width);
    top = grow(top, TITLE + across.height);
    right = grow(right, across.overhang);
  }
  const [gridWidth, gridHeight] = [cellWidth * columns.length, cellHeight * rows.length];
  return {
    ...{ cellWidth, cellHeight, gridWidth, gridHeight, down, across, columnWidths },
    x: Math.round(left + (width - left - right - gridWidth) / 2),
    y: Math.round(top + (height - top - gridHeight) / 2),
    thinned: (down.every > 1 && !picture.rows.is_numbered) || (across.every > 1 && !picture.columns.is_numbered),
  };
}

// The row and column under a point. On a label, the other is null.
export function locate({ x, y, cellWidth, cellHeight, down, across }, scene, pointX, pointY) {
  const row = Math.floor((pointY - y) / cellHeight);
  const column = Math.floor((pointX - x) / cellWidth);
  if (row >= scene.rows.length || column >= scene.columns.length) return null;
  if (pointX < x - down.width || pointY < y - across.height || (row < 0 && column < 0)) return null;
  return { row: row < 0 ? null : row, column: column < 0 ? null : column };
}

function writeAcross(context, { x, y, cellWidth, across, columnWidths }, scene) {
  const { size, every, angle } = across;
  const { ink, column: marked } = scene;
  scene.columns.forEach((label, index) => {
    const bold = index === marked;
    const crowdsMarked = every > 1 && marked !== null && Math.abs(index - marked) < every;
    if (!bold && (index % every || crowdsMarked)) return;
    const middle = x + (index + 0.5) * cellWidth;
    const style = { size, bold, colour: bold ? ink.accent : ink.ink, font: ink.font };
    const fits = columnWidths[index] * size <= Math.max(size, cellWidth - 4);
    const horizontal = !angle || (angle !== SLANT && fits);
    if (!horizontal && !scene.upright[index]) {
      write(context, label, middle, y - 7, { ...style, align: "left", angle: -angle });
      return;
    }
    (horizontal ? [label] : [...label].reverse()).forEach((line, above) => {
      write(context, line, middle, y - 5 - (above + 0.5) * size, { ...style, align: "center" });
    });
  });
}

function drawCellDetails(context, { x, y, cellWidth, cellHeight, gridWidth, gridHeight }, scene) {
  const { ink, rows, columns, picture } = scene;
  if (Math.min(cellWidth, cellHeight) < 12) return;
  context.fillStyle = ink.paper;
  rows.forEach((_, i) => i && context.fillRect(x, y + i * cellHeight - 0.5, gridWidth, 1));
  columns.forEach((_, i) => i && context.fillRect(x + i * cellWidth - 0.5, y, 1, gridHeight));
  if (!picture.values.data || cellHeight < 15 || cellWidth < 15) return;
  const cells = rows.flatMap((_, row) =>
    columns.map((_, column) => {
      const value = picture.values.data[scene.index(row, column)];
      return { row, column, value, text: formatNumber(value, picture.decimals) };
    }),
  );
  const longest = Math.max(...cells.map(({ text }) => text.length));
  const size = Math.min(0.42 * cellHeight + 3, (cellWidth - 6) / (0.56 * longest), scene.titleSize + 3);
  if (size < 9.5) return;
  for (const { row, column, value, text } of cells) {
    const level = picture.levels.data?.[scene.index(row, column)] ?? 0;
    if (level === MASKED && Number.isFinite(value)) continue;
    context.globalAlpha = level < picture.scale.faint_level ? 0.33 : 1;
    const style = { size, colour: level === MASKED ? ink.muted : scene.textColour(level), font: ink.font, align: "center" };
    write(context, text, x + (column + 0.5) * cellWidth, y + (row + 0.5) * cellHeight, style);
  }
  context.globalAlpha = 1;
}

export function drawCells(context, { x, y, gridWidth, gridHeight }, scene) {
  const { ink, picture, palette, part } = scene;
  if (picture.any_masked) hatch(context, ink, x, y, gridWidth, gridHeight);
  // Until the full matrix is fetched, a very large one is drawn from its smaller preview.
  const source = picture.levels.data ? picture.levels : picture.preview;
  const [rows, columns] = source.shape;
  const shown = source === picture.levels ? part : { row: 0, column: 0, rows, columns };
  const [pixelsX, pixelsY] = [gridWidth * devicePixelRatio, gridHeight * devicePixelRatio];
  const image = raster(source.data, columns, shown, pixelsX, pixelsY, palette, scene.signed);
  drawPixels(context, image, x, y, gridWidth, gridHeight);
}

export function drawBase(context, layout, scene) {
  const { x, y, gridWidth, gridHeight, across } = layout;
  const { ink, picture } = scene;
  drawCells(context, layout, scene);
  drawCellDetails(context, layout, scene);
  context.strokeStyle = ink.line;
  context.strokeRect(x - 0.5, y - 0.5, gridWidth + 1, gridHeight + 1);
  const style = { size: scene.titleSize, colour: ink.muted, font: ink.font, align: "center" };
  write(context, picture.columns.title, x + gridWidth / 2, y - across.height - TITLE / 2, style);
  writeRowTitle(context, layout, scene);
}

export function writeRowTitle(context, { x, y, gridHeight, down }, { ink, picture, titleSize }) {
  const style = { size: titleSize, colour: ink.muted, font: ink.font, align: "center" };
  const rotated = { ...style, angle: -Math.PI / 2 };
  const [titleX, middle] = [x - down.width - TITLE / 2, y + gridHeight / 2];
  if (!CHINESE_TITLE.test(picture.rows.title)) return write(context, picture.rows.title, titleX, middle, rotated);
  [...picture.rows.title.replace("：", "︰")].forEach((character, index, all) => {
    const offset = (index - (all.length - 1) / 2) * 1.1 * style.size;
    write(context, character, titleX, middle + offset, style);
  });
}

// The labels, and the row and column that are pointed at.
export function drawMarks(context, layout, scene) {
  const { x, y, cellWidth, cellHeight, gridWidth, gridHeight, down } = layout;
  const { ink, row, column } = scene;
  writeDown(context, scene.rows, down, ink, { x, top: y, step: cellHeight, side: -1, marked: row });
  writeAcross(context, layout, scene);
  Object.assign(context, { strokeStyle: ink.accent, lineWidth: 1.5 });
  if (row !== null) context.strokeRect(x, y + row * cellHeight, gridWidth, cellHeight);
  if (column !== null) context.strokeRect(x + column * cellWidth, y, cellWidth, gridHeight);
}

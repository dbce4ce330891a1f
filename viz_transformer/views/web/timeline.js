// A matrix whose columns are audio frames: under its spectrogram, on an axis in seconds.
// matrix.js handles the pointer, the keys and the zoom.

import { clamp } from "./dom.js";
import { drawCells, locate, writeRowTitle } from "./heatmap.js";
import { fitDown, measure, write, writeDown } from "./labels.js";
import { create as matrix } from "./matrix.js";
import { precise } from "./pointer.js";
import { drawPixels, raster, rgbOf } from "./raster.js";

const [TITLE, AXIS, GAP, RIGHT] = [22, 40, 5, 12];
const TALLEST_ROW = 34;

const isTimed = (picture) => picture.row_start !== null;

function layOut(context, { picture, rows, columns, ink }, width, height) {
  const strip = clamp(0.2 * height, 44, 150);
  const cellHeight = Math.min(TALLEST_ROW, Math.max(20, height - strip - GAP - AXIS - 2) / rows.length);
  const largest = clamp(height / 24, 13, 24);
  const down = isTimed(picture) ? { width: 36 } : fitDown(measure(context, rows, ink.font), cellHeight, largest, 0.3 * width);
  const [x, gridHeight] = [Math.round(TITLE + down.width), cellHeight * rows.length];
  const gridWidth = Math.max(20, width - x - RIGHT);
  const y = Math.round((height - gridHeight - AXIS + strip + GAP) / 2);
  const cellWidth = gridWidth / columns.length;
  const across = { height: GAP + strip }; // the spectrogram stands in for the column labels
  return { x, y, strip, down, across, cellWidth, cellHeight, gridWidth, gridHeight, thinned: down.every > 1 };
}

// [pixels from the start, label] at round times, at least `apart` pixels from each other.
function ticks(start, seconds, pixels, apart) {
  const step = [0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5].find((s) => (s * pixels) / seconds >= apart) ?? 10;
  const found = [];
  for (let n = Math.ceil(start / step - 1e-6); n * step <= start + seconds + 1e-6; n++) {
    found.push([((n * step - start) / seconds) * pixels, String(+(n * step).toFixed(2))]);
  }
  return found;
}

const shades = {};

// From the page's own background, for silence, to its ink.
function greys({ paper, ink }) {
  const [from, to] = [paper, ink].map(rgbOf);
  const mix = (level) => from.map((channel, i) => channel + ((to[i] - channel) * level) / 254);
  return (shades[paper] ??= Array.from({ length: 255 }, (_, level) => mix(level)));
}

function drawBase(context, layout, scene) {
  const { x, y, strip, gridWidth, gridHeight } = layout;
  const { ink, picture, part } = scene;
  drawCells(context, layout, scene);
  const [bands, stride] = picture.spectrogram.shape;
  const shown = { ...part, row: 0, rows: bands };
  const image = raster(picture.spectrogram.data, stride, shown, gridWidth * devicePixelRatio, bands, greys(ink));
  drawPixels(context, image, x, y - GAP - strip, gridWidth, strip);
  context.strokeStyle = ink.line;
  context.strokeRect(x - 0.5, y - 0.5, gridWidth + 1, gridHeight + 1);
  context.strokeRect(x - 0.5, y - GAP - strip - 0.5, gridWidth + 1, strip + 1);

  const style = { size: scene.titleSize + 1, colour: ink.ink, font: ink.font, align: "center" };
  const [bottom, { step }] = [y + gridHeight, picture];
  for (const [offset, label] of ticks(picture.start + part.column * step, part.columns * step, gridWidth, 48)) {
    write(context, label, x + offset, bottom + 14, style);
    context.fillRect(x + offset - 0.5, bottom, 1, 4);
  }
  const rowTicks = isTimed(picture) ? ticks(picture.row_start + part.row * step, part.rows * step, gridHeight, 30) : [];
  for (const [offset, label] of rowTicks) {
    write(context, label, x - 7, y + offset, { ...style, align: "right" });
    context.fillRect(x - 4, y + offset - 0.5, 4, 1);
  }
  const muted = { ...style, size: scene.titleSize, colour: ink.muted };
  write(context, picture.columns.title, x + gridWidth / 2, bottom + AXIS - 9, muted);
  const named = { ...muted, size: Math.min(scene.titleSize, x / 7.5), align: "right" };
  if (named.size >= 9) write(context, scene.words.spectrogram, x - 6, y - GAP - strip / 2, named);
  writeRowTitle(context, layout, scene);
}

// One row's weights as bars over the spectrogram. They are scaled to the whole row's peak, which
// is written beside it, or at the edge beyond which it lies.
function drawRow(context, { x, y, strip, cellWidth, gridWidth }, scene) {
  const { ink, row, picture, part } = scene;
  const source = picture.values.data;
  if (!source || picture.removed) return;
  const weights = source.subarray(scene.index(row, 0), scene.index(row, scene.columns.length));
  const [seconds, strongest] = picture.peaks.data.subarray(2 * (part.row + row));
  Object.assign(context, { fillStyle: ink.accent, globalAlpha: 0.8 });
  weights.forEach((weight, i) => context.fillRect(x + i * cellWidth, y - GAP, Math.max(1, cellWidth), (-0.9 * strip * weight) / (strongest || 1)));
  const size = scene.titleSize + 2;
  const peak = ((seconds - picture.start) / picture.step - part.column + 0.5) * cellWidth;
  const text = `${scene.rows[row]} · ${scene.words.peak} ${precise(strongest)}, ${seconds.toFixed(2)} ${scene.words.seconds}`;
  const label = peak < 0 ? `← ${text}` : peak > gridWidth ? `${text} →` : text;
  const width = measure(context, [label], ink.font)[0] * size * 1.1 + 8;
  const beside = peak + 10 + width < gridWidth ? peak + 10 : peak - 10 - width;
  const [left, top] = [x + clamp(beside, 0, gridWidth - width), y - GAP - strip + 3];
  Object.assign(context, { fillStyle: ink.paper, globalAlpha: 1 });
  context.fillRect(left, top, width, size + 6);
  write(context, label, left + width / 2, top + 3 + size / 2, { size, colour: ink.accent, font: ink.font, align: "center", bold: true });
}

function drawMarks(context, layout, scene) {
  const { x, y, strip, cellWidth, cellHeight, gridWidth, gridHeight, down } = layout;
  const { ink, row, column } = scene;
  if (!isTimed(scene.picture)) writeDown(context, scene.rows, down, ink, { x, top: y, step: cellHeight, side: -1, marked: row });
  if (row !== null) drawRow(context, layout, scene);
  Object.assign(context, { strokeStyle: ink.accent, lineWidth: 1 });
  if (row !== null) context.strokeRect(x, y + row * cellHeight, gridWidth, cellHeight);
  if (column !== null) context.strokeRect(x + column * cellWidth, y - GAP - strip, cellWidth, gridHeight + GAP + strip);
}

export const create = (app, frame) => matrix(app, frame, { heatmap: { layOut, locate, drawBase, drawMarks } });

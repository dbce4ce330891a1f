// A matrix as lines between two columns of tokens. A stronger weight is a darker, thicker line.

import { clamp } from "./dom.js";
import { fitDown, measure, write, writeDown } from "./labels.js";

const TITLE = 26;
const LARGEST_STEP = 64;
const SHADES = 32; // lines of one shade are stroked together, which keeps thousands of them quick

export function layOut(context, { rows, columns, ink }, width, height) {
  const largest = clamp(Math.min(width / 22, height / 21), 13, 30);
  const side = (labels) => {
    const step = Math.min(LARGEST_STEP, (height - TITLE - 4) / labels.length);
    const fitted = fitDown(measure(context, labels, ink.font), step, largest, 0.3 * width);
    return { ...fitted, step, top: TITLE + (height - TITLE - step * labels.length) / 2 };
  };
  const [left, right] = [side(rows), side(columns)];
  const gap = Math.min(width - left.width - right.width, 1.1 * height);
  const x = left.width + (width - left.width - right.width - gap) / 2;
  return {
    ...{ left, right, x, gap, width },
    cellWidth: Infinity,
    cellHeight: left.step,
    thinned: left.every > 1 || right.every > 1,
  };
}

export function locate({ left, right, x, gap }, scene, pointX, pointY) {
  const onLeft = pointX < x + gap / 2;
  const [side, labels] = onLeft ? [left, scene.rows] : [right, scene.columns];
  const index = Math.floor((pointY - side.top) / side.step);
  if (index < 0 || index >= labels.length) return null;
  return onLeft ? { row: index, column: null } : { row: null, column: index };
}

function drawLines(context, { left, right, x, gap }, scene, wanted) {
  const { picture, palette } = scene;
  const levels = picture.levels.data ?? [];
  const paths = Array.from({ length: SHADES }, () => new Path2D());
  for (let row = 0; row < scene.rows.length; row++) {
    for (let column = 0; column < scene.columns.length; column++) {
      const index = scene.index(row, column);
      if (!(levels[index] >= picture.faintest_line) || !wanted(row, column)) continue;
      const path = paths[Math.floor((levels[index] * SHADES) / palette.length)];
      path?.moveTo(x, left.top + (row + 0.5) * left.step);
      path?.lineTo(x + gap, right.top + (column + 0.5) * right.step);
    }
  }
  const thickest = clamp(Math.min(left.step, right.step) / 4, 1.5, 7);
  context.lineCap = "round";
  paths.forEach((path, shade) => {
    const share = (shade + 0.5) / SHADES;
    context.strokeStyle = `rgb(${palette[Math.floor(share * palette.length)]})`;
    context.lineWidth = 1 + share * (thickest - 1);
    context.stroke(path);
  });
}

export function drawBase(context, layout, scene) {
  drawLines(context, layout, scene, () => true);
}

export function drawMarks(context, layout, scene) {
  const { left, right, x, gap, width } = layout;
  const { ink, row, column, picture } = scene;
  if (row !== null || column !== null) {
    Object.assign(context, { fillStyle: ink.paper, globalAlpha: 0.88 });
    context.fillRect(0, 0, width, context.canvas.height);
    context.globalAlpha = 1;
    drawLines(context, layout, scene, (r, c) => r === row || c === column);
  }
  writeDown(context, scene.rows, left, ink, { ...left, x: x - 3, side: -1, marked: row });
  writeDown(context, scene.columns, right, ink, { ...right, x: x + gap + 3, side: 1, marked: column });
  const style = { size: scene.titleSize, colour: ink.muted, font: ink.font };
  const y = Math.min(left.top, right.top) - TITLE / 2;
  const [start, end] = [Math.max(0, x - 130), Math.min(width, x + gap + 130)];
  write(context, picture.rows.title, start, y, { ...style, align: "left" });
  write(context, picture.columns.title, end, y, { ...style, align: "right" });
}

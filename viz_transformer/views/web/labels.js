// Token labels along an axis of a canvas: as large as fits, and never overlapping.

import { clamp, cssValue } from "./dom.js";

const SMALLEST = 9;
const LONGEST = 16; // characters; the tooltip has the rest
const RIGHT_TO_LEFT = /^\P{L}*[\u0590-\u08ff]/u;

const inksByTheme = {};

// The page's colours and font. Kept, because reading a style makes the browser lay the page out.
export function inks(element) {
  const root = element.ownerDocument.getElementById("vt");
  const names = ["ink", "muted", "accent", "paper", "line", "hatching", "font"];
  const read = (name) => [name, cssValue(root, `--${name}`)];
  return (inksByTheme[root.dataset.theme] ??= Object.fromEntries(names.map(read)));
}

export function shortened(label) {
  const characters = [...label];
  return characters.length > LONGEST ? `${characters.slice(0, LONGEST - 1).join("")}…` : label;
}

export function write(context, text, x, y, { size, colour, font, align, angle = 0, bold }) {
  // Whole sizes, so that the browser can reuse its glyphs.
  context.font = `${bold ? 700 : 400} ${Math.floor(size)}px ${font}`;
  Object.assign(context, { fillStyle: colour, textAlign: align, textBaseline: "middle" });
  context.direction = RIGHT_TO_LEFT.test(text) ? "rtl" : "ltr"; // a piece's hyphen faces its word
  if (!angle) return context.fillText(text, x, y);
  context.save();
  context.translate(x, y);
  context.rotate(angle);
  context.fillText(text, 0, 0);
  context.restore();
}

// Each label's width for a font size of 1.
export function measure(context, labels, font) {
  context.font = `100px ${font}`;
  const widths = new Map();
  for (const label of new Set(labels)) widths.set(label, context.measureText(label).width / 100);
  return labels.map((label) => widths.get(label));
}

// How to set labels that stand `step` apart: in one lane, alternating in two, or only every nth.
export function spacing(step, largest, mostLanes = 2) {
  const lanes = step < SMALLEST && mostLanes * step >= SMALLEST ? mostLanes : 1;
  const every = lanes * step >= SMALLEST ? 1 : Math.ceil((SMALLEST + 4) / step);
  const size = clamp(Math.floor((step < 16 && every * lanes === 1 ? 0.92 : 0.8) * step * lanes * every), SMALLEST, Math.max(SMALLEST, largest));
  return { lanes, every, size };
}

// Labels down one side of `x`. `side` is -1 for the left, and 1 for the right.
export function writeDown(context, labels, layout, ink, { x, top, step, side, marked }) {
  const { size, lanes, every, laneWidth } = layout;
  labels.forEach((label, index) => {
    const bold = index === marked;
    const crowdsMarked = every > 1 && marked !== null && Math.abs(index - marked) < every;
    if (!bold && (index % every || crowdsMarked)) return;
    const [y, indent] = [top + (index + 0.5) * step, (index % lanes) * laneWidth];
    if (indent) {
      context.fillStyle = bold ? ink.accent : ink.line;
      context.fillRect(x + side * 2, y - 0.5, side * indent, 1);
    }
    const [colour, align] = [bold ? ink.accent : ink.ink, side < 0 ? "right" : "left"];
    write(context, label, x + side * (6 + indent), y, { size, colour, align, bold, font: ink.font });
  });
}

// The spacing and total width of such a column of labels, which may take up to `room`.
export function fitDown(widths, step, largest, room) {
  const widest = Math.max(...widths);
  const mostLanes = 2 * SMALLEST * widest < room ? 2 : 1;
  const layout = spacing(step, Math.min(largest, room / widest), mostLanes);
  if (layout.lanes > 1) layout.size = Math.min(layout.size, Math.floor(room / widest / 2));
  const laneWidth = widest * layout.size * 1.08 + 4; // with room for bold
  return { ...layout, laneWidth, width: layout.lanes * laneWidth + 6 };
}

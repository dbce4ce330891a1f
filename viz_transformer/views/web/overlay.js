// One query's attention on an image, beside the plain image if there is room. A click on a patch or
// on a detected box makes that the query.

import { clamp, el, sharpContext, tooltip } from "./dom.js";
import { inks, write } from "./labels.js";
import { aspectOf, patchAt, stampOnImage } from "./tint.js";
import { ARROWS, untilNextTouch } from "./pointer.js";
import { drawPixels, raster } from "./raster.js";

const GAP = 12;
const MIN_SHARE = 0.6; // two images stand side by side if each keeps this much of its width

// The images' rectangles, with the tinted one last.
function layOut(aspect, width, height, heading, alone) {
  const fit = (count) => Math.min((width - (count - 1) * GAP) / count, (height - heading) * aspect);
  const count = !alone && fit(2) >= MIN_SHARE * fit(1) ? 2 : 1;
  const size = { width: Math.max(1, Math.floor(fit(count))), height: Math.max(1, Math.floor(fit(count) / aspect)) };
  const left = Math.round((width - count * (size.width + GAP) + GAP) / 2);
  const y = Math.round((height - size.height + heading) / 2);
  return Array.from({ length: count }, (_, i) => ({ ...size, x: left + i * (size.width + GAP), y }));
}

function outline(context, panel, box, colour, thickness) {
  const [left, top, right, bottom] = box.map((share) => clamp(share, 0, 1));
  const [x, y] = [panel.x + left * panel.width, panel.y + top * panel.height];
  for (const [strokeStyle, lineWidth] of [["#101828", thickness + 1.5], [colour, thickness]]) {
    Object.assign(context, { strokeStyle, lineWidth });
    context.strokeRect(x, y, (right - left) * panel.width, (bottom - top) * panel.height);
  }
}

const area = ([left, top, right, bottom]) => (right - left) * (bottom - top);

export function create(app) {
  const [base, marks] = [el("canvas"), el("canvas")];
  Object.assign(marks, { tabIndex: 0, role: "img" });
  const element = el("div", "overlay", base, marks);
  let picture, block, size, panels, fontSize;
  let pointed = null; // {row, column, detection}
  let pointer; // where on the screen that is

  function draw(...newSize) {
    size = newSize;
    const { backdrop, levels } = picture;
    const [context, ink] = [sharpContext(base, ...size), inks(element)];
    fontSize = clamp(size[1] / 28, 13, 24);
    panels = layOut(aspectOf(backdrop), ...size, 1.7 * fontSize, picture.alone);
    const { x, y, width, height } = panels.at(-1);
    const [rows, columns] = levels.shape;
    const whole = { row: 0, column: 0, rows, columns };
    const colours = raster(levels.data, columns, whole, columns, rows, app.palette(picture.scale.ramp));
    const tinted = new ImageData(...[width, height].map((length) => Math.ceil(length * devicePixelRatio)));
    stampOnImage(tinted, backdrop, [[colours, { x: 0, y: 0, width: tinted.width, height: tinted.height }]]);
    if (panels.length > 1) context.drawImage(backdrop.image.data, panels[0].x, y, width, height);
    drawPixels(context, tinted, x, y, width, height);
    [picture.plain_heading, picture.heading].slice(-panels.length).forEach((heading, i) => {
      const style = { size: fontSize, colour: ink.ink, font: ink.font, align: "center" };
      write(context, heading, panels[i].x + width / 2, y - 0.85 * fontSize, style);
    });
    element.dataset.tinted = [x, y, width, height];
    drawMarks();
  }

  function patchBox(row, column) {
    const [left, top, right, bottom] = picture.backdrop.covered;
    const [rows, columns] = picture.levels.shape;
    const [width, height] = [(right - left) / columns, (bottom - top) / rows];
    return [left + column * width, top + row * height, left + (column + 1) * width, top + (row + 1) * height];
  }

  // Above its box's corner, or as far below as it takes to clear the labels already written.
  function label(context, panel, detection, colour, taken) {
    const style = { size: 0.9 * fontSize, colour: "#101828", font: inks(element).font, align: "left" };
    context.font = `${Math.floor(style.size)}px ${style.font}`;
    const [width, height] = [context.measureText(detection.label).width + 8, 1.35 * style.size];
    const x = panel.x + clamp(detection.box[0] * panel.width - 1, 0, panel.width - width);
    const above = panel.y + Math.max(0, detection.box[1] * panel.height - height);
    const isFree = (y) => taken.every((t) => x >= t.x + t.width || t.x >= x + width || Math.abs(t.y - y) >= height - 1);
    const y = [above, above + height].find(isFree);
    if (y === undefined) return; // pointing at the box names it
    taken.push({ x, y, width });
    context.fillStyle = colour;
    context.fillRect(x, y, width, height);
    write(context, detection.label, x + 4, y + height / 2 + 1, style);
  }

  function drawMarks() {
    const context = sharpContext(marks, ...size);
    const isChosen = (detection) => detection.query === picture.query;
    const isPointed = (detection) => detection.query === pointed?.detection?.query;
    const colour = (detection) => (isChosen(detection) ? picture.mark_colour : "#fff");
    const ranked = picture.detections.toSorted((a, b) => isChosen(b) - isChosen(a));
    panels.forEach((panel, index) => {
      for (const detection of ranked.toReversed()) {
        const bold = isChosen(detection) || isPointed(detection);
        if (bold || !index) outline(context, panel, detection.box, colour(detection), bold ? 2.5 : 1);
      }
      if (picture.marked_patch) outline(context, panel, patchBox(...picture.marked_patch), picture.mark_colour, 2.5);
      if (pointed) outline(context, panel, patchBox(pointed.row, pointed.column), "#fff", 1);
    });
    const taken = [];
    for (const detection of ranked) label(context, panels[0], detection, colour(detection), taken);
  }

  // Where boxes overlap, the smallest is meant: the larger one can be reached elsewhere.
  function at(x, y) {
    const [rows, columns] = picture.levels.shape;
    const [row, column] = [patchAt(picture.backdrop, "y", y, rows), patchAt(picture.backdrop, "x", x, columns)];
    const around = picture.detections.filter(({ box }) => box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3]);
    const [detection] = around.sort((a, b) => area(a.box) - area(b.box));
    return row >= 0 && row < rows && column >= 0 && column < columns ? { row, column, detection } : null;
  }

  function locate(event) {
    const { left, top } = marks.getBoundingClientRect();
    const shares = panels.map(({ x, y, width, height }) => [(event.clientX - left - x) / width, (event.clientY - top - y) / height]);
    const inside = shares.find((point) => point.every((share) => share >= 0 && share < 1));
    return inside ? at(...inside) : null;
  }

  const indexOf = ({ row, column }) => row * picture.levels.shape[1] + column;
  const queryOf = (place) => (block.picks && place ? (place.detection?.query ?? picture.patch_queries[indexOf(place)]) : undefined);

  function point(place, where) {
    [pointed, pointer] = [place, where];
    marks.dataset.picks = queryOf(place) !== undefined;
    if (panels) drawMarks();
    if (!place) return tooltip(element);
    const weight = picture.removed ? app.words.removed : picture.values.data[indexOf(place)].toFixed(4);
    const name = `${app.words.patch} (${place.row}, ${place.column})`;
    tooltip(element, where, name, el("b", "", weight), ...(place.detection ? [el("small", "", place.detection.label)] : []));
  }

  // A second click on the marked patch goes back to the first query.
  function pick(place) {
    const query = queryOf(place);
    if (query === undefined) return;
    app.set({ [block.picks[0]]: query === picture.query && !place.detection ? null : query, [block.picks[1]]: null });
  }

  marks.onpointermove = (event) => point(locate(event), event);
  marks.onclick = (event) => {
    point(locate(event), event);
    pick(pointed);
    untilNextTouch(() => point(null));
  };
  marks.onpointerleave = marks.onblur = () => point(null);
  let walksPatches = false; // after a mouse click the arrows still belong to the page
  marks.onfocus = () => (walksPatches = marks.matches(":focus-visible"));
  marks.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS && walksPatches) {
      const from = pointed ? [pointed.row, pointed.column] : picture.marked_patch;
      const [row, column] = picture.levels.shape.map((count, axis) =>
        from ? clamp(from[axis] + ARROWS[event.key][axis], 0, count - 1) : 0,
      );
      const [left, top, right, bottom] = patchBox(row, column);
      const [x, y] = [(left + right) / 2, (top + bottom) / 2];
      const [panel, canvas] = [panels.at(-1), marks.getBoundingClientRect()];
      point(at(x, y), { clientX: canvas.left + panel.x + x * panel.width, clientY: canvas.top + panel.y + y * panel.height });
    } else if (event.key === "Enter" && pointed) pick(pointed);
    else return;
    event.preventDefault();
  };

  return {
    element,
    draw,
    update(nextPicture, nextBlock) {
      if (nextPicture.levels.shape.join() !== picture?.levels.shape.join()) pointed = null;
      [picture, block] = [nextPicture, nextBlock];
      marks.ariaLabel = `${picture.title}. ${picture.heading}.`;
      point(pointed, pointer); // the tooltip's number belongs to the previous picture
    },
  };
}

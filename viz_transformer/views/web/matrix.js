// Pointer, keys and zoom for a matrix. heatmap.js, lines.js and sentence.js draw its three views.

import { load } from "./arrays.js";
import { addBox, boxBetween, drawBox } from "./brush.js";
import { clamp, el, sharpContext, token, tooltip } from "./dom.js";
import * as heatmap from "./heatmap.js";
import { inks, shortened } from "./labels.js";
import * as lines from "./lines.js";
import { ARROWS, precise, untilNextTouch } from "./pointer.js";
import { MASKED, textColours } from "./raster.js";
import { shadedText } from "./sentence.js";
import { Viewport } from "./viewport.js";

const DRAG_PIXELS = 4;

export function create(app, frame, views = { heatmap, lines }) {
  // Two canvases, so that moving the pointer repaints the labels and not every cell.
  const [base, marks, shaded] = [el("canvas"), el("canvas"), shadedText(app)];
  Object.assign(marks, { tabIndex: 0, role: "img" });
  const element = el("div", "matrix");
  let picture, block, viewport, size, scene, layout, drag;
  let pointed = null; // {row, column}, counted in the whole matrix
  let pointer; // where on the screen that is
  let walksCells = false;
  let corner = null; // where the box that is being dragged began

  function makeScene() {
    const { part } = viewport;
    const labels = (axis, first, count) => axis.labels.slice(first, first + count).map(shortened);
    return {
      picture,
      part,
      words: app.words,
      ink: inks(element),
      palette: app.palette(picture.scale.ramp),
      textColour: textColours(app, picture.scale.ramp),
      signed: picture.scale.ramp === "diverging",
      titleSize: clamp(Math.min(size[0] / 32, size[1] / 36), 11, 17),
      rows: labels(picture.rows, part.row, part.rows),
      columns: labels(picture.columns, part.column, part.columns),
      upright: picture.columns.upright.slice(part.column, part.column + part.columns),
      index: (row, column) => (part.row + row) * viewport.size.columns + part.column + column,
    };
  }

  function draw(...newSize) {
    if (newSize.length) size = newSize;
    if (picture.view === "text") return shaded.show(picture, pick);
    scene = makeScene();
    const context = sharpContext(base, ...size);
    layout = views[picture.view].layOut(context, scene, ...size);
    views[picture.view].drawBase(context, layout, scene);
    const zoomed = viewport.scale > 1;
    frame.note(...[zoomed && app.words.zoomed, layout.thinned && app.words.thinned].filter(Boolean));
    element.classList.toggle("zoomed", zoomed);
    if (zoomed || picture.view === "lines" || (picture.spectrogram && picture.row !== null)) loadAll();
    drawMarks();
  }

  function drawMarks() {
    const { row, column } = pointed ?? picture;
    const within = (index, first, count) =>
      index !== null && index >= first && index < first + count ? index - first : null;
    const context = sharpContext(marks, ...size);
    views[picture.view].drawMarks(context, layout, {
      ...scene,
      row: within(row, scene.part.row, scene.part.rows),
      column: within(column, scene.part.column, scene.part.columns),
    });
    if (corner && pointed) drawBox(context, layout, scene, boxTo(pointed));
  }

  // The exact numbers of a large matrix are fetched when someone first looks closely.
  async function loadAll() {
    const wanted = picture;
    if (wanted.values.data && wanted.levels.data) return;
    wanted.loading ??= Promise.all([load(wanted.levels), load(wanted.values)]).then(
      () => wanted === picture && draw(),
      () => ((wanted.loading = null), app.refresh()),
    );
    await wanted.loading;
  }

  function locate(event) {
    const { left, top } = marks.getBoundingClientRect();
    const at = views[picture.view].locate(layout, scene, event.clientX - left, event.clientY - top);
    const whole = (index, first) => (index === null ? null : first + index);
    return at && { row: whole(at.row, scene.part.row), column: whole(at.column, scene.part.column) };
  }

  // The numbers that name a row and a column in the address.
  function positions({ row, column }) {
    return [picture.rows.positions?.[row] ?? row, picture.columns.positions?.[column] ?? column];
  }

  function describe({ row, column }) {
    const [query, key] = [picture.rows.labels[row], picture.columns.labels[column]];
    if (row === null || column === null) return [token(query ?? key), el("small", "", `#${positions({ row, column }).find((each) => each !== null)}`)];
    const index = row * viewport.size.columns + column;
    const value = picture.values.data?.[index];
    const number = value === undefined ? "…" : precise(value);
    const hatched = picture.removed ? app.words.removed : app.words.masked;
    const shown = picture.levels.data?.[index] === MASKED ? hatched : number;
    return [token(query), " → ", token(key), el("b", "", shown)];
  }

  async function point(at, where) {
    const moved = JSON.stringify(at) !== JSON.stringify(pointed);
    [pointed, pointer] = [at, where];
    if (moved) drawMarks();
    if (moved && block.previews) app.preview(at && changeFor(at));
    tooltip(element, where, ...(at ? describe(at) : []));
    if (!at || picture.values.data) return;
    await loadAll();
    if (pointed === at) tooltip(element, where, ...describe(at));
  }

  function changeFor(at) {
    const entries = positions(at).map((index, axis) => [block.picks[axis], index]);
    return Object.fromEntries(entries.filter(([, index]) => index !== null));
  }

  const boxTo = (at) => boxBetween(corner ?? at, at, viewport.size);

  function endBox(at) {
    addBox(app, block.drags, boxTo(at));
    corner = null;
    drawMarks();
  }

  // A second click on what is marked takes the mark away.
  function pick(at) {
    if (block.drags) return endBox(at);
    if (!block.picks) return;
    const change = changeFor(at);
    const same = (at.row ?? picture.row) === picture.row && (at.column ?? picture.column) === picture.column;
    const clears = same && !block.previews && picture.view !== "text";
    const cleared = Object.fromEntries(Object.keys(change).map((name) => [name, null]));
    app.set({ ...block.clicks[0], ...(clears ? cleared : change) });
  }

  // Around what is pointed at, or else with what is marked in the middle.
  function zoom(factor, anchor = null) {
    if (picture.view === "text") return;
    viewport.zoom(factor, anchor);
    if (!anchor && picture.focus) viewport.centre(picture.focus);
    draw();
  }

  marks.onpointerdown = (event) => {
    drag = { x: event.clientX, y: event.clientY, moved: false };
    // Once zoomed in, a plain drag pans.
    const boxes = block.drags && !event.button && (viewport.scale === 1 || event.shiftKey);
    corner = boxes ? locate(event) : null;
    if (!corner) return;
    marks.setPointerCapture(event.pointerId);
    point(corner, event);
  };
  marks.onpointerup = () => {
    if (!corner || !pointed) return;
    drag.moved = true; // so that the click that follows is ignored
    endBox(pointed);
  };
  marks.onpointermove = (event) => {
    if (corner && event.buttons) {
      const at = locate(event);
      const inside = at && (at.row ?? corner.row) === at.row && (at.column ?? corner.column) === at.column;
      return inside && point(at, event);
    }
    if (!drag || !event.buttons || viewport.scale === 1) return point(locate(event), event);
    const [dx, dy] = [drag.x - event.clientX, drag.y - event.clientY];
    if (!drag.moved && Math.hypot(dx, dy) < DRAG_PIXELS) return;
    marks.setPointerCapture(event.pointerId);
    drag = { x: event.clientX, y: event.clientY, moved: true };
    const rows = dy / layout.cellHeight;
    const alongside = (rows * viewport.size.columns) / viewport.size.rows;
    viewport.pan(rows, picture.view === "lines" ? alongside : dx / layout.cellWidth);
    point(null);
    draw();
  };
  marks.onclick = (event) => {
    const at = !drag?.moved && locate(event);
    if (!at) return;
    point(at, event);
    pick(at);
    untilNextTouch(() => picture.view !== "text" && point(null));
  };
  marks.onpointerleave = marks.onpointercancel = marks.onblur = () => {
    corner = null;
    if (picture.view !== "text") point(null);
  };
  marks.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // a plain wheel scrolls the page
    event.preventDefault();
    zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 120), locate(event));
  };
  marks.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    // After a mouse click the arrows still belong to the page; after Tab they walk the cells.
    if (event.key in ARROWS && walksCells) {
      const [down, right] = ARROWS[event.key];
      corner = block.drags && event.shiftKey ? (corner ?? pointed) : null;
      const at = {
        row: clamp((pointed?.row ?? -down) + down, 0, viewport.size.rows - 1),
        column: clamp((pointed?.column ?? -right) + right, 0, viewport.size.columns - 1),
      };
      viewport.reveal(at);
      draw();
      const { left, top } = marks.getBoundingClientRect();
      point(at, { clientX: left, clientY: top + 50 });
    } else if (event.key === "Enter" && pointed) pick(pointed);
    else if ("+=-".includes(event.key)) zoom(event.key === "-" ? 1 / 1.5 : 1.5, pointed);
    else return;
    event.preventDefault();
  };
  marks.onfocus = () => (walksCells = marks.matches(":focus-visible"));

  return {
    element,
    draw,
    zoom,
    part: () => (viewport.scale > 1 && picture.view !== "text" ? viewport.part : null),
    update(nextPicture, nextBlock) {
      const labels = (some) => JSON.stringify([some?.rows.labels, some?.columns.labels]);
      const [rows, columns] = nextPicture.levels.shape;
      if (labels(nextPicture) !== labels(picture)) [viewport, pointed] = [new Viewport(rows, columns), null];
      if (nextPicture.view !== picture?.view) {
        element.replaceChildren(...(nextPicture.view === "text" ? [shaded.element] : [base, marks]));
      }
      [picture, block] = [nextPicture, nextBlock];
      element.classList.toggle("drags", Boolean(block.drags));
      if (picture.preview.shape.join() === picture.levels.shape.join()) picture.levels = picture.preview;
      marks.ariaLabel = `${picture.title}. ${picture.rows.title}. ${picture.columns.title}.`;
      // The tooltip's number belongs to the previous picture.
      if (pointed && picture.view !== "text") point(pointed, pointer);
      else tooltip(element);
    },
  };
}

// A search tree, as SVG that scrolls sideways. views/specs/tree.py describes its fields.

import { clamp, el, svg, token, tooltip } from "./dom.js";
import { untilNextTouch } from "./pointer.js";

const SMALLEST_FIT = 0.85; // a tree that would have to shrink more than this scrolls instead

function branches(node, { nodes, columns, paths, sizes }) {
  if (node.parent === null) return [];
  const parent = nodes[node.parent];
  const from = columns[parent.column].x + columns[parent.column].width;
  const to = columns[node.column].x;
  const curve = (shift, attributes) => {
    const [start, end] = [parent.y + shift, node.y + shift];
    const d = `M${from},${start}C${from + sizes.bend},${start} ${to - sizes.bend},${end} ${to},${end}`;
    return svg("path", { d, ...attributes });
  };
  if (!node.paths.length) return [curve(0, { class: node.status })];
  return node.paths.map((path, index) => {
    const shift = sizes.strand * (index - (node.paths.length - 1) / 2);
    return curve(shift, { class: "coloured", stroke: paths[path][1] });
  });
}

function box(node, index, { columns, paths, sizes, selected }) {
  const { x, width } = columns[node.column];
  const outline = (inset, attributes) =>
    svg("rect", {
      ...{ x: inset, y: inset - sizes.node / 2, rx: 5 - inset },
      ...{ width: width - 2 * inset, height: sizes.node - 2 * inset, ...attributes },
    });
  const ring = (path, depth) =>
    outline(sizes.ring * (depth - (node.paths.length - 1) / 2), {
      ...{ class: "ring", stroke: paths[path][1], "stroke-width": sizes.ring },
    });
  return svg(
    "g",
    {
      class: `node ${node.status} ${node.paths.length ? "on-path" : ""}`,
      transform: `translate(${x} ${node.y})`,
      ...{ "data-index": index, "data-node": node.key, "aria-current": index === selected },
    },
    outline(-4, { class: "halo" }),
    outline(0, { class: "body" }),
    ...node.paths.map(ring),
    svg("text", { x: sizes.padding, "font-size": sizes.font }, node.label),
    svg("text", { x: width - sizes.padding, "font-size": sizes.number, class: "number" }, node.number),
  );
}

// Python estimates the labels' widths, and this font may be wider.
function squeezeLabels(drawing, { nodes, columns, sizes }) {
  const measured = [...drawing.querySelectorAll(".node")].map((group) => {
    const [label, number] = group.querySelectorAll("text");
    const { width } = columns[nodes[group.dataset.index].column];
    const room = width - 2 * sizes.padding - (number.getComputedTextLength() + 2);
    return { label, room, isWider: number.textContent && label.getComputedTextLength() > room };
  });
  for (const { label, room } of measured.filter((each) => each.isWider)) {
    label.setAttribute("textLength", room);
    label.setAttribute("lengthAdjust", "spacingAndGlyphs");
  }
}

function legendEntries({ paths, statuses }) {
  const path = ([name, colour]) => {
    const line = el("i", "line");
    line.style.background = colour;
    return el("span", "", line, name);
  };
  const status = ([name, text]) => el("span", "", el("i", name), text);
  return [...paths.map(path), ...Object.entries(statuses).map(status)];
}

export function create(app) {
  const drawing = svg("svg", { role: "img" });
  const scroller = Object.assign(el("div", "scroller", drawing), { tabIndex: 0 });
  const legend = el("div", "key");
  const element = el("div", "tree", scroller, legend);
  let picture, choose, isNew;
  let zoom = 1;

  const nodeAt = (event) => picture.nodes[event.target.closest(".node")?.dataset.index];
  function explain(event) {
    const node = nodeAt(event);
    const content = node?.tip ? [token(node.tip), el("small", "", picture.statuses[node.status])] : [];
    tooltip(element, event, ...content);
  }

  drawing.onpointermove = explain;
  drawing.onpointerleave = () => tooltip(element);
  drawing.onclick = (event) => {
    explain(event);
    untilNextTouch(() => tooltip(element));
    if (nodeAt(event)?.key) choose(nodeAt(event).key);
  };

  function paint() {
    const { nodes, columns, marked, width, height } = picture;
    const band = ({ x, width }) => svg("rect", { class: "band", x: x - 7, width: width + 14, height });
    const heading = ({ title, x, width }) =>
      svg("text", { class: "step", x: x + width / 2, y: 10 }, title);
    drawing.setAttribute("viewBox", `0 0 ${width} ${height}`);
    drawing.ariaLabel = picture.title;
    drawing.replaceChildren(
      ...(marked === null ? [] : [band(columns[marked])]),
      ...columns.map(heading),
      ...nodes.flatMap((node) => branches(node, picture)),
      ...nodes.map((node, index) => box(node, index, picture)),
    );
    squeezeLabels(drawing, picture);
    legend.replaceChildren(...legendEntries(picture));
  }

  // The newest column stands at the right, so that the view is filled with what led to it.
  function reveal(column, scale) {
    const { x, width } = picture.columns[column];
    const isNewest = column === picture.nodes.at(-1).column;
    const [left, right] = [scale * x, scale * (x + width)];
    const { scrollLeft, clientWidth } = scroller;
    if (isNewest || left < scrollLeft || right > scrollLeft + clientWidth) {
      scroller.scrollLeft = right - 0.8 * clientWidth;
    }
  }

  function centre(shape) {
    if (!shape) return;
    const [inner, outer] = [shape, scroller].map((each) => each.getBoundingClientRect());
    scroller.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
  }

  function draw(width, height) {
    if (isNew) paint();
    const largest = document.fullscreenElement ? (height - 60) / picture.height : 1.15;
    const fit = width / picture.width;
    const scale = zoom * (fit < SMALLEST_FIT ? Math.max(1, 0.85 * largest) : Math.min(fit, largest));
    const size = { width: scale * picture.width, height: scale * picture.height };
    Object.assign(drawing.style, { width: `${size.width}px`, height: `${size.height}px` });
    const scrollbar = size.width > width + 1 ? 16 : 0;
    const needed = size.height + scrollbar + legend.offsetHeight + 4;
    element.parentElement.style.setProperty("--tree-height", `${Math.ceil(needed)}px`);
    if (isNew && picture.marked !== null) reveal(picture.marked, scale);
    isNew = false;
  }

  return {
    element,
    draw,
    zoom(factor) {
      zoom = clamp(zoom * factor, 0.2, 4);
      draw(element.clientWidth, element.clientHeight);
      centre(drawing.querySelector('[aria-current="true"], .band'));
    },
    update(next, { picks, clicks }) {
      [picture, isNew] = [next, true];
      choose = (node) => picks && app.set({ ...clicks[0], [picks[0]]: node }, { replace: true });
    },
  };
}

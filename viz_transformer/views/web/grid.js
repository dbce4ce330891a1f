// A matrix with numbered axes, as a plotly heatmap of the colour levels that Python chose.

import { load } from "./arrays.js";
import { clamp, el, formatNumber, token, tooltip } from "./dom.js";
import { inks, shortened } from "./labels.js";
import { escaped, plot, titledAxis } from "./plotly.js";
import { precise, untilNextTouch } from "./pointer.js";
import { raster } from "./raster.js";

const FEW = 8; // with fewer cells along an axis, plotly would put ticks between them
const AXES = 70; // about the pixels that ticks and a title take
const LINE = 14; // pixels for one row's name

// At most one cell a pixel. Plotly would colour every cell first, and then drop thin lines.
function pooled({ levels, scale }, part, width, height) {
  const levelAsRed = Array.from({ length: 256 }, (_, level) => [level, 0, 0]);
  const pixels = [width, height].map((side) => (side - AXES) * devicePixelRatio);
  const signed = scale.ramp === "diverging";
  const image = raster(levels.data, levels.shape[1], part, ...pixels, levelAsRed, signed);
  const reds = new Uint8Array(new Uint32Array(image.data.buffer)); // keeps each lowest byte
  return Array.from({ length: image.height }, (_, y) => reds.subarray(y * image.width, (y + 1) * image.width));
}

function namedTicks(names, part, height) {
  const every = Math.ceil((part.rows * LINE) / Math.max(LINE, height - AXES));
  const tickvals = names.map((_, row) => row).filter((row) => row % every === 0);
  return { tickmode: "array", tickvals, ticktext: tickvals.map((row) => escaped(shortened(names[row]))) };
}

export function create(app, frame) {
  const element = el("div");
  let picture, part, size, pointed, listening;

  async function showTooltip({ points: [point], event }) {
    const { values, origin, axis_titles: titles, row_names: names } = (pointed = picture);
    const data = await load(values).catch(() => void app.refresh());
    if (pointed !== picture || !data) return;
    const [y, x] = [Math.round(point.y), Math.round(point.x)];
    const value = data[(y - origin[0]) * values.shape[1] + x - origin[1]];
    const row = names ? token(names[y]) : `${titles[0]} ${formatNumber(y, 0)}`;
    const column = ` · ${titles[1]} ${formatNumber(x, 0)}`;
    tooltip(element, event, row, column, el("b", "", precise(value)));
    untilNextTouch(() => tooltip(element));
  }

  const isPart = () => part.rows * part.columns < picture.levels.data.length;

  function showAll() {
    const [rows, columns] = picture.levels.shape;
    part = { row: 0, column: 0, rows, columns };
  }

  // A dragged box becomes the part that is drawn, so that zooming in brings back the detail.
  function zoomed(change) {
    if (!Object.keys(change).some((name) => name.includes(".range["))) return;
    const [[row, rows], [column, columns]] = [element.layout.yaxis, element.layout.xaxis].map(({ range }, i) => {
      const cells = range.map((at) => at - picture.origin[i]).sort((a, b) => a - b);
      const [first, last] = [cells[0] + 0.01, cells[1] - 0.01].map((at) =>
        clamp(Math.round(at), 0, picture.levels.shape[i] - 1),
      );
      return [first, Math.max(1, last - first + 1)];
    });
    part = { row, column, rows, columns };
    draw(...size);
  }

  function heatmap(width, height) {
    const [z, palette] = [pooled(picture, part, width, height), app.palette(picture.scale.ramp)];
    const [dy, dx, top] = [part.rows / z.length, part.columns / z[0].length, palette.length - 1];
    return {
      ...{ type: "heatmap", z, dx, dy, zmin: 0, zmax: top, showscale: false, hoverinfo: "none" },
      y0: picture.origin[0] + part.row + (dy - 1) / 2,
      x0: picture.origin[1] + part.column + (dx - 1) / 2,
      colorscale: palette.map((rgb, level) => [level / top, `rgb(${rgb})`]),
    };
  }

  function draw(width, height) {
    size = [width, height];
    const { levels, axis_titles: titles, row_names: names, hints } = picture;
    const [ink, cells] = [inks(element), heatmap(width, height)];
    const axis = (title, count) => ({
      ...titledAxis(title, ink),
      ...{ showgrid: false, zeroline: false, ticks: "outside", tickcolor: ink.hatching },
      ...{ constrain: "domain", ticklabeloverflow: "allow", dtick: count < FEW ? 1 : undefined },
    });
    const xaxis = axis(titles[1], part.columns);
    const yaxis = { ...axis(titles[0], part.rows), autorange: "reversed" };
    if (names) Object.assign(yaxis, namedTicks(names, part, height));
    else if (levels.shape[0] === levels.shape[1]) yaxis.scaleanchor = "x";
    plot(element, [cells], { width, height, xaxis, yaxis }, ink);
    frame.note(...[cells.dx * cells.dy > 1 && hints.crowded, isPart() && hints.zoomed].filter(Boolean));
    if (listening) return;
    listening = true;
    element.on("plotly_hover", showTooltip);
    element.on("plotly_click", showTooltip); // a finger never hovers
    element.on("plotly_unhover", () => ((pointed = null), tooltip(element)));
    element.on("plotly_relayout", zoomed);
    element.on("plotly_doubleclick", () => (showAll(), draw(...size)));
  }

  return {
    element,
    draw,
    part: () => (isPart() ? part : null),
    update(next) {
      const resized = next.levels.shape.join() !== picture?.levels.shape.join();
      picture = next;
      if (resized) showAll();
    },
  };
}

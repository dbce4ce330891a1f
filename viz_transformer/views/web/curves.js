// A line chart, drawn by plotly.

import { el } from "./dom.js";
import { inks } from "./labels.js";
import { escaped, plot, titledAxis } from "./plotly.js";

export function create() {
  const element = el("div");
  let picture;

  function draw(width, height) {
    const ink = inks(element);
    const axis = (title, log) => ({
      ...titledAxis(title, ink),
      type: log ? "log" : "linear",
      exponentformat: "none", // 0.0002, not 200μ
      ...(log && { minorloglabels: "complete" }), // 200, not a small 2
      gridcolor: ink.line,
      zerolinecolor: ink.hatching,
    });
    const traces = picture.curves.map((curve, index) => ({
      name: escaped(curve.name),
      x: curve.x.data ?? curve.x,
      y: curve.y.data ?? curve.y,
      mode: curve.markers ? "lines+markers" : "lines",
      line: { color: picture.colours[index], width: curve.highlighted ? 8 : 2.2, dash: curve.dashed ? "dash" : "solid" },
      opacity: curve.highlighted ? 0.55 : 1,
    }));
    const range = picture.y_range && { range: picture.y_range.map((y) => (picture.log_y ? Math.log10(y) : y)) };
    const ticks = picture.x_ticks.length && { tickvals: picture.x_ticks, tickformat: "~f" };
    const yTicks = picture.y_ticks.length && { tickvals: picture.y_ticks, ticktext: picture.y_ticks.map(String) };
    const labels = picture.x_labels.length && { ticktext: picture.x_labels.map(escaped), tickangle: 0, zeroline: false };
    const layout = {
      ...{ width, height },
      xaxis: { ...axis(picture.x_title, picture.log_x), ...ticks, ...labels },
      yaxis: { ...axis(picture.y_title, picture.log_y), ...range, ...yTicks, hoverformat: picture.y_ticks.length ? ".7~g" : ".4~g" },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      showlegend: traces.length > 1,
      hovermode: "x unified",
      uirevision: picture.title, // a zoom survives new points
    };
    plot(element, traces, layout, ink);
  }

  return { element, draw, update: (next) => (picture = next) };
}

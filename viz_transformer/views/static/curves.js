// Curves, drawn by the plotly.js that the plotly package ships.

import { el } from "./dom.js";
import { inks } from "./labels.js";

await import("../plotly/plotly.min.js");

// Plotly reads a subset of HTML in every text.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

export function create() {
  const element = el("div");
  let picture;

  function draw(width, height) {
    const ink = inks(element);
    const axis = (title, log) => ({
      title: { text: plain(title), standoff: 6, font: { color: ink.muted } },
      type: log ? "log" : "linear",
      gridcolor: ink.line,
      zerolinecolor: ink.hatching,
      automargin: true,
    });
    const traces = picture.curves.map((curve, index) => ({
      name: plain(curve.name),
      x: curve.x.data ?? curve.x,
      y: curve.y.data ?? curve.y,
      mode: curve.markers ? "lines+markers" : "lines",
      line: { color: picture.colours[index], width: 2.2, dash: curve.dashed ? "dash" : "solid" },
    }));
    const layout = {
      ...{ width, height, margin: { l: 10, r: 12, t: 8, b: 10 } },
      xaxis: axis(picture.x_title, picture.log_x),
      yaxis: { ...axis(picture.y_title, picture.log_y), hoverformat: ".4~g" },
      font: { family: ink.font, size: 13, color: ink.ink },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      showlegend: traces.length > 1,
      hovermode: "x unified",
      paper_bgcolor: ink.paper,
      plot_bgcolor: ink.paper,
      uirevision: picture.title, // a zoom survives new points
    };
    window.Plotly.react(element, traces, layout, { displayModeBar: false });
  }

  return { element, draw, update: (next) => (picture = next) };
}

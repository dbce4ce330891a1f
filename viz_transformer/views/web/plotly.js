// Loads the plotly.js that the plotly package ships, and styles it, for curves.js and grid.js.

await import("../../plotly/plotly.min.js");

// Plotly reads a subset of HTML in every text.
export const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

export const titledAxis = (title, ink) => ({
  title: { text: escaped(title), standoff: 6, font: { color: ink.muted } },
  automargin: true,
});

export function plot(element, traces, layout, ink) {
  const look = {
    margin: { l: 58, r: 12, t: 8, b: 44 }, // enough for most labels, which spares a second pass
    font: { family: ink.font, size: 13, color: ink.ink },
    paper_bgcolor: ink.paper,
    plot_bgcolor: ink.paper,
  };
  const options = { displayModeBar: false, showTips: false };
  window.Plotly.react(element, traces, { ...look, ...layout }, options);
}

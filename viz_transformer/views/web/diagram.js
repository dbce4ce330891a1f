// Boxes and arrows, where Python has placed them. A box with a change is a button.

import { svg } from "./dom.js";

const TIP = 4;

function arrow(points) {
  const [[fromX, fromY], [x, y]] = points.slice(-2);
  const [dx, dy] = [TIP * Math.sign(x - fromX), TIP * Math.sign(y - fromY)];
  const tip = [x, y, x - dx - 0.75 * dy, y - dy - 0.75 * dx, x - dx + 0.75 * dy, y - dy + 0.75 * dx];
  return svg("g", { class: "arrow" }, svg("polyline", { points }), svg("polygon", { points: tip }));
}

function shape({ label, role, colour, is_current, x, y, width, height, change }, app) {
  const at = role === "frame" ? { x: x + 7, y: y + 9 } : { x: x + width / 2, y: y + height / 2 };
  const parts = [svg("rect", { x, y, width, height, rx: 5 }), svg("text", at, label)];
  if (!change) return svg("g", { class: `diagram-${role}` }, ...parts);
  const button = { role: "button", tabindex: 0, "data-step": change.step };
  const element = svg("g", { class: `${role} ${is_current ? "current" : ""}`, ...button }, ...parts);
  element.style.setProperty("--hue", colour);
  if (is_current) element.ariaCurrent = "step";
  element.onclick = () => app.set(change);
  element.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    app.set(change);
  };
  return element;
}

export function create(app) {
  const element = svg("svg", { class: "diagram", role: "group" });
  return {
    element,
    draw() {}, // an SVG scales by itself
    update({ title, bounds, shapes, arrows }) {
      const focused = element.querySelector(":focus-visible")?.dataset.step;
      const drawn = shapes.map((each) => shape(each, app));
      element.ariaLabel = title;
      element.setAttribute("viewBox", bounds.join(" "));
      element.replaceChildren(...drawn, ...arrows.map(arrow));
      if (focused) drawn.find((each) => each.dataset.step === focused)?.focus();
    },
  };
}

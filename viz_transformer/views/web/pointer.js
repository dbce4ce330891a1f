// What the painters share for the cell that is pointed at, tapped, or reached with the arrow keys.

import { formatNumber } from "./dom.js";

export const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// Three decimals, or more where they would leave fewer than two digits: 0.00090, not 0.001.
export function precise(value) {
  const size = Math.abs(value);
  if (!(size > 0 && size < 0.01)) return formatNumber(value, 3);
  return size < 1e-6 ? value.toExponential(1).replaceAll("-", "−") : formatNumber(value, 1 - Math.floor(Math.log10(size)));
}

// A finger never moves off what it has tapped, so its tooltip stays until the next touch.
export function untilNextTouch(hide) {
  addEventListener("pointerdown", (event) => event.pointerType !== "mouse" && hide(), { once: true, capture: true });
}

// A formula in the browser's own MathML, which needs no script or font from elsewhere.

import { el } from "../../views/web/dom.js";

export function create() {
  const element = el("div", "formula");
  // The one place where markup is inserted. Python makes it from our own LaTeX alone.
  return { element, update: ({ parts }) => (element.innerHTML = parts.join("")) };
}

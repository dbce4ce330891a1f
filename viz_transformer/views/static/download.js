// A link that clicks itself. The browser then streams the file to disk, whatever its size.

import { el } from "./dom.js";

export function create() {
  const element = Object.assign(el("a"), { hidden: true, download: "" });
  return {
    element,
    update({ address }) {
      element.href = new URL(address, document.baseURI);
      element.click();
      element.remove(); // so that the next such block is new, and clicks again
    },
  };
}

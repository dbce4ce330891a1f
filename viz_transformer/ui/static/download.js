// Saves files. The block is a link that clicks itself, so the browser streams a file of any size.

import { el } from "../../views/web/dom.js";

export function saveFile(name, bytes) {
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  Object.assign(el("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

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

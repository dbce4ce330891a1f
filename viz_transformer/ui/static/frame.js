// Another library's HTML page, in a sandboxed iframe that can run scripts but reach nothing of ours.

import { fetchBlob } from "../../views/web/arrays.js";
import { el } from "../../views/web/dom.js";

export function create() {
  const element = el("iframe", "frame");
  element.sandbox = "allow-scripts";
  return {
    element,
    async update({ title, blob }) {
      element.title = title;
      element.srcdoc = new TextDecoder().decode(await fetchBlob(blob));
      element.scrollIntoView({ block: "nearest" });
    },
  };
}

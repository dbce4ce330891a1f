// Someone else's page, in a sandbox that can run scripts but reach nothing of ours.

import { fetchBlob } from "./arrays.js";
import { el } from "./dom.js";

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

// A picture that Python has already painted, for a standalone page: see export/results.py.

import { el } from "./dom.js";

export function create() {
  const element = el("img", "painted");
  return { element, update: ({ url, title }) => Object.assign(element, { src: url, alt: title }) };
}

// Text, or a link to this app, with a button that copies it.

import { button, el } from "../../views/web/dom.js";

export function create(app) {
  const [label, code] = [el("span", "label"), el("p", "paragraph code")];
  const copy = button("button end", async () => {
    getSelection().selectAllChildren(code);
    // The clipboard API needs HTTPS or localhost, which a classroom's network lacks.
    if (navigator.clipboard) await navigator.clipboard.writeText(code.textContent);
    else document.execCommand("copy");
    copy.textContent = app.words.copied;
  });
  const element = el("div", "copyable column", el("div", "row", label, copy), code);
  return {
    element,
    update(block) {
      label.textContent = block.label;
      copy.textContent = app.words.copy;
      const link = new URL(`?${block.text}`, location);
      code.textContent = block.is_link ? link.href : block.text;
      code.classList.toggle("link", block.is_link);
    },
  };
}

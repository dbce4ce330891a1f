// Chooses or receives dropped files, uploads them, and gives Python their tickets.

import { el } from "../../views/web/dom.js";

export function create(app) {
  const input = Object.assign(el("input"), { type: "file", multiple: true });
  const [label, note] = [el("span", "button primary"), el("span")];
  const element = el("label", "upload", input, label, note);
  note.role = "status";
  let block, refusal;

  function show() {
    note.className = refusal ? "remark" : block.value ? "heading" : "hint";
    note.textContent = refusal || block.value || block.hint;
  }

  async function send(files) {
    refusal = files.some((file) => file.size > block.max_bytes) && block.too_large;
    if (files.length && !refusal) {
      element.ariaBusy = true;
      try {
        const sent = await Promise.all(files.map((file) => app.upload(file)));
        app.commit(block, JSON.stringify(sent.map(({ path }) => path)));
      } catch {
        refusal = block.failed;
      }
      element.ariaBusy = false;
    }
    input.value = ""; // or choosing the same file after editing it would do nothing
    show();
  }

  input.onchange = () => send([...input.files]);
  element.ondragover = (event) => event.preventDefault();
  element.ondrop = (event) => (event.preventDefault(), send([...event.dataTransfer.files]));
  return {
    element,
    update(next) {
      block = next;
      element.dataset.name = block.name;
      label.textContent = input.ariaLabel = block.label;
      show();
    },
  };
}

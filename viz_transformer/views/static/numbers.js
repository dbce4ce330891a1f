// A small matrix of whole numbers to edit. It is sent whenever all its cells are valid.

import { el } from "./dom.js";

export function create(app) {
  const [title, grid] = [el("b"), el("div", "cells")];
  const element = el("div", "control numbers", title, grid);
  let block, inputs;

  function cell(name) {
    const limits = { min: -block.largest, max: block.largest, required: true };
    const input = Object.assign(el("input"), { type: "number", ariaLabel: name, ...limits });
    input.onfocus = () => input.select();
    input.onchange = () => input.reportValidity();
    input.oninput = () => {
      if (!inputs.every((each) => each.validity.valid)) return;
      app.commit(block, inputs.map((each) => each.valueAsNumber).join(), { replace: true });
    };
    return input;
  }

  function build(count) {
    const columns = count / block.rows.length;
    const [symbol, index] = block.label.split("_");
    title.replaceChildren(symbol, el("sub", "", index));
    element.dataset.name = block.name;
    grid.style.setProperty("--columns", columns);
    const rows = block.rows.map((label, row) => [
      el("span", "", label),
      ...Array.from({ length: columns }, (_, column) => cell(`${block.label} ${row} ${column}`)),
    ]);
    grid.replaceChildren(...rows.flat());
    inputs = [...grid.querySelectorAll("input")];
  }

  return {
    element,
    update(next) {
      const values = next.value.split(",");
      const isNew = next.rows.join() !== block?.rows.join();
      block = next;
      if (isNew) build(values.length);
      inputs.forEach((input, index) => {
        const isBeingTyped = input === document.activeElement;
        if (isNew || !isBeingTyped) input.value = values[index];
      });
    },
  };
}

// A small matrix of whole numbers to edit. It is sent at each key, unless that cell is unfinished.

import { el, fieldError } from "../../views/web/dom.js";

export function create(app) {
  const [title, grid] = [el("b"), el("div", "cells")];
  const element = el("div", "control numbers", title, grid);
  const showError = fieldError(element);
  const send = () => app.commit(block, inputs.map((each) => each.valueAsNumber).join(), { replace: true });
  let block, inputs;

  function cell(name) {
    const limits = { min: -block.largest, max: block.largest, required: true };
    const input = Object.assign(el("input"), { type: "number", ariaLabel: name, ...limits });
    input.onfocus = () => input.select();
    input.oninput = () => Number.isNaN(input.valueAsNumber) || send(); // empty, or only a minus
    input.onblur = () => input.isConnected && Number.isNaN(input.valueAsNumber) && send();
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
      showError(next.error);
      const isNew = next.rows.join() !== block?.rows.join();
      block = next;
      if (isNew) build(next.rows.length * next.columns);
      inputs.forEach((input, index) => {
        const isBeingTyped = input === document.activeElement;
        if (isNew || !(isBeingTyped || app.isBehind)) input.value = Number.isFinite(parseFloat(values[index])) ? values[index] : "";
      });
    },
  };
}

// Painters of the blocks that change the address. ui/components/blocks.py describes their fields.
//
// While the user's newest change is still on its way (`app.isBehind`), a reply must not put an
// older value back into a control.

import { button as plainButton, el, fieldError } from "./dom.js";

export function button(app) {
  let block;
  const [label, detail] = [el("span"), el("small")];
  const press = (event) => {
    if (block.action && event.detail > 1) return; // the first click may have made Stop into Resume
    if (element.matches(".item")) element.closest(".popup")?.removeAttribute("open");
    app.set(block.change, { action: block.action });
  };
  const element = plainButton("", press, label, detail);
  return {
    element,
    update(next) {
      block = next;
      element.className = `button ${block.style}`;
      element.disabled = block.disabled;
      element.dataset.shortcut = block.shortcut;
      element.toggleAttribute("data-action", Boolean(block.action));
      label.textContent = block.label;
      detail.textContent = block.detail;
    },
  };
}

// What all controls share: a label, and a name by which an error finds its field.
function control(className, input, show) {
  const label = el("span", "control-label");
  const element = el(input.matches("div") ? "div" : "label", "", label, input);
  const showError = fieldError(element);
  const painter = {
    element,
    update(block) {
      painter.block = block;
      element.className = `control ${className} ${block.style ?? ""}`;
      element.classList.toggle("private", Boolean(block.private));
      element.dataset.name = block.name;
      label.textContent = input.ariaLabel = block.label;
      label.hidden = block.show_label === false;
      show(block);
      showError(block.error ?? "");
    },
  };
  return painter;
}

export function choice(app) {
  const options = el("div", "options");
  options.role = "group";
  let listed;
  const mark = (value) => {
    for (const option of options.children) {
      if (option.matches("select")) option.value = value;
      else option.ariaPressed = option.value === value;
    }
  };
  const choose = (value) => {
    mark(value);
    app.commit(painter.block, value);
  };
  const list = ({ style, label, options: entries }) => {
    if (style !== "menu") {
      return entries.map(([value, text]) =>
        Object.assign(plainButton("", () => choose(value), text), { value }),
      );
    }
    const menu = el("select", "", ...entries.map(([value, text]) => new Option(text, value)));
    return [Object.assign(menu, { ariaLabel: label, onchange: () => choose(menu.value) })];
  };
  const painter = control("choice", options, (block) => {
    const json = JSON.stringify([block.style, block.options]);
    if (json !== listed) options.replaceChildren(...list(block));
    if (json !== listed || !app.isBehind) mark(String(block.value));
    listed = json;
  });
  return painter;
}

export function toggle(app) {
  const input = Object.assign(el("input"), { type: "checkbox" });
  input.onchange = () => app.commit(painter.block, input.checked);
  const painter = control("toggle", input, (block) => {
    if (!app.isBehind) input.checked = block.value;
  });
  return painter;
}

export function slider(app) {
  const [input, output] = [Object.assign(el("input"), { type: "range" }), el("output")];
  input.oninput = () => app.commit(painter.block, (output.value = input.value), { replace: true });
  const painter = control("slider", input, (block) => {
    Object.assign(input, { min: block.low, max: block.high, step: block.step });
    if (!app.isBehind || !output.value) input.value = output.value = block.value;
  });
  painter.element.append(output);
  return painter;
}

export function field(app) {
  const input = Object.assign(el("textarea"), { dir: "auto", spellcheck: false });
  let agreed; // the last value that page and server shared; what differs is still being typed
  const submit = () => app.commit(painter.block, (agreed = input.value));
  const go = plainButton("button primary", submit);
  const grow = () => {
    if (painter.block.lines > 1 || CSS.supports("field-sizing", "content")) return;
    input.style.height = "auto";
    if (input.value) input.style.height = `${input.scrollHeight + 2}px`;
  };
  input.oninput = grow;
  input.onblur = () => input.isConnected && input.value !== agreed && submit();
  input.onkeydown = (event) => {
    // Enter also confirms a word in an input method. Safari reports that only as key code 229.
    if (event.key !== "Enter" || event.isComposing || event.keyCode === 229) return;
    if (event.shiftKey || painter.block.lines > 1) return;
    event.preventDefault();
    input.closest(".popup")?.removeAttribute("open");
    submit();
  };
  const painter = control("field", input, (block) => {
    const value = String(block.value ?? "");
    Object.assign(input, { placeholder: block.placeholder, rows: block.lines });
    input.classList.toggle("growing", block.lines === 1);
    Object.assign(go, { textContent: block.submit, hidden: !block.submit });
    if (agreed === undefined || (value !== agreed && !app.isBehind)) input.value = agreed = value;
    grow();
  });
  painter.element.append(go);
  return painter;
}

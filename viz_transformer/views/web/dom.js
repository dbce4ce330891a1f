// Small helpers for building elements. Text always goes in as text, never as markup.

export function el(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child != null && child !== "" && child !== false));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function button(className, onClick, ...children) {
  return Object.assign(el("button", className, ...children), { type: "button", onclick: onClick });
}

// Moves only what is out of place, since an element that is moved loses the focus.
export function arrange(container, elements) {
  elements.forEach((element, index) => {
    const present = container.children[index];
    if (present !== element) container.insertBefore(element, present ?? null);
  });
}

// Why a control's value was refused. Gives `show(reason)`, where an empty reason takes it away.
export function fieldError(control) {
  const element = Object.assign(el("span", "field-error"), { role: "alert" });
  return (reason) => {
    if (element.textContent === reason) return;
    element.textContent = reason;
    if (!reason) return element.remove();
    control.append(element);
    // A control that has just been made is not yet in its fold.
    queueMicrotask(() => control.closest("details")?.setAttribute("open", ""));
  };
}

// Isolated, so that a right-to-left token does not reorder its neighbours.
export const token = (text) => el("bdi", "", text);

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

export const cssValue = (element, name) => getComputedStyle(element).getPropertyValue(name).trim();

export function formatNumber(value, decimals) {
  const text = Number.isFinite(value) ? value.toFixed(decimals) : String(value);
  return text.replace(/^-(?=[0.]*$)/, "").replace("-", "−").replace("Infinity", "∞");
}

// Sizes a canvas to its box in device pixels, and returns a context that draws in CSS pixels.
export function sharpContext(canvas, width, height) {
  const ratio = window.devicePixelRatio || 1;
  const pixels = { width: Math.round(width * ratio), height: Math.round(height * ratio) };
  if (canvas.width !== pixels.width || canvas.height !== pixels.height) Object.assign(canvas, pixels);
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(ratio, ratio);
  return context;
}

// One tooltip follows the pointer. Call with no content to hide it.
export function tooltip(anchor, event, ...content) {
  const host = anchor.closest(".figure") ?? anchor.parentElement;
  const tip = host.querySelector(":scope > .tooltip") ?? host.appendChild(el("div", "tooltip"));
  tip.setAttribute("role", "status");
  tip.hidden = !content.length;
  if (tip.hidden) return;
  tip.replaceChildren(...content);
  const { width, height } = tip.getBoundingClientRect();
  const above = event.clientY - height - 14;
  tip.style.left = `${clamp(event.clientX + 14, 4, innerWidth - width - 8)}px`;
  tip.style.top = `${above > 0 ? above : event.clientY + 22}px`;
}

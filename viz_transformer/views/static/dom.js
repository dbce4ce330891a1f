// Small helpers for building elements. Text always goes in as text, never as markup.

export function el(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child != null && child !== "" && child !== false));
  return element;
}

export function button(className, onClick, ...children) {
  return Object.assign(el("button", className, ...children), { type: "button", onclick: onClick });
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

// Puts a list of blocks on the page, and keeps the elements that are already there, so that
// focus, scrolling and a dragged slider survive a new reply.
//
// A painter is `create(app)`, which returns {element, update(block)} and optionally `redraw()`
// for a change of theme. A kind that is not listed here is painted by the module of its name.

import { isArray, load } from "./arrays.js";
import * as content from "./content.js";
import * as controls from "./controls.js";
import { arrange } from "./dom.js";
import { ModuleFetchError } from "./errors.js";

export const painters = { ...content, ...controls };
export const loaders = {}; // by kind, for the painters that are not in this folder
const mounted = new WeakMap();

// Loads the painters and arrays that a reply needs, so that it can then be painted in one go.
export function prepare(value, waiting = []) {
  if (value === null || typeof value !== "object") return waiting;
  if (isArray(value)) {
    if (!value.on_demand || !value.id) waiting.push(load(value));
    return waiting;
  }
  if (typeof value.kind === "string" && !painters[value.kind]) {
    const loaded = (loaders[value.kind]?.() ?? import(`./${value.kind}.js`)).catch((error) => {
      throw error instanceof TypeError ? new ModuleFetchError(error) : error;
    });
    waiting.push(loaded.then((module) => (painters[value.kind] = module.create)));
  }
  // A shaded sentence prints its numbers, so it cannot wait for the pointer.
  if (value.view === "text" && value.values) waiting.push(load(value.levels), load(value.values));
  for (const child of Object.values(value)) prepare(child, waiting);
  return waiting;
}

// What a click in this block would do. An element is never reused for another action: an open
// confirmation, or a button that is half pressed, would then act on something else.
const actionsIn = (block) => block?.action || (block?.children ?? []).map(actionsIn).join("");

function identity(block) {
  const style = block.style?.split(" ")[0] ?? "";
  const isListed = block.kind === "button" && style === "item";
  const isConfirmation = block.kind === "fold" && style === "deleting";
  const action = block.kind === "button" || isConfirmation ? actionsIn(block) : "";
  return `${block.kind} ${block.name ?? style} ${action || (isListed ? block.label : "")}`;
}

export function mount(container, blocks, app) {
  const spare = [...container.children];
  const placed = blocks.filter(Boolean).map((block) => {
    const index = spare.findIndex((element) => mounted.get(element)?.identity === identity(block));
    const entry =
      index >= 0
        ? mounted.get(spare.splice(index, 1)[0])
        : { identity: identity(block), painter: painters[block.kind](app) };
    mounted.set(entry.painter.element, entry);
    return [entry, block];
  });
  spare.forEach((element) => element.remove());
  arrange(container, placed.map(([{ painter }]) => painter.element));
  for (const [entry, block] of placed) {
    // A container is always updated, and its children decide for themselves.
    // Once touched, a control may hold a value that was refused.
    const touched = "also" in block && [app.commits, app.isBehind];
    const json = block.children ? null : JSON.stringify([block, touched]);
    if (json === null || json !== entry.json) entry.painter.update(block);
    entry.json = json;
  }
}

export function redrawAll(root) {
  for (const element of root.querySelectorAll("*")) mounted.get(element)?.painter.redraw?.();
}

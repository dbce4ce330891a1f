// A figure's menu of files: each format in each preset, the clipboard, and the numbers.

import { button, el } from "./dom.js";

const FORMATS = ["png", "svg", "pdf"];
const PRESETS = ["fit", "slide", "column", "grey"];

export function saveMenu(app, { name, picture }, part) {
  const save = (format, preset, label = format.toUpperCase()) => {
    const item = button("button", () => ((menu.open = false), app.save(name, format, preset, part())), label);
    return Object.assign(item, { ariaLabel: `${label}, ${app.words[`preset_${preset}`]}` });
  };
  const copy = () => {
    menu.open = false;
    // Safari allows this only during the click, so the clipboard is handed a promise.
    navigator.clipboard.write([new ClipboardItem({ "image/png": app.file(name, "png", "fit", part()) })]);
  };
  const rows = PRESETS.flatMap((preset) => [
    el("span", "", app.words[`preset_${preset}`]),
    ...FORMATS.map((format) => save(format, preset)),
  ]);
  const numbers = () => ((menu.open = false), app.save(name, "csv", "fit"));
  const body = el(
    "div",
    "fold-body",
    el("div", "formats", ...rows),
    navigator.clipboard
      ? button("button item", copy, app.words.copy_picture)
      : el("p", "paragraph hint", app.words.no_clipboard),
    picture.values && button("button item", numbers, app.words.save_numbers),
  );
  const menu = el("details", "fold popup end quiet", el("summary", "", app.words.save), body);
  return menu;
}

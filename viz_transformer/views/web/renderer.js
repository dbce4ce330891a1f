// Turns parameters into a painted page: it asks `respond` for blocks, and mounts them.
//
// Every painter gets the renderer as `app`. This class keeps the parameters in memory, which is all
// that the standalone viewer needs. The app's subclass keeps them in the address bar.

import { mount, prepare, redrawAll } from "./blocks.js";
import { el } from "./dom.js";

export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export class Renderer {
  page = el("div", "page");
  search = ""; // the parameters, as a query string
  previewed = null; // a change that is shown, but is not among the parameters
  isBehind = false; // something has changed since the reply being painted was asked for
  commits = 0; // how often the user has changed a control
  canSave = false;

  constructor(root, { respond, palettes, words = {} }) {
    Object.assign(this, { root, respond, palettes, words });
    root.replaceChildren(this.page);
  }

  start() {
    document.addEventListener("keydown", (event) => this.onKey(event));
    document.addEventListener("focusin", ({ target }) => (this.tabbedTo = target.matches(":focus-visible") && target));
    document.addEventListener("pointerdown", () => (this.tabbedTo = null));
    document.addEventListener("click", (event) => this.closePopups(event.composedPath()));
    // The dark theme is a class on the body, as in Gradio.
    new MutationObserver(() => this.followTheme()).observe(document.body, { attributeFilter: ["class"] });
    this.followTheme();
    this.set({});
  }

  get parameters() {
    return Object.fromEntries(this.changed({}));
  }

  // The parameters after `change`, in which null removes one.
  changed(change) {
    const parameters = new URLSearchParams(this.readAddress());
    for (const [name, value] of Object.entries(change)) {
      if (value === null) parameters.delete(name);
      else parameters.set(name, typeof value === "boolean" ? Number(value) : value);
    }
    return parameters;
  }

  readAddress() {
    return this.search;
  }

  writeAddress(change) {
    this.search = this.changed(change).toString();
  }

  set(change, { replace = false } = {}) {
    this.writeAddress(change, replace);
    this.previewed = null;
    this.root.ariaBusy = true;
    delete this.root.dataset.drawn;
    this.refresh();
  }

  commit(control, value, options) {
    this.commits++;
    // The parameters that depend on a value are removed only if that value has changed.
    const isSameValue = String(value) === String(control.value ?? "");
    const also = Object.fromEntries(Object.entries(control.also).filter(([, to]) => to !== null || !isSameValue));
    this.setControl(control, value, also, options);
  }

  setControl(control, value, also, options) {
    this.set({ ...also, [control.name]: value }, options);
  }

  preview(change) {
    if (isSame(change, this.previewed)) return;
    this.previewed = change;
    this.refresh();
  }

  async refresh() {
    const reply = (this.newest = this.respond({ parameters: Object.fromEntries(this.changed(this.previewed ?? {})) }));
    await Promise.all(prepare(reply.blocks));
    if (reply !== this.newest) return;
    this.paint(reply);
    this.root.ariaBusy = false;
  }

  paint(reply) {
    this.words = reply.words;
    if (this.root.lang !== reply.language) this.root.lang = reply.language;
    this.followTheme();
    this.mount(this.page, reply.blocks);
    if (reply.drawn && !this.isBehind) this.root.dataset.drawn = reply.drawn;
  }

  mount(container, blocks) {
    mount(container, blocks, this);
  }

  // [level] → [red, green, blue]
  palette(ramp) {
    return this.palettes[ramp][this.theme];
  }

  followTheme() {
    const theme = document.body.classList.contains("dark") ? "dark" : "light";
    if (theme === this.theme) return;
    this.theme = this.root.dataset.theme = theme;
    redrawAll(this.root);
  }

  closePopups(except = []) {
    for (const popup of this.root.querySelectorAll(".popup[open]")) {
      if (!except.includes(popup)) popup.open = false;
    }
  }

  onKey(event) {
    if (event.key === "Escape") this.closePopups();
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    // Space presses what Tab has reached. What a click has left in focus does not hold it back.
    const isSpace = event.key === " ";
    if (isSpace && event.target === this.tabbedTo && event.target.matches("button, summary, input")) return;
    const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select");
    if (isTyping && !(isSpace && event.target.type === "range")) return;
    const shortcut = this.page.querySelector(`[data-shortcut="${CSS.escape(event.key)}"]`);
    if (shortcut) {
      event.preventDefault();
      shortcut.click();
    } else {
      this.page.querySelector("[data-keys]")?.onkeydown(event);
    }
  }
}

// The loop of the whole app: send the address to Python, and paint the blocks that come back.
//
// One request is in flight at a time. Changes made meanwhile go together in the next one, so a
// dragged slider never piles up work, and a slow answer never replaces a newer one.

import { fetchBlob } from "./arrays.js";
import { mount, prepare, redrawAll } from "./blocks.js";
import { el } from "./dom.js";

const RETRY_SECONDS = 2;
const FADE_AFTER_MS = 400;
const ASK_AHEAD_AFTER_MS = 20; // once the present reply is on screen

export const systemIsDark = () => matchMedia("(prefers-color-scheme: dark)").matches;

// A server that came back as another version has these modules, and its arrays, at a new address.
async function reloadIfUpgraded() {
  const own = await fetch(import.meta.url, { method: "HEAD", cache: "no-store" }).catch(() => null);
  if (own?.status === 404) location.reload();
}

export class App {
  form = {}; // the values of private controls
  previewed = null; // a change that is shown, but not in the address
  orders = []; // actions and saves: unlike changes, each must reach the server
  isBehind = false; // something changed after the request in flight was sent
  commits = 0;
  words = {};
  canSave = true;

  constructor(root, { respond, upload, palettes, identity }) {
    Object.assign(this, { root, respond, upload, palettes, identity });
    this.page = el("div", "page");
    this.offline = Object.assign(el("p", "paragraph error"), { hidden: true, role: "alert" });
    root.replaceChildren(this.offline, this.page);
  }

  start() {
    addEventListener("popstate", () => this.set({}));
    document.addEventListener("keydown", (event) => this.onKey(event));
    document.addEventListener("click", (event) => this.closePopups(event.composedPath()));
    // Gradio marks the dark theme with a class on the body.
    new MutationObserver(() => this.followTheme()).observe(document.body, {
      attributeFilter: ["class"],
    });
    this.followTheme();
    this.set({});
  }

  // `expected` is the change that will probably follow this one.
  set(change, { action = "", replace = false, expected = null } = {}) {
    this.expected = expected;
    this.writeAddress(change, replace);
    this.previewed = null;
    if (action) this.orders.push({ action });
    this.root.ariaBusy = true;
    this.fading ??= setTimeout(() => this.page.classList.add("waiting"), FADE_AFTER_MS);
    delete this.root.dataset.drawn;
    this.refresh();
  }

  commit(control, value, options) {
    this.commits++;
    if (control.private) this.form[control.name] = String(value);
    this.set(control.private ? control.also : { ...control.also, [control.name]: value }, options);
  }

  preview(change) {
    if (JSON.stringify(change) === JSON.stringify(this.previewed)) return;
    this.previewed = change;
    this.refresh();
  }

  save(figure, format, preset, part) {
    this.orders.push({ save: { figure, format, preset, part } });
    this.refresh();
  }

  // The same file as a Blob, for the clipboard.
  file(figure, format, preset, part) {
    return new Promise((receive) => {
      this.orders.push({ save: { figure, format, preset, part }, receive });
      this.refresh();
    });
  }

  mount(container, blocks) {
    mount(container, blocks, this);
  }

  // [level] → [red, green, blue]
  palette(ramp) {
    return this.palettes[ramp][this.theme];
  }

  readAddress() {
    return location.search;
  }

  changed(change) {
    const parameters = new URLSearchParams(this.readAddress());
    for (const [name, value] of Object.entries(change)) {
      if (value === null) parameters.delete(name);
      else parameters.set(name, typeof value === "boolean" ? Number(value) : value);
    }
    return parameters;
  }

  writeAddress(change, replace) {
    const search = this.changed(change).toString();
    if (search === this.changed({}).toString()) return;
    history[replace ? "replaceState" : "pushState"](null, "", `${location.pathname}?${search}`);
  }

  async refresh() {
    this.isBehind = true;
    if (this.inFlight) return;
    this.inFlight = true;
    clearTimeout(this.timer);
    let wait;
    try {
      while (this.isBehind || this.orders.length) await this.exchange();
      this.offline.hidden = true;
      this.root.ariaBusy = false;
      wait = this.page.querySelector("[data-every]")?.dataset.every;
    } catch (error) {
      console.error(error);
      Object.assign(this.offline, { hidden: false, textContent: this.words.offline ?? error });
      wait = RETRY_SECONDS;
      reloadIfUpgraded();
    }
    this.inFlight = false;
    if (wait) this.timer = setTimeout(() => this.refresh(), 1000 * wait);
    else if (this.expected) this.timer = setTimeout(() => this.askAhead(), ASK_AHEAD_AFTER_MS);
  }

  request(change) {
    const parameters = Object.fromEntries(this.changed(change));
    return { parameters, form: this.form, browser_language: navigator.language, ...this.identity };
  }

  async ask(request) {
    const reply = await this.respond(request);
    await Promise.all(prepare(reply.blocks));
    return reply;
  }

  // If the guess is right, the next change is painted without waiting for the server.
  askAhead() {
    const request = this.request(this.expected);
    this.ahead = { json: JSON.stringify(request), reply: this.ask(request).catch(() => null) };
  }

  async exchange() {
    this.isBehind = false;
    const { receive, ...order } = this.orders.shift() ?? {};
    const request = { ...this.request(this.previewed ?? {}), ...order };
    const guessed = this.ahead?.json === JSON.stringify(request) ? this.ahead.reply : null;
    this.ahead = null;
    const reply = (await guessed) ?? (await this.ask(request));
    if (!this.isBehind) {
      this.fading = clearTimeout(this.fading);
      this.page.classList.remove("waiting");
    }
    this.writeAddress(reply.change, true);
    this.words = reply.words;
    if (this.root.lang !== reply.language) this.root.lang = reply.language;
    if (this.wantedTheme && !reply.theme) document.body.classList.toggle("dark", systemIsDark());
    this.wantedTheme = reply.theme;
    this.followTheme();
    this.mount(this.page, reply.blocks);
    for (const control of this.page.querySelectorAll(".control")) {
      control.ariaInvalid = control.dataset.name === reply.wrong_field;
    }
    if (reply.drawn && !this.isBehind) this.root.dataset.drawn = reply.drawn;
    if (reply.download) await this.download(reply.download, receive);
  }

  async download({ id, name }, receive) {
    const bytes = await fetchBlob(id);
    if (receive) return receive(new Blob([bytes], { type: "image/png" }));
    const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    Object.assign(el("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  followTheme() {
    const classes = document.body.classList;
    if (this.wantedTheme) classes.toggle("dark", this.wantedTheme === "dark");
    const theme = classes.contains("dark") ? "dark" : "light";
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
    if (event.target.matches("input:not([type=checkbox]), textarea, select")) return;
    if (event.key === " " && event.target.matches("button, summary, input")) return;
    const shortcut = this.page.querySelector(`[data-shortcut="${CSS.escape(event.key)}"]`);
    if (shortcut) {
      event.preventDefault();
      shortcut.click();
    } else {
      this.page.querySelector("[data-keys]")?.onkeydown(event);
    }
  }
}

// The loop of the whole app: send the address to Python, and paint the blocks that come back.
//
// One request is in flight at a time. Changes made meanwhile go together in the next one, so a
// dragged slider never piles up work, and a slow answer never replaces a newer one.

import { Address } from "./address.js";
import { fetchBlob } from "./arrays.js";
import { mount, prepare, redrawAll } from "./blocks.js";
import { el } from "./dom.js";
import { saveFile } from "./download.js";
import { intended } from "./navigation.js";
import { Session } from "./session.js";
import { NoAnswer, NoModule, reloadIfNeeded, Trouble } from "./trouble.js";

const RETRY_SECONDS = 2;
const LONGEST_ADDRESS = 60_000; // the server would refuse a longer one when the page is reloaded
const FADE_AFTER_MS = 400;
const ASK_AHEAD_AFTER_MS = 20; // once the present reply is on screen

export const systemIsDark = () => matchMedia("(prefers-color-scheme: dark)").matches;

const differing = (one, other) => Object.keys({ ...one, ...other }).filter((key) => one[key] !== other[key]);
const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export class App {
  address = new Address();
  session = new Session();
  previewed = null; // a change that is shown, but not in the address
  orders = []; // actions and saves: each is sent, with the address that it was given at
  isBehind = false; // something changed after the request in flight was sent
  drawnFor = {}; // the address of what is on screen
  commits = 0;
  trouble = new Trouble();
  canSave = true;

  constructor(root, { respond, upload, palettes, identity, words = {}, mostBytes }) {
    Object.assign(this, { root, respond, upload, palettes, identity, words, mostBytes });
    this.page = el("div", "page");
    root.replaceChildren(this.trouble.element, this.page);
  }

  start() {
    addEventListener("popstate", () => (this.address.abandon(), this.set({})));
    document.addEventListener("keydown", (event) => this.onKey(event));
    document.addEventListener("focusin", ({ target }) => (this.tabbedTo = target.matches(":focus-visible") && target));
    document.addEventListener("pointerdown", () => (this.tabbedTo = null));
    document.addEventListener("click", (event) => this.closePopups(event.composedPath()));
    // Gradio marks the dark theme with a class on the body.
    new MutationObserver(() => this.followTheme()).observe(document.body, {
      attributeFilter: ["class"],
    });
    this.followTheme();
    this.set({});
  }

  // Go on where this browser tab was before a reload.
  resumeSession() {
    this.session.restore();
    if (!this.session.isReload(this.parameters)) this.session.notePick(this.parameters, this.parameters);
    addEventListener("beforeunload", () => this.root.querySelector(".private :focus")?.blur());
    addEventListener("pagehide", () => this.session.store());
    // A phone may discard a hidden tab without any other event.
    document.addEventListener("visibilitychange", () => this.session.store());
    return this;
  }

  get parameters() {
    return Object.fromEntries(this.changed({}));
  }

  // `expected` is the change that will probably follow this one.
  set(given, options) {
    const change = intended(given, this.drawnFor, this.parameters, this.carried);
    if (!change) return;
    this.go(change, options);
    this.session.notePick(this.parameters, change);
  }

  openPage(page) {
    const wanted = this.session.addressOf(page, this.parameters, this.carried);
    const dropped = Object.keys(this.parameters).map((name) => [name, null]);
    this.go({ ...Object.fromEntries(dropped), ...wanted });
  }

  go(change, { action = "", replace = false, expected = null } = {}) {
    const isTooLong = Object.values(change).some(Boolean) && `${this.changed(change)}`.length > LONGEST_ADDRESS;
    this.trouble.show({ lasting: isTooLong ? this.words.text_too_long : "" });
    if (isTooLong) return;
    this.expected = expected;
    this.writeAddress(change, replace);
    this.session.note(this.parameters);
    this.previewed = null;
    if (action) this.order({ action });
    this.root.ariaBusy = true;
    this.fading ??= setTimeout(() => this.page.classList.add("waiting"), FADE_AFTER_MS);
    delete this.root.dataset.drawn;
    this.refresh();
  }

  commit(control, value, options) {
    this.commits++;
    if (control.name === "page") return this.openPage(value);
    // What hangs on a value is forgotten only if that value has changed.
    const isSameValue = String(value) === String(control.value ?? "");
    const also = Object.fromEntries(Object.entries(control.also).filter(([, to]) => to !== null || !isSameValue));
    if (!control.private) return this.set({ ...also, [control.name]: value }, options);
    const { parameters, form } = this.request({});
    const filled = { ...form, [control.name]: String(value) };
    if (new Blob([JSON.stringify(filled)]).size > this.mostBytes - 2 * LONGEST_ADDRESS) {
      return this.trouble.show({ lasting: this.words.paste_too_large });
    }
    this.session.fill(parameters, filled);
    this.set(also, options);
  }

  preview(change) {
    if (isSame(change, this.previewed)) return;
    this.previewed = change;
    this.refresh();
  }

  // `receive` gets the file as a Blob, in place of the user's disk.
  save(figure, format, preset, part, receive) {
    this.order({ save: { figure, format, preset, part } }, receive);
    this.refresh();
  }

  file(figure, format, preset, part) {
    return new Promise((receive) => this.save(figure, format, preset, part, receive));
  }

  order(wish, receive) {
    const isRepeat = wish.action && this.orders.some((order) => isSame(order.wish, wish));
    if (!isRepeat) this.orders.push({ wish, receive, view: this.request(this.previewed ?? {}) });
  }

  mount(container, blocks) {
    mount(container, blocks, this);
  }

  // [level] → [red, green, blue]
  palette(ramp) {
    return this.palettes[ramp][this.theme];
  }

  readAddress() {
    return this.address.read();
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
    if (search !== this.changed({}).toString()) this.address.write(search, replace);
  }

  async refresh() {
    this.isBehind = true;
    if (this.inFlight) return;
    this.inFlight = true;
    clearTimeout(this.timer);
    let wait;
    try {
      while (this.isBehind || this.orders.length) await this.exchange();
      this.root.ariaBusy = false;
      wait = this.page.querySelector("[data-every]")?.dataset.every;
    } catch (error) {
      wait = this.recover(error);
    }
    this.inFlight = false;
    if (wait) this.timer = setTimeout(() => this.refresh(), 1000 * wait);
    else if (this.expected) this.timer = setTimeout(() => this.askAhead(), ASK_AHEAD_AFTER_MS);
  }

  // Gives the seconds until the next try. An action is never sent twice: it may have been done.
  recover(error) {
    console.error(error);
    this.page.classList.add("waiting");
    if (this.orders.some(({ wish }) => wish.action)) this.trouble.show({ lasting: this.words.click_lost });
    this.orders = this.orders.filter(({ wish }) => wish.save && error instanceof NoAnswer);
    this.lacksModule ||= error instanceof NoModule;
    // If the first picture lacks a module, reloading might never end.
    const mayPass = error instanceof NoAnswer && !(this.lacksModule && !this.page.firstChild);
    this.trouble.show({ passing: mayPass ? this.words.offline : this.words.broken });
    if (mayPass) reloadIfNeeded(this.lacksModule);
    return mayPass && RETRY_SECONDS;
  }

  request(change) {
    const parameters = Object.fromEntries(this.changed(change));
    const form = this.session.form(parameters);
    return { parameters, form, browser_language: navigator.language, ...this.identity };
  }

  async ask(request) {
    const reply = await this.respond(request);
    if (!reply) throw new NoAnswer(); // Gradio turns every failure into an empty reply
    await Promise.all(prepare(reply.blocks));
    return reply;
  }

  // If the guess is right, the next change is painted without waiting for the server.
  askAhead() {
    const request = this.request(this.expected);
    this.ahead = { request, reply: this.ask(request).catch(() => null) };
  }

  async exchange() {
    const [order, present] = [this.orders[0], this.request(this.previewed ?? {})];
    const { view, wish, receive } = order ?? { view: present };
    this.isBehind = view !== present && !isSame(view, present);
    const request = { ...view, ...wish };
    const guessed = this.ahead && isSame(this.ahead.request, request) ? this.ahead.reply : null;
    this.ahead = null;
    const reply = (await guessed) ?? (await this.ask(request));
    const bytes = reply.download && (await fetchBlob(reply.download.id));
    if (order) this.orders.shift();
    // The reply corrects the address that it was asked about, and the user may have moved on.
    const moved = differing(view.parameters, this.request(this.previewed ?? {}).parameters);
    if (!moved.some((name) => !wish?.action || name in reply.change)) this.writeAddress(reply.change, true);
    Object.assign(this, { drawnFor: { ...view.parameters, ...reply.change }, carried: reply.carried });
    if (!moved.length) this.session.note(this.parameters, reply.state_rules);
    if (reply.forgets_owner_key) this.identity.owner_key = "";
    this.paint(reply);
    if (bytes && receive) receive(new Blob([bytes], { type: "image/png" }));
    else if (bytes) saveFile(reply.download.name, bytes);
  }

  paint(reply) {
    this.trouble.show({ passing: "" });
    if (!this.isBehind) {
      this.fading = clearTimeout(this.fading);
      this.page.classList.remove("waiting");
    }
    this.words = reply.words;
    if (this.root.lang !== reply.language) this.root.lang = reply.language;
    if (this.wantedTheme && !reply.theme) document.body.classList.toggle("dark", systemIsDark());
    this.wantedTheme = reply.theme;
    this.followTheme();
    this.page.classList.toggle("refused", Boolean(reply.refused));
    this.mount(this.page, reply.blocks);
    for (const control of this.page.querySelectorAll(".control")) {
      control.ariaInvalid = control.dataset.name === reply.wrong_field || control.matches(":has(> .field-error)");
    }
    if (reply.drawn && !this.isBehind) this.root.dataset.drawn = reply.drawn;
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

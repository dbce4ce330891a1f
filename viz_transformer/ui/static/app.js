// The app's request loop: it sends the address to Python, and paints the blocks that come back.
//
// One request is in flight at a time. Changes made meanwhile go together in the next one, so a
// dragged slider never piles up work, and a slow reply never replaces a newer one.

import { fetchBlob } from "../../views/web/arrays.js";
import { loaders, prepare } from "../../views/web/blocks.js";
import { FetchError, ModuleFetchError } from "../../views/web/errors.js";
import { isSame, Renderer } from "../../views/web/renderer.js";
import { Address, rebase } from "./address.js";
import { saveFile } from "./download.js";
import { ErrorBanner } from "./error-banner.js";
import { Session } from "./session.js";

const RETRY_SECONDS = 2;
const MAX_ADDRESS_LENGTH = 60_000; // the server would refuse a longer one when the page is reloaded
const FADE_AFTER_MS = 400;
const PREFETCH_AFTER_MS = 20; // once the present reply is on screen

// The kinds of block that only the app has.
for (const kind of ["copyable", "download", "formula", "frame", "media-input", "numbers", "upload"]) {
  loaders[kind] = () => import(`./${kind}.js`);
}

const systemIsDark = () => matchMedia("(prefers-color-scheme: dark)").matches;
const differing = (one, other) => Object.keys({ ...one, ...other }).filter((key) => one[key] !== other[key]);

// A server that came back as another version has these modules, and its arrays, at a new address.
// One that came back with a password has forgotten who gave it, and its first page asks again.
async function reloadIfNeeded(lacksModule) {
  const own = await fetch(import.meta.url, { method: "HEAD", cache: "no-store" }).catch(() => null);
  if ([401, 404].includes(own?.status) || (own?.ok && lacksModule)) location.reload();
}

export class App extends Renderer {
  address = new Address();
  session = new Session();
  banner = new ErrorBanner();
  commands = []; // actions and saves: each is sent, with the address that it was given at
  drawnFor = {}; // the address of what is on screen
  canSave = true;

  constructor(root, { upload, identity, maxBytes, ...options }) {
    super(root, options);
    Object.assign(this, { upload, identity, maxBytes });
    root.prepend(this.banner.element);
  }

  start() {
    this.session.restore();
    if (!this.session.isReload(this.parameters)) this.session.recordHead(this.parameters, this.parameters);
    addEventListener("beforeunload", () => this.root.querySelector(".private :focus")?.blur());
    addEventListener("pagehide", () => this.session.store());
    // A phone may discard a hidden tab without any other event.
    document.addEventListener("visibilitychange", () => this.session.store());
    addEventListener("popstate", () => (this.address.dropPending(), this.set({})));
    super.start();
  }

  readAddress() {
    return this.address.read();
  }

  writeAddress(change, replace) {
    const search = this.changed(change).toString();
    if (search !== this.changed({}).toString()) this.address.write(search, replace);
  }

  set(given, options) {
    const change = rebase(given, this.drawnFor, this.parameters, this.carried);
    if (!change) return;
    this.navigate(change, options);
    this.session.recordHead(this.parameters, change);
  }

  setControl(control, value, also, options) {
    if (control.name === "page") return this.openPage(value);
    if (!control.private) return super.setControl(control, value, also, options);
    const { parameters, form } = this.request({});
    const filled = { ...form, [control.name]: String(value) };
    if (new Blob([JSON.stringify(filled)]).size > this.maxBytes - 2 * MAX_ADDRESS_LENGTH) {
      return this.banner.show({ untilInput: this.words.paste_too_large });
    }
    this.session.setForm(parameters, filled);
    this.set(also, options);
  }

  openPage(page) {
    const wanted = this.session.addressOf(page, this.parameters, this.carried);
    const dropped = Object.keys(this.parameters).map((name) => [name, null]);
    this.navigate({ ...Object.fromEntries(dropped), ...wanted });
  }

  // `expected` is the change that will probably follow this one.
  navigate(change, { action = "", replace = false, expected = null } = {}) {
    const isTooLong = Object.values(change).some(Boolean) && `${this.changed(change)}`.length > MAX_ADDRESS_LENGTH;
    this.banner.show({ untilInput: isTooLong ? this.words.text_too_long : "" });
    if (isTooLong) return;
    this.expected = expected;
    if (action) this.enqueue({ action }, change);
    this.fading ??= setTimeout(() => this.page.classList.add("waiting"), FADE_AFTER_MS);
    super.set(change, { replace });
    this.session.record(this.parameters);
  }

  // `receive` gets the file as a Blob, in place of the user's disk.
  save(figure, format, preset, part, receive) {
    this.enqueue({ save: { figure, format, preset, part } }, this.previewed ?? {}, receive);
    this.refresh();
  }

  file(figure, format, preset, part) {
    return new Promise((receive) => this.save(figure, format, preset, part, receive));
  }

  enqueue(command, change, receive) {
    const isRepeat = command.action && this.commands.some((queued) => isSame(queued.command, command));
    if (!isRepeat) this.commands.push({ command, receive, view: this.request(change) });
  }

  async refresh() {
    this.isBehind = true;
    if (this.inFlight) return;
    this.inFlight = true;
    clearTimeout(this.timer);
    let wait;
    try {
      while (this.isBehind || this.commands.length) await this.exchange();
      this.root.ariaBusy = false;
      wait = this.page.querySelector("[data-every]")?.dataset.every;
    } catch (error) {
      wait = this.recover(error);
    }
    this.inFlight = false;
    if (wait) this.timer = setTimeout(() => this.refresh(), 1000 * wait);
    else if (this.expected) this.timer = setTimeout(() => this.prefetch(), PREFETCH_AFTER_MS);
  }

  // Gives the seconds until the next try. An action is never sent twice: it may have been done.
  recover(error) {
    console.error(error);
    this.page.classList.add("waiting");
    if (this.commands.some(({ command }) => command.action)) this.banner.show({ untilInput: this.words.click_lost });
    this.commands = this.commands.filter(({ command }) => command.save && error instanceof FetchError);
    this.lacksModule ||= error instanceof ModuleFetchError;
    // If the first picture lacks a module, reloading might never end.
    const mayRetry = error instanceof FetchError && !(this.lacksModule && !this.page.firstChild);
    this.banner.show({ untilReply: mayRetry ? this.words.offline : this.words.broken });
    if (mayRetry) reloadIfNeeded(this.lacksModule);
    return mayRetry && RETRY_SECONDS;
  }

  request(change) {
    const parameters = Object.fromEntries(this.changed(change));
    const form = this.session.form(parameters);
    return { parameters, form, browser_language: navigator.language, ...this.identity };
  }

  async send(request) {
    const reply = await this.respond(request);
    if (!reply) throw new FetchError(); // Gradio turns every failure into an empty reply
    await Promise.all(prepare(reply.blocks));
    return reply;
  }

  // If the expected change does come next, it is painted without waiting for the server.
  prefetch() {
    const request = this.request(this.expected);
    this.prefetched = { request, reply: this.send(request).catch(() => null) };
  }

  async exchange() {
    const present = this.request(this.previewed ?? {});
    const { view, command, receive } = this.commands[0] ?? { view: present };
    this.isBehind = view !== present && !isSame(view, present);
    const request = { ...view, ...command };
    const early = isSame(this.prefetched?.request, request) ? this.prefetched.reply : null;
    this.prefetched = null;
    const reply = (await early) ?? (await this.send(request));
    const bytes = reply.download && (await fetchBlob(reply.download.id));
    if (command) this.commands.shift();
    // The reply corrects the address that it was asked about, and the user may have moved on.
    const moved = differing(view.parameters, this.request(this.previewed ?? {}).parameters);
    if (!moved.some((name) => !command?.action || name in reply.change)) this.writeAddress(reply.change, true);
    Object.assign(this, { drawnFor: { ...view.parameters, ...reply.change }, carried: reply.carried });
    if (!moved.length) this.session.record(this.parameters, reply.state_rules);
    if (reply.forgets_owner_key) this.identity.owner_key = "";
    this.paint(reply);
    if (bytes && receive) receive(new Blob([bytes], { type: "image/png" }));
    else if (bytes) saveFile(reply.download.name, bytes);
  }

  paint(reply) {
    this.banner.show({ untilReply: "" });
    if (!this.isBehind) {
      this.fading = clearTimeout(this.fading);
      this.page.classList.remove("waiting");
    }
    if (this.chosenTheme && !reply.theme) document.body.classList.toggle("dark", systemIsDark());
    this.chosenTheme = reply.theme;
    this.page.classList.toggle("refused", Boolean(reply.refused));
    super.paint(reply);
    for (const control of this.page.querySelectorAll(".control")) {
      control.ariaInvalid = control.dataset.name === reply.wrong_field || control.matches(":has(> .field-error)");
    }
  }

  // Gradio follows the system's theme, so a chosen one has to be set again.
  followTheme() {
    if (this.chosenTheme) document.body.classList.toggle("dark", this.chosenTheme === "dark");
    super.followTheme();
  }
}

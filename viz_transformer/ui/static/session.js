// Session storage: the address at which each page was left, and the values of private controls.
// Both outlive a reload. A reply's `state_rules` say which parameters depend on which inputs.

import { storageKey } from "./visitor.js";

const STORAGE_KEY = storageKey("session");
const FORMAT_VERSION = 1;
const HEAD = ["layer", "head"];

const filtered = (address, keeps) => Object.fromEntries(Object.entries(address).filter(([name]) => keeps(name)));
const only = (address, names) => filtered(address, (name) => names.includes(name));
const pageOf = ({ page }) => page || "attention";
// A lesson's steps do not overwrite the learner's own work on the same pages.
const pageKey = (address) => `${pageOf(address)} ${address.lesson ?? ""}`;
const formKey = ({ page, run }) => `${page} ${run}`;

function stored() {
  try {
    const found = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
    return found?.format_version === FORMAT_VERSION ? found : {};
  } catch {
    return {}; // some browsers deny storage to an embedded page
  }
}

export class Session {
  pages = {}; // by pageKey: {address, rules, lacksPick}
  picked = null; // the last head that the user chose. One that the app chose stays on its page.
  forms = {}; // by formKey, so that pasted rows go with no other request

  restore() {
    const { pages = {}, picked = null, forms = {} } = stored();
    Object.assign(this, { pages, picked, forms });
  }

  store() {
    // A paste may exceed the browser's quota, and the pages' states should not be lost with it.
    for (const forms of [this.forms, {}]) {
      try {
        return sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ ...this, forms, format_version: FORMAT_VERSION }));
      } catch {}
    }
  }

  form(address) {
    return this.forms[formKey(address)] ?? {};
  }

  setForm(address, form) {
    this.forms[formKey(address)] = form;
  }

  // `rules` come with a reply, and hold for the page until its next one.
  record(address, rules = this.pages[pageKey(address)]?.rules) {
    this.pages[pageKey(address)] = { address, rules };
  }

  // The user has made this change. A link that is opened counts as one, but a reload does not.
  recordHead(address, change) {
    const page = this.pages[pageKey(address)];
    if (page?.rules?.shares_head === false || "run" in address) return;
    if (!["stack", ...HEAD].some((name) => change[name] != null)) return;
    this.picked = only({ ...address, ...filtered(change, (name) => change[name] === null) }, ["model", "stack", ...HEAD]);
    for (const other of Object.values(this.pages)) other.lacksPick = other !== page;
  }

  isReload(address) {
    return JSON.stringify(this.pages[pageKey(address)]?.address) === JSON.stringify(address);
  }

  // The address of another page: as it was left, but with the present model, input and look.
  addressOf(page, present, carried) {
    const shared = { ...only(present, carried), page };
    const { address: left, rules, lacksPick } = this.pages[pageKey(shared)] ?? {};
    const picked = this.picked?.model === present.model ? (this.picked ?? {}) : {};
    if (!rules) return { ...only(picked, ["stack", ...HEAD]), ...shared };
    const value = (address, name) => address[name] ?? rules.defaults[name] ?? "";
    const stale = rules.tied_to.flatMap(([inputs, names]) =>
      inputs.every((input) => value(left, input) === value(present, input)) ? [] : names,
    );
    const own = filtered(left, (name) => !carried.includes(name) && !stale.includes(name));
    const follows = rules.shares_head && (lacksPick || stale.includes("head"));
    return { ...own, ...(follows && only(picked, HEAD)), ...shared };
  }
}

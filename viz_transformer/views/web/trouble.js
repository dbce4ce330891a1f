// Says what has gone wrong between page and server, where no reply can say it.

import { el } from "./dom.js";

export class Trouble {
  element = Object.assign(el("p", "paragraph error trouble"), { hidden: true, role: "alert" });
  passing = ""; // until the server answers
  lasting = ""; // until the user does something else

  show(changes) {
    const { passing, lasting } = Object.assign(this, changes);
    const text = `${passing} ${lasting}`.trim();
    if (text === this.element.textContent) return;
    Object.assign(this.element, { hidden: !text, textContent: text });
  }
}

// The server did not answer, or no longer has an array that its answer names. Asking again helps.
export class NoAnswer extends Error {}

// A browser never asks twice for a module that it failed to fetch, so only a reload helps.
export class NoModule extends NoAnswer {}

// A server that came back as another version has these modules, and its arrays, at a new address.
// One that came back with a password has forgotten who gave it, and its first page asks again.
export async function reloadIfNeeded(lacksModule) {
  const own = await fetch(import.meta.url, { method: "HEAD", cache: "no-store" }).catch(() => null);
  if ([401, 404].includes(own?.status) || (own?.ok && lacksModule)) location.reload();
}

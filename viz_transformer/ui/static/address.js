// The address bar, and changes to it that were made on an out-of-date page.

const BURST = 30;
const MS_PER_CALL = 500;
const ROUTE = ["page", "model"];

// Rate-limits history calls with a token bucket. Chromium drops those past 200 in 10 seconds, and
// Safari throws past 100, which a dragged slider or a held key soon reaches.
export class Address {
  pending = null; // {search, replace}: the newest address, until it may be written
  allowance = BURST;
  countedAt = performance.now();

  read() {
    return this.pending?.search ?? location.search;
  }

  write(search, replace) {
    this.pending = { search, replace: replace && (this.pending?.replace ?? true) };
    this.flush();
  }

  // After Back or Forward, a pending address belongs to an entry that the user has left.
  dropPending() {
    this.pending = null;
  }

  flush() {
    clearTimeout(this.timer);
    if (!this.pending) return;
    const now = performance.now();
    this.allowance = Math.min(BURST, this.allowance + (now - this.countedAt) / MS_PER_CALL);
    this.countedAt = now;
    if (this.allowance < 1) {
      this.timer = setTimeout(() => this.flush(), (1 - this.allowance) * MS_PER_CALL);
      return;
    }
    const { search, replace } = this.pending;
    [this.pending, this.allowance] = [null, this.allowance - 1];
    history[replace ? "replaceState" : "pushState"](null, "", `${location.pathname}?${new URLSearchParams(search)}`);
  }
}

// A control's change is relative to the address that it was drawn for, and the address may have
// moved on. Gives the change that the user means, or null if they have left that page or model.
// `carried` names the parameters that mean the same on every page.
export function rebase(change, drawnFor, present, carried = []) {
  const leadsAway = (other) => ROUTE.some((name) => name in other && (other[name] ?? null) !== (present[name] ?? null));
  const isLocal = (name) => !carried.includes(name);
  if (leadsAway(change)) {
    const addedSince = Object.keys(present).filter((name) => isLocal(name) && drawnFor[name] == null);
    return { ...Object.fromEntries(addedSince.map((name) => [name, null])), ...change };
  }
  const hasLeft = leadsAway({ page: null, model: null, ...drawnFor });
  return hasLeft && Object.keys(change).some((name) => isLocal(name) && change[name] !== null) ? null : change;
}

// The address bar. Chromium drops history calls past 200 in 10 seconds, and Safari throws past 100,
// which a dragged slider or a held key soon reaches. So calls are rationed (a token bucket), and
// the newest address waits here for its turn.

const BURST = 30;
const MS_A_CALL = 500;

export class Address {
  waiting = null; // {search, replace}
  allowance = BURST;
  countedAt = performance.now();

  read() {
    return this.waiting?.search ?? location.search;
  }

  write(search, replace) {
    this.waiting = { search, replace: replace && (this.waiting?.replace ?? true) };
    this.flush();
  }

  // After Back or Forward, what is waiting belongs to an entry that the user has left.
  abandon() {
    this.waiting = null;
  }

  flush() {
    clearTimeout(this.timer);
    if (!this.waiting) return;
    const now = performance.now();
    this.allowance = Math.min(BURST, this.allowance + (now - this.countedAt) / MS_A_CALL);
    this.countedAt = now;
    if (this.allowance < 1) {
      this.timer = setTimeout(() => this.flush(), (1 - this.allowance) * MS_A_CALL);
      return;
    }
    const { search, replace } = this.waiting;
    [this.waiting, this.allowance] = [null, this.allowance - 1];
    history[replace ? "replaceState" : "pushState"](null, "", `${location.pathname}?${new URLSearchParams(search)}`);
  }
}

// The banner for errors between page and server, which no reply can report.

import { el } from "../../views/web/dom.js";

export class ErrorBanner {
  element = Object.assign(el("p", "paragraph error banner"), { hidden: true, role: "alert" });
  untilReply = "";
  untilInput = "";

  show(changes) {
    const { untilReply, untilInput } = Object.assign(this, changes);
    const text = `${untilReply} ${untilInput}`.trim();
    if (text === this.element.textContent) return;
    Object.assign(this.element, { hidden: !text, textContent: text });
  }
}

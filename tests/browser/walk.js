// What test_walk.py asks of a page.

const all = (selector) => [...document.querySelectorAll(`#vt :is(${selector})`)];
const isShown = (element) => element.checkVisibility({ visibilityProperty: true });
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
const PATIENCE_MS = 120_000;

function digest(text) {
  let sum = 0;
  for (let index = 0; index < text.length; index++) sum = (31 * sum + text.charCodeAt(index)) | 0;
  return sum;
}

// Not what starts work or sends a file, nor what no link holds: a zoom, pasted rows and uploads.
// Play changes the page with time.
const CONTROLS = `
  .button:not([data-action], .tools *, .share *, .upload *, .media-input *, .write-lesson *, .present, [data-shortcut=" "]),
  .options button, select, .toggle input, .slider input, .numbers input, button.token,
  .field:not(.private, [data-name^="model"], [data-name="base"]) textarea,
  .thumbnails button, .shaded button, .matrix canvas[tabindex], .diagram [tabindex], .of-tree .node .body`;
// A hundred thumbnails should be no likelier than one switch.
const KIN = ".thumbnails, .shelves, .chips, .examples, .control, .figure, .tiles, .lesson-tiles, .table";
const KEEP_THE_HEAD = `
  canvas, .shaded *, :is([data-name=words], [data-name=hide], [data-name=view], [data-name=boost]) *`;

window.walk = {
  // The control that two random numbers choose, with its menu opened.
  choose([first, second, stays]) {
    const groups = new Map();
    for (const control of all(CONTROLS)) {
      if (control.disabled || control.hidden || (stays && control.closest(".masthead"))) continue;
      if (!isShown(control.closest("details")?.querySelector("summary") ?? control)) continue;
      const kin = control.closest(KIN) ?? control;
      groups.set(kin, [...(groups.get(kin) ?? []), control]);
    }
    const among = (list, share) => list[Math.floor(share * list.length)];
    const chosen = among(among([...groups.values()], first), second);
    chosen.closest("details")?.setAttribute("open", "");
    return chosen;
  },

  describe: (control) => ({
    kind: control.type ?? control.localName,
    name: control.closest(".control")?.dataset.name ?? (control.title || control.textContent.slice(0, 30)),
    keeps: [control.matches(KEEP_THE_HEAD) && "large", control.matches(".thumbnails *") && "small"].filter(Boolean),
  }),

  heads: () => ({
    large: all('[data-figure="attention"] .titles b').map((each) => each.textContent),
    small: all(".viewer .thumbnails button").map((each) => each.title),
  }),

  // With nothing in focus, no menu open and no work under way.
  async rest() {
    document.activeElement.blur();
    const isBusy = () => document.querySelector("#vt")?.ariaBusy !== "false" || all("progress").some(isShown);
    for (const end = Date.now() + PATIENCE_MS; isBusy(); await pause(20)) {
      if (Date.now() > end) throw new Error("the page never came to rest");
    }
    all("details").forEach((menu) => (menu.open = false));
  },

  screen: () => ({
    text: all(".page")[0].innerText.split("\n"),
    pixels: all(".stage canvas").filter(isShown).map((each) => [each.closest(".figure").dataset.figure, digest(each.toDataURL())]),
    curves: all(".js-plotly-plot").map(({ data = [] }) => digest(JSON.stringify(data.map(({ x, y }) => [x, y])))),
    values: all("textarea, select, input").map((each) => (each.type === "checkbox" ? each.checked : each.value)),
    chosen: all('[aria-pressed="true"], .selected, .marked').map((each) => each.ariaLabel ?? each.textContent),
  }),
};

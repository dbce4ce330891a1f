// The viewer without a server. Python has put every head's picture into the file, and this only
// looks up the chosen one.

import { App, systemIsDark } from "./app.js";

const content = JSON.parse(document.getElementById("content").textContent);

const group = (style, ...children) => ({ kind: "group", style, children });
const paragraph = (text, style) => text && { kind: "paragraph", text, style };
const figure = (name, picture, more) => {
  return { kind: "figure", name, picture, caption: "", style: "fill", clicks: [], ...more };
};
const choice = (name, value, options, also = {}) => {
  const label = content.labels[name];
  return { kind: "choice", name, label, value, options, also, style: "segments", show_label: false };
};

function respond({ parameters }) {
  const { stack, view: wanted } = { ...content.start, ...parameters };
  const { first, by_query, backdrop, keys, views, captions } = content.stacks[stack];
  const { overview, common, heads } = by_query[parameters.query] ?? first;
  const view = wanted in captions ? wanted : views[0][0];
  const selected = Number(parameters.place ?? overview.selected);
  const head = heads[selected];
  const { positions } = common.rows ?? {};
  const picked = parameters.query && (positions?.indexOf(Number(parameters.query)) ?? Number(parameters.query));
  const marked = picked ?? (stack === content.start.stack ? content.start.row : null);
  const onePicture = views.length === 1; // of a photo or a sound
  const picture = { ...common, ...head, backdrop, preview: head.levels, patch_queries: [] };
  const matrix = {
    ...{ ...picture, view },
    row: marked ?? (view === "text" ? head.row : null),
    focus: marked === null ? null : [marked, marked === head.row ? head.focus[1] : marked],
    notes: view === "lines" ? [...head.notes, content.faint_lines] : head.notes,
  };
  const stacks = Object.entries(content.stacks).map(([name, { label }]) => [name, label]);
  const choices = heads.map((_, place) => ({ place }));
  const small = group(
    "card",
    stacks.length > 1 && choice("stack", stack, stacks, { place: null, query: null }),
    figure("overview", { ...overview, selected, backdrop }, { choices, previews: true }),
  );
  const picks = view === "text" || common.found ? ["query", "key"] : null;
  const large = group(
    "card",
    !onePicture && choice("view", view, views),
    figure("attention", onePicture ? picture : matrix, { caption: captions[view], picks }),
  );
  const answer = paragraph(content.answer && `→ ${content.answer}`, "heading");
  const blocks = [group("row", paragraph(content.text, "heading"), answer), group("viewer", small, large)];
  blocks.push(...content.left_out.map((note) => paragraph(note, "hint")));
  const { words, language } = content;
  return { blocks, words, language, change: {}, drawn: keys };
}

// A frame or a local file may not change its address, so the state stays in memory.
class Standalone extends App {
  canSave = false;
  search = "";

  readAddress() {
    return this.search;
  }

  writeAddress(change) {
    this.search = this.changed(change).toString();
  }
}

document.body.classList.toggle("dark", systemIsDark());
new Standalone(document.getElementById("vt"), { respond, palettes: content.palettes }).start();

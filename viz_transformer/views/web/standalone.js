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
  const { first, by_query, backdrops, keys, views, captions } = content.stacks[stack];
  const { overview, figures } = by_query[parameters.query] ?? first;
  const view = wanted in captions ? wanted : views[0][0];
  const selected = Number(parameters.place ?? overview.selected);
  const onePicture = views.length === 1; // of a photo or a sound
  const comparing = "b" in figures;

  function markedRow({ rows }) {
    if (comparing) return null;
    if (!parameters.query) return stack === content.start.stack ? content.start.row : null;
    return rows.positions?.indexOf(Number(parameters.query)) ?? Number(parameters.query);
  }

  function headFigure([name, { common, heads }]) {
    const head = heads[selected];
    if (head.problem) return paragraph(head.problem, "notice");
    const backdrop = name === "b" ? backdrops.b : backdrops.own;
    const picture = { ...common, ...head, backdrop, preview: head.levels, patch_queries: [] };
    const picks = !comparing && (view === "text" || common.found) ? ["query", "key"] : null;
    const caption = comparing ? "" : captions[view];
    if (onePicture || name === "difference") return figure(name, { ...picture, view: "heatmap" }, { caption, picks });
    const marked = markedRow(common);
    const matrix = {
      ...{ ...picture, view },
      row: marked ?? (view === "text" ? head.row : null),
      focus: marked === null ? null : [marked, marked === head.row ? head.focus[1] : marked],
      notes: view === "lines" ? [...head.notes, content.faint_lines] : head.notes,
    };
    return figure(name, matrix, { caption, picks });
  }

  const stacks = Object.entries(content.stacks).map(([name, { label }]) => [name, label]);
  const choices = overview.thumbnails.map((_, place) => ({ place }));
  const small = group(
    "card",
    stacks.length > 1 && choice("stack", stack, stacks, { place: null, query: null }),
    figure("overview", { ...overview, selected, backdrop: backdrops.own }, { choices, previews: true }),
  );
  const shown = Object.entries(figures).map(headFigure);
  const large = group("card", !onePicture && choice("view", view, views), comparing ? group("compared", ...shown) : shown[0]);
  const headings = content.headings.map(({ side, text, answer }) =>
    group("row", ...[side, text, answer && `→ ${answer}`].map((each) => paragraph(each, "heading"))),
  );
  const blocks = [...headings, group(comparing ? "viewer comparing" : "viewer", small, large)];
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

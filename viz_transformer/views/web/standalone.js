// The standalone viewer, which has no server. Python has put every picture into the page, and this
// only looks up the chosen one.

import { Renderer } from "./renderer.js";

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

function decodingReply(parameters) {
  const { numbers, pruned } = { ...content.start, ...parameters };
  const outputs = content.outputs.flatMap(([search, text]) => [paragraph(search, "label"), paragraph(text || " ", "")]);
  const controls = [
    { kind: "toggle", name: "pruned", label: content.labels.pruned, value: Boolean(Number(pruned)), also: {} },
    choice("numbers", numbers, content.numbers),
  ];
  const tree = figure("tree", content.trees[numbers][Number(pruned)], { caption: content.caption });
  const blocks = [
    group("input row", paragraph(content.text, "heading")),
    group("texts", ...outputs),
    paragraph(content.comparison, "notice"),
    group("card", group("row", ...controls), tree),
  ];
  return { blocks };
}

function traceReply(parameters) {
  const { stack, view: wanted } = { ...content.start, ...parameters };
  const { first, by_query, backdrops, keys, views, captions } = content.stacks[stack];
  const { overview, figures } = by_query[parameters.query] ?? first;
  const view = wanted in captions ? wanted : views[0][0];
  const selected = Number(parameters.place ?? overview.selected);
  const onePicture = views.length === 1; // of an image or of audio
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
    const picks = !comparing && (view === "text" || common.detections) ? ["query", "key"] : null;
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
    group("input row", ...[side, text, answer && `→ ${answer}`].map((each) => paragraph(each, "heading"))),
  );
  const blocks = [...headings, group(comparing ? "viewer comparing" : "viewer", small, large)];
  blocks.push(...content.left_out.map((note) => paragraph(note, "hint")));
  return { blocks, drawn: keys };
}

function picturesReply() {
  const style = content.pictures.length > 1 ? "" : "fill";
  const shown = ([name, picture]) => (picture.kind === "image" ? picture : figure(name, picture, { style }));
  return { blocks: content.pictures.map((each) => group("card", shown(each))) };
}

function respond({ parameters }) {
  const { words, language } = content;
  const reply = content.pictures ? picturesReply : content.trees ? decodingReply : traceReply;
  return { words, language, ...reply(parameters) };
}

// In a frame, this query follows the `color-scheme` of the notebook around it.
const dark = matchMedia("(prefers-color-scheme: dark)");
const setTheme = (isDark) => document.body.classList.toggle("dark", isDark);
dark.onchange = () => setTheme(dark.matches);
setTheme(dark.matches);

const app = new Renderer(document.getElementById("vt"), { respond, palettes: content.palettes });
app.start();

// For vt.Viewer: see ui/static/viewer.js.
addEventListener("message", ({ source, data }) => source === parent && typeof data?.isDark === "boolean" && setTheme(data.isDark));
const sendHeight = () => document.fullscreenElement || parent.postMessage({ height: app.page.offsetHeight }, "*");
new ResizeObserver(sendHeight).observe(app.page);

// The frame around every picture: title, tools, notes, colour bar and caption.
//
// The picture's own painter is `create(app, frame)` in the module of its kind. It returns
// {element, update(picture, block), draw(width, height)}, and if it can zoom, `zoom(factor)` and
// `part()`, which is what a saved figure then shows.

import { painters } from "./blocks.js";
import { button, el } from "./dom.js";
import { saveMenu } from "./save-menu.js";

function colourBar({ scale, any_masked, removed, blank }, app) {
  const stops = app.palette(scale.ramp).filter((_, level) => level % 2 === 0);
  const ramp = el("div", "ramp");
  ramp.style.background = `linear-gradient(to right, ${stops.map((rgb) => `rgb(${rgb})`)})`;
  for (const [fraction, label] of scale.ticks) {
    ramp.appendChild(el("span", "", label)).style.left = `${100 * fraction}%`;
  }
  ramp.classList.toggle("unused", blank || !scale.ticks.length);
  const hatching = [el("span", "hatched swatch"), el("span", "", removed ? app.words.removed : app.words.masked)];
  if (blank) return [...hatching, ramp];
  return [...(any_masked ? hatching : []), el("div", "scale", el("span", "", scale.label), ramp)];
}

export function create(app) {
  const [title, subtitle, tools] = [el("b"), el("span"), el("div", "tools")];
  const [stage, notes, legend] = [el("div", "stage"), el("div", "notes"), el("div", "legend")];
  const caption = el("figcaption");
  const header = el("header", "", el("div", "titles", title, subtitle), tools);
  const footer = el("footer", "", notes, legend);
  const element = el("figure", "", header, stage, footer, caption);
  let block, painter, toolWords, legendShown, size;

  const frame = {
    // Adds what only the painter knows, such as that labels were left out.
    note: (...extra) => (notes.textContent = [...block.picture.notes, ...extra].join(" ")),
  };

  const draw = () => size?.[0] && painter.draw(...size);
  // Reports before the browser paints, so a picture never shows at its previous size.
  new ResizeObserver(([{ contentRect }]) => {
    size = [Math.floor(contentRect.width), Math.floor(contentRect.height)];
    draw();
  }).observe(stage);

  function makeTools() {
    const tool = (sign, name, onClick, style = "") =>
      Object.assign(button(`button quiet ${style}`, onClick, sign), { title: name, ariaLabel: name });
    const fullScreen = () =>
      document.fullscreenElement ? document.exitFullscreen() : element.requestFullscreen();
    return [
      painter.zoom && tool("−", app.words.zoom_out, () => painter.zoom(1 / 1.5), "zoom"),
      painter.zoom && tool("+", app.words.zoom_in, () => painter.zoom(1.5), "zoom"),
      document.fullscreenEnabled && tool("⤢", app.words.full_screen, fullScreen),
      app.canSave && saveMenu(app, block, () => painter.part?.()),
    ].filter(Boolean);
  }

  function redraw() {
    const { picture } = block;
    // An overview stands beside a large picture that shows the same scale.
    const keys = picture.legend?.map(([sign, meaning]) => el("span", "", el("i", "", sign), meaning));
    const wanted = JSON.stringify([picture.legend, picture.scale, picture.any_masked, picture.removed, picture.blank, app.theme]);
    if (wanted !== legendShown) {
      legend.replaceChildren(...(keys ?? (picture.scale ? colourBar(picture, app) : [])));
    }
    legendShown = wanted;
    draw();
  }

  return {
    element,
    redraw,
    update(next) {
      const { picture } = next;
      if (picture.kind !== block?.picture.kind) {
        painter = painters[picture.kind](app, frame);
        stage.replaceChildren(painter.element);
        toolWords = null;
      }
      block = next;
      if (toolWords !== app.words.save) tools.replaceChildren(...makeTools());
      toolWords = app.words.save;
      element.className = `figure of-${picture.kind} ${block.style}`;
      element.dataset.figure = block.name;
      title.textContent = picture.title;
      subtitle.textContent = picture.subtitle;
      caption.textContent = block.caption;
      frame.note();
      painter.update(picture, block);
      redraw();
    },
  };
}

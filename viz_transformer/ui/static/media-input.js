// The bar's image or audio, and the ways to give another: choose, drop, paste or capture it.

import { fetchBlob } from "../../views/web/arrays.js";
import { explain, photograph, record } from "./media-capture.js";
import { button, el } from "../../views/web/dom.js";

const ACCEPTS = { image: "image/*,.heic", audio: "audio/*,.m4a,.webm" };

export function create(app) {
  const input = Object.assign(el("input"), { type: "file", hidden: true });
  const [thumbnail, player] = [el("canvas"), Object.assign(el("audio"), { controls: true })];
  const [choose, capture] = [button("button primary", () => input.click()), button("button", take)];
  const [title, note] = [el("bdi"), el("span")];
  const element = el("div", "media-input", thumbnail, player, choose, capture, el("div", "", title, note), input);
  Object.assign(thumbnail, { role: "img" });
  let block, refusal, shown;

  // A refusal stays until the input changes: merely pointing at a head brings a new reply.
  function say(problem) {
    refusal = problem;
    Object.assign(note, { className: refusal ? "refusal" : "hint", role: refusal ? "alert" : null });
    note.textContent = refusal || block.remark;
  }

  async function send(file) {
    if (!file) return;
    if (file.size > block.max_bytes) return say(block.labels.too_large);
    say(block.refusal); // if this file is refused too, the reply will be no different
    element.ariaBusy = true;
    try {
      const { path } = await app.upload(file);
      app.address.write(app.readAddress(), false); // Python puts the upload into this entry
      app.set({}, { action: `receive ${path}` });
    } catch {
      say(block.labels.upload_failed);
    }
    element.ariaBusy = false;
  }

  async function take() {
    player.pause();
    capture.disabled = true;
    try {
      await send(await (block.takes === "image" ? photograph : record)(element, block));
    } catch (error) {
      say(block.labels[explain(error)]);
    }
    capture.disabled = false;
  }

  async function showInput({ thumbnail: image, sound }) {
    [thumbnail.hidden, player.hidden] = [!image, !sound];
    if (image) {
      Object.assign(thumbnail, { width: image.data.width, height: image.data.height });
      thumbnail.getContext("2d").drawImage(image.data, 0, 0);
    }
    player.pause();
    URL.revokeObjectURL(player.src);
    const bytes = sound && (await fetchBlob(sound).catch(() => null));
    if (bytes && sound === block.sound) player.src = URL.createObjectURL(new Blob([bytes], { type: "audio/wav" }));
  }

  input.onchange = () => (send(input.files[0]), (input.value = "")); // so the same file can come again
  // Anywhere on the page, for as long as this is on it.
  const listening = new AbortController();
  const listen = (type, filesOf, act) => {
    const hear = (event) => {
      if (!element.isConnected) return listening.abort();
      if (!filesOf(event)) return;
      event.preventDefault();
      act?.(filesOf(event));
    };
    document.addEventListener(type, hear, { signal: listening.signal });
  };
  listen("dragover", (event) => event.dataTransfer.types.includes("Files"));
  listen("drop", (event) => event.dataTransfer.files[0], send);
  // Text copied from a document comes with a picture of itself, and in a field the text is meant.
  const pastesText = (event) => event.target.matches?.("textarea") && event.clipboardData.types.includes("text/plain");
  listen("paste", (event) => !pastesText(event) && event.clipboardData.files[0], send);

  return {
    element,
    update(next) {
      block = next;
      input.accept = ACCEPTS[block.takes];
      [choose.textContent, capture.textContent] = [block.labels.choose, block.labels.capture];
      title.textContent = thumbnail.ariaLabel = player.ariaLabel = block.title;
      const wanted = JSON.stringify([block.thumbnail, block.sound]);
      if (wanted !== shown) showInput(block);
      say(block.refusal || (wanted === shown ? refusal : ""));
      shown = wanted;
    },
  };
}

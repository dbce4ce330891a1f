// The camera and the microphone. Each gives a File, or null if the user backs out, and lets go of
// its device at once.

import { button, el } from "../../views/web/dom.js";

const MARGIN_SECONDS = 0.5; // a recorder stops a little late

// Which of the bar's labels explains why there is no stream.
export function explain(error) {
  if (!navigator.mediaDevices?.getUserMedia) return "needs_https";
  if (["NotAllowedError", "SecurityError"].includes(error.name)) return "refused";
  return ["NotFoundError", "OverconstrainedError"].includes(error.name) ? "no_device" : "device_busy";
}

async function using(wanted, work) {
  const stream = await navigator.mediaDevices.getUserMedia(wanted);
  try {
    return await work(stream);
  } finally {
    stream.getTracks().forEach((track) => track.stop());
  }
}

// A modal dialog in `host`, until one of its buttons or Escape closes it. True if confirmed.
function ask(host, content, confirm, labels) {
  const cancel = button("button", () => dialog.close(), labels.cancel);
  const dialog = el("dialog", "capture", content, el("div", "row", confirm, cancel));
  confirm.onclick = () => dialog.close("yes");
  dialog.onkeydown = (event) => event.stopPropagation(); // the page's own keys rest meanwhile
  host.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => (dialog.remove(), resolve(dialog.returnValue === "yes"))));
}

export function photograph(host, { labels }) {
  return using({ video: { width: { ideal: 1280 }, facingMode: "environment" } }, async (stream) => {
    const video = Object.assign(el("video"), { srcObject: stream, muted: true, playsInline: true });
    await video.play();
    const [shoot, canvas] = [button("button primary", null, labels.shoot), el("canvas")];
    shoot.addEventListener("click", () => {
      Object.assign(canvas, { width: video.videoWidth, height: video.videoHeight });
      canvas.getContext("2d").drawImage(video, 0, 0);
    });
    if (!(await ask(host, video, shoot, labels))) return null;
    const blob = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92));
    return new File([blob], "camera.jpg");
  });
}

export function record(host, { labels, max_seconds }) {
  return using({ audio: true }, async (stream) => {
    const recorder = new MediaRecorder(stream);
    const recorded = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
    const [clock, stop] = [el("p", "paragraph large recording"), button("button primary", null, labels.stop)];
    const began = performance.now();
    const tick = () => {
      const seconds = (performance.now() - began) / 1000;
      clock.textContent = `${seconds.toFixed(1)} / ${max_seconds} s`;
      if (seconds >= max_seconds - MARGIN_SECONDS) stop.click();
    };
    const timer = setInterval(tick, 100);
    tick();
    recorder.start();
    const wanted = await ask(host, clock, stop, labels);
    clearInterval(timer);
    if (recorder.state !== "inactive") recorder.stop();
    const blob = await recorded;
    return wanted ? new File([blob], `recording.${blob.type.match(/\/(\w+)/)?.[1] ?? "webm"}`) : null;
  });
}

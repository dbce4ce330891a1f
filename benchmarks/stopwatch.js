// Runs in the measured page. Resolves with the seconds from the next key or click until `ready`
// holds and the frame that shows it has been painted.
window.timeUntil = (ready) =>
  (window.elapsed = new Promise((resolve) => {
    const start = (event) => {
      const check = () =>
        ready()
          ? setTimeout(() => resolve((performance.now() - event.timeStamp) / 1000))
          : requestAnimationFrame(check);
      for (const kind of ["keydown", "click"]) removeEventListener(kind, start, true);
      requestAnimationFrame(check);
    };
    for (const kind of ["keydown", "click"]) addEventListener(kind, start, true);
  }));

window.timeOurs = () => void timeUntil(() => document.querySelector("#vt[data-drawn]"));

window.timePlot = () => {
  const title = () => document.querySelector(".gtitle")?.textContent;
  const before = title();
  timeUntil(() => title() && title() !== before && document.querySelector(".hm image"));
};

window.bytesReceived = () => {
  const entries = performance.getEntriesByType("resource");
  performance.clearResourceTimings();
  return entries.reduce((sum, entry) => sum + entry.decodedBodySize, 0);
};

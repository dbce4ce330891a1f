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

// The next key goes to this address, as a control would.
window.timeAddress = (address) => {
  const go = (event) => {
    window.replied = () => {
      const ends = performance.getEntriesByType("resource").map((entry) => entry.responseEnd);
      return (Math.max(...ends) - event.timeStamp) / 1000;
    };
    performance.clearResourceTimings();
    history.pushState(null, "", `?${new URLSearchParams(address)}`);
    dispatchEvent(new Event("popstate"));
  };
  addEventListener("keydown", go, { once: true });
  timeUntil(() => document.querySelector("#vt[aria-busy=false]:not(:has([data-every]))"));
};

window.timeTextbox = () => {
  const box = document.querySelector("textarea, input[type=text]");
  const before = box.value;
  const watch = (event) => {
    const seconds = (performance.now() - event.timeStamp) / 1000;
    if (box.value === before) setTimeout(watch, 0, event);
    else window.replied = () => seconds;
  };
  addEventListener("keydown", watch, { once: true, capture: true });
  timeUntil(() => box.value !== before);
};

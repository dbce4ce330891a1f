// Runs in the measured page: the seconds from choosing the file `name` until its picture is painted.
window.timeUpload = (name) => {
  const ready = () => document.querySelector("#vt[data-drawn] .media-input bdi")?.textContent === name;
  window.elapsed = new Promise((resolve) => {
    const start = ({ timeStamp }) => {
      const done = () => resolve((performance.now() - timeStamp) / 1000);
      const check = () => (ready() ? setTimeout(done) : requestAnimationFrame(check));
      requestAnimationFrame(check);
    };
    addEventListener("change", start, { once: true, capture: true });
  });
};

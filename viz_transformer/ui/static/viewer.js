// Gradio runs this as the js_on_load of vt.Viewer, with `element`. The viewer's frame is sandboxed,
// so the two exchange messages: it says how tall its content is, and is told the theme.
const frame = () => element.querySelector("iframe");
const sendTheme = () => frame()?.contentWindow.postMessage({ isDark: document.body.classList.contains("dark") }, "*");

new MutationObserver(sendTheme).observe(document.body, { attributeFilter: ["class"] });
addEventListener("message", ({ source, data }) => {
  if (source !== frame()?.contentWindow) return;
  if (data.height) frame().style.height = `${data.height}px`; // in a hidden tab it is 0
  sendTheme();
});

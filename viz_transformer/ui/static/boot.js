// Gradio runs this as the widget's js_on_load, with `element`, `props`, `server` and `upload`.
const module = (name) => import(new URL(`${props.assets}/${name}.js`, document.baseURI));
Promise.all([module("app"), module("visitor")]).then(([{ App }, { identify }]) => {
  const { palettes, words, max_bytes: maxBytes } = props;
  const host = { respond: server.respond, upload, palettes, words, maxBytes, identity: identify() };
  new App(element.querySelector("#vt"), host).start();
});

// Gradio runs this as the widget's js_on_load, with `element`, `props`, `server` and `upload`.
const module = (name) => import(new URL(`${props.assets}/${name}.js`, document.baseURI));
Promise.all([module("app"), module("visitor")]).then(([{ App }, { identify }]) => {
  const { palettes, words, most_bytes: mostBytes } = props;
  const host = { respond: server.respond, upload, palettes, words, mostBytes, identity: identify() };
  new App(element.querySelector("#vt"), host).resumeSession().start();
});

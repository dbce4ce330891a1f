// Gradio runs this as the widget's js_on_load, with `element`, `props`, `server` and `upload`.
const module = (name) => import(new URL(`${props.assets}/${name}.js`, document.baseURI));
Promise.all([module("app"), module("visitor")]).then(([{ App }, { identify }]) => {
  const host = { respond: server.respond, upload, palettes: props.palettes, identity: identify() };
  new App(element.querySelector("#vt"), host).start();
});

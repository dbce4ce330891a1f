// Gradio runs this as the widget's js_on_load, with `element`, `props`, `server` and `upload`.
import(new URL(`${props.assets}/app.js`, document.baseURI)).then(({ App }) =>
  new App(element.querySelector("#vt"), server.respond, upload, props.palettes).start(),
);

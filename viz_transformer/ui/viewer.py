"""`vt.Viewer`: a Gradio output component that shows a `Trace` or a `Decoding`."""

import functools
import hashlib
import html
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr

from viz_transformer.decoding.result import Decoding
from viz_transformer.errors import InputError
from viz_transformer.parse_settings import read_settings
from viz_transformer.strings import Language, Message
from viz_transformer.trace import Trace
from viz_transformer.views.export.save import FileOptions
from viz_transformer.views.export.standalone import notebook_html

STYLE = """
iframe { border-radius: var(--block-radius); }
[role=alert] { padding: var(--block-padding); color: var(--error-text-color); }
"""


class Viewer(gr.HTML):
    """Shows every attention head of a `Trace`, or the search tree of a `Decoding`.

        gr.Interface(model.trace, "text", vt.Viewer()).launch()

    `lang` is "en" or "zh". Other options are those of `gr.HTML`.
    Each result travels as a standalone page, so a demo needs no routes and keeps no state.
    """

    def __init__(
        self,
        value: Trace | Decoding | Callable[..., Trace | Decoding] | None = None,
        *,
        lang: Language = "en",
        **options: Any,
    ) -> None:
        self.lang = read_settings(FileOptions, {"lang": lang}).lang
        script = (Path(__file__).parent / "static" / "viewer.js").read_text(encoding="utf-8")
        defaults: dict[str, Any] = {
            "css_template": STYLE,
            "js_on_load": script,
            "apply_default_css": False,
        }
        super().__init__(value, **defaults | options)

    def postprocess(self, value: Any) -> str:
        if value is None:
            return ""
        if not isinstance(value, Trace | Decoding):
            raise gradio_error(
                Message("notebook.not_a_result", kind=type(value).__name__), self.lang
            )
        return notebook_html(value, self.lang)

    def flag(self, payload: Any, flag_dir: str | Path = "") -> str:
        """Gradio keeps flagged results and cached examples in a CSV file, too small for a page."""
        content = super().flag(payload).encode(errors="replace")
        path = Path(flag_dir) / f"{hashlib.sha256(content).hexdigest()[:20]}.html"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return str(path)

    def read_from_flag(self, payload: str) -> str:
        return payload and Path(payload).read_text(encoding="utf-8")

    def get_config(self) -> dict[str, Any]:  # type: ignore[override]
        """Gradio calls this once the app is built, so all its event listeners are known."""
        app: Any = self
        while app.parent is not None:
            app = app.parent
        for listener in app.fns.values() if isinstance(app, gr.Blocks) else ():
            if self in listener.outputs:
                listener.fn = showing_input_errors(listener.fn, self.lang)
        return super().get_config()


def showing_input_errors(function: Any, language: Language) -> Any:
    """Gradio shows only "Error" for any exception but its own, even for a text that is too long.

    This is for `model.trace` and `model.decode` used as they are, so generators and coroutines,
    which are their author's own code, are left alone.
    """
    is_plain = (inspect.isroutine(function) or isinstance(function, functools.partial)) and not (
        inspect.isgeneratorfunction(function)
        or inspect.iscoroutinefunction(function)
        or inspect.isasyncgenfunction(function)
    )
    if not is_plain or hasattr(function, "shows_input_errors"):
        return function

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except InputError as error:
            raise gradio_error(error.message, language) from error

    vars(wrapper)["shows_input_errors"] = True
    return wrapper


def gradio_error(message: Message, language: Language) -> gr.Error:
    """Gradio reads the message as HTML, and it may quote the user's text."""
    return gr.Error(html.escape(message.render(language)), print_exception=False)

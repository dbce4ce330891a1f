"""What the Share menu offers on this page: all heads as a file, and the Python for the picture."""

from dataclasses import asdict

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.trace import Trace
from viz_transformer.ui.components.sharing import call
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.attention.compare import side_b
from viz_transformer.ui.pages.attention.state import AttentionState
from viz_transformer.ui.server.media import sample_finder
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.export.arrays import trace_npz
from viz_transformer.views.export.standalone import trace_page
from viz_transformer.views.specs.base import Provenance

MAX_NPZ_BYTES = 250_000_000  # it passes through the memory of the server and of the browser


class Code(str):
    """Goes into the Python lines as it is, without quotes."""

    __repr__ = str.__str__


def add_share_items(page: AttentionState) -> None:
    context = page.context
    other = other_trace(page)
    context.files["save html"] = Message("attention.save_html")
    if context.action == "save html":
        content = trace_page(page.trace, page.selection, context.language, other).encode()
        name = Provenance(page.trace.model).file_name(
            "comparison" if other else "attention", "html"
        )
        context.send_file(name, content)
    label = Message("attention.save_npz")
    if other:
        add_npz_item(context, "save npz", Message("attention.side_a", title=label), page.trace, "a")
        add_npz_item(context, "save npz of b", Message("attention.side_b", title=label), other, "b")
    else:
        add_npz_item(context, "save npz", label, page.trace, "attention")
    if not page.options.comparing:
        context.python_lines = python_lines(page)


def other_trace(page: AttentionState) -> Trace | None:
    try:
        return side_b(page).trace if page.options.comparing else None
    except InputError:
        return None  # the page says why, and shows no B either


def add_npz_item(
    context: RequestContext, action: str, label: Message, trace: Trace, name: str
) -> None:
    if trace.nbytes <= MAX_NPZ_BYTES:
        context.files[action] = label
        if context.action == action:
            context.send_file(Provenance(trace.model).file_name(name, "npz"), trace_npz(trace))


def python_lines(page: AttentionState) -> list[str]:
    trace, defaults = page.trace, asdict(Selection())
    inputs: dict[str, object] = {
        "pair": trace.pair,
        "target": page.options.target,
        "ablate": [tuple(head) for head in trace.ablated],
        "norms": page.selection.norms,
    }
    chosen = {name: v for name, v in asdict(page.selection).items() if v != defaults[name]}
    if page.context.language != "en":
        chosen["lang"] = page.context.language
    imports = []
    if media := page.context.media_file:
        file = media.name
        if not page.context.upload:
            module, function, options = sample_finder(media.kind, file)
            imports = [f"from {module} import {function}", ""]
            file = Code(call(function, file, **options))
        inputs = {media.kind: file, **inputs}
    texts = [trace.text] if "text" in page.context.inputs else []
    model = call("vt.load", page.context.model_name)
    if language := page.context.spoken_language:
        model = call(f"{model}.in_language", language)
    if page.model.info.languages:
        model = call(f"{model}.in_language", *page.model.info.translates)
    return [
        *imports,
        f"model = {model}",
        "trace = " + call("model.trace", *texts, **{n: v for n, v in inputs.items() if v}),
        call("trace.save", "attention.svg", **chosen),
    ]

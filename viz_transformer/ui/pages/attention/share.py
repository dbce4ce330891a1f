"""What the Share menu offers on this page: all heads as a file, and the Python for the picture."""

from dataclasses import asdict

from viz_transformer.strings import Message
from viz_transformer.ui.media import sample_finder
from viz_transformer.ui.pages.attention.state import Page
from viz_transformer.ui.sharing import call
from viz_transformer.views.export import FileOptions, trace_bytes
from viz_transformer.views.pictures import Source
from viz_transformer.views.selection import Selection

MAX_NPZ_BYTES = 250_000_000  # it passes through the memory of the server and of the browser


class Code(str):
    """Goes into the Python lines as it is, without quotes."""

    __repr__ = str.__str__


def offer_to_share(page: Page) -> None:
    visit = page.visit
    formats = ("html", "npz") if page.trace.nbytes <= MAX_NPZ_BYTES else ("html",)
    for file_format in formats:
        visit.files[f"save {file_format}"] = Message(f"attention.save_{file_format}")
        if visit.action == f"save {file_format}":
            options = FileOptions(visit.language)
            content = trace_bytes(page.trace, file_format, page.selection, options)
            visit.send_file(Source(page.trace.model).file_name("attention", file_format), content)
    if not page.options.comparing:
        visit.python_lines = python_lines(page)


def python_lines(page: Page) -> list[str]:
    trace, defaults = page.trace, asdict(Selection())
    inputs: dict[str, object] = {
        "pair": trace.pair,
        "target": page.options.target,
        "ablate": [tuple(head) for head in trace.ablated],
    }
    chosen = {name: v for name, v in asdict(page.selection).items() if v != defaults[name]}
    if page.visit.language != "en":
        chosen["lang"] = page.visit.language
    imports = []
    if medium := page.visit.medium:
        file = medium.name
        if not page.visit.upload:
            module, function, options = sample_finder(medium.kind, file)
            imports = [f"from {module} import {function}", ""]
            file = Code(call(function, file, **options))
        inputs = {medium.kind: file, **inputs}
    texts = [trace.text] if "text" in page.visit.inputs else []
    model = call("vt.load", page.visit.model_name)
    if language := page.visit.spoken_language:
        model = call(f"{model}.in_language", language)
    return [
        *imports,
        f"model = {model}",
        "trace = " + call("model.trace", *texts, **{n: v for n, v in inputs.items() if v}),
        call("trace.save", "attention.svg", **chosen),
    ]

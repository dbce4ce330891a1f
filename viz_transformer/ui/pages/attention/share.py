"""What the Share menu offers on this page: all heads as a file, and the Python for the picture."""

from dataclasses import asdict

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.trace import Trace
from viz_transformer.ui.media import sample_finder
from viz_transformer.ui.pages.attention.compare import side_b
from viz_transformer.ui.pages.attention.state import Page
from viz_transformer.ui.sharing import call
from viz_transformer.ui.visit import Visit
from viz_transformer.views.numbers import trace_npz
from viz_transformer.views.pictures import Source
from viz_transformer.views.selection import Selection
from viz_transformer.views.standalone import standalone_page

MAX_NPZ_BYTES = 250_000_000  # it passes through the memory of the server and of the browser


class Code(str):
    """Goes into the Python lines as it is, without quotes."""

    __repr__ = str.__str__


def offer_to_share(page: Page) -> None:
    visit = page.visit
    other = other_trace(page)
    visit.files["save html"] = Message("attention.save_html")
    if visit.action == "save html":
        content = standalone_page(page.trace, page.selection, visit.language, other).encode()
        name = Source(page.trace.model).file_name("comparison" if other else "attention", "html")
        visit.send_file(name, content)
    label = Message("attention.save_npz")
    if other:
        offer_npz(visit, "save npz", Message("attention.side_a", title=label), page.trace, "a")
        offer_npz(visit, "save npz of b", Message("attention.side_b", title=label), other, "b")
    else:
        offer_npz(visit, "save npz", label, page.trace, "attention")
    if not page.options.comparing:
        visit.python_lines = python_lines(page)


def other_trace(page: Page) -> Trace | None:
    try:
        return side_b(page).trace if page.options.comparing else None
    except InputError:
        return None  # the page says why, and shows no B either


def offer_npz(visit: Visit, action: str, label: Message, trace: Trace, name: str) -> None:
    if trace.nbytes <= MAX_NPZ_BYTES:
        visit.files[action] = label
        if visit.action == action:
            visit.send_file(Source(trace.model).file_name(name, "npz"), trace_npz(trace))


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
    if page.model.info.languages:
        model = call(f"{model}.in_language", *page.model.info.translates)
    return [
        *imports,
        f"model = {model}",
        "trace = " + call("model.trace", *texts, **{n: v for n, v in inputs.items() if v}),
        call("trace.save", "attention.svg", **chosen),
    ]

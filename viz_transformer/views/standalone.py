"""The viewer as one HTML file that needs no server and no network. Notebooks show the same."""

import base64
import html
import json
import math
import re
from dataclasses import replace
from importlib.resources import files
from string import Template
from typing import Any

from viz_transformer.errors import InputError
from viz_transformer.strings import Language, Message
from viz_transformer.trace import Trace
from viz_transformer.views.attention import ShownStack, default_stack, meaningful_answer
from viz_transformer.views.colours import palettes
from viz_transformer.views.overview import HeadGrid
from viz_transformer.views.pictures import View
from viz_transformer.views.selection import Selection
from viz_transformer.views.wire import Encoder, painter_words

MAX_BYTES = 25_000_000
BYTES_A_CELL = 5 * 4 / 3  # a colour level and a float32, in base64
STYLES = ("app.css", "controls.css", "figures.css", "attention.css")
MODULES = ("standalone.js", "figure.js", "matrix.js", "overview.js")  # and what they import
VIEWS: tuple[View, ...] = ("heatmap", "lines", "text")


def static(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def import_map() -> str:
    """Each module as a data URL. Those have no folder, so "./dom.js" becomes "vt/dom.js"."""
    urls: dict[str, str] = {}
    waiting = list(MODULES)
    while waiting:
        name = waiting.pop()
        if f"vt/{name}" not in urls:
            source = static(name)
            waiting += re.findall(r'from "\./([\w.-]+)"', source)
            code = re.sub(r"""(from "|import\(`)\./""", r"\1vt/", source).encode()
            urls[f"vt/{name}"] = f"data:text/javascript;base64,{base64.b64encode(code).decode()}"
    return json.dumps({"imports": urls})


def stack_pictures(shown: ShownStack, selection: Selection, grid: HeadGrid) -> dict[str, Any]:
    """The overview and every head. What the heads have in common is sent once."""
    chosen = shown.resolve(selection)
    overview, places = grid.by_layer(chosen)
    common = shown.matrix(replace(chosen, view="heatmap")).wire()
    common["kind"] = "matrix"

    def head(layer: Any, head: Any) -> dict[str, object]:
        picture = shown.matrix(replace(chosen, layer=layer, head=head, view="text"))
        own = {name: getattr(picture, name) for name in ("title", "notes", "row", "values")}
        return own | {"levels": picture.levels()}

    return {
        "label": Message(f"attention.stack_{shown.name}"),
        "overview": overview,
        "common": common | dict.fromkeys(["values", "levels", "preview"]),
        "heads": [place and head(*place) for place in places],
        "captions": {view: shown.caption(replace(chosen, view=view), False) for view in VIEWS},
    }


def check_size(stacks: list[ShownStack]) -> None:
    shapes = [shown.stack.weights.shape for shown in stacks]
    size = BYTES_A_CELL * sum((layers * (heads + 1) + 1) * q * k for layers, heads, q, k in shapes)
    room = MAX_BYTES - 1_000_000 * len(stacks)  # for the thumbnails and the scripts
    if size > room:
        fitting = int(max(shape[3] for shape in shapes) * math.sqrt(room / size))
        raise InputError("errors.too_large_for_html", limit=MAX_BYTES / 1e6, tokens=fitting)


def standalone_page(trace: Trace, selection: Selection, language: Language = "en") -> str:
    first = selection.stack or default_stack(trace)
    trace.stack(first)
    others = replace(selection, layer=None, head=None, query=None, key=None)
    selections = {
        name: replace(selection if name == first else others, stack=name)
        for name in trace.stacks
        if name == first or not (selection.rollout and name == "cross")
    }
    shown = {name: ShownStack.of(trace, chosen) for name, chosen in selections.items()}
    check_size(list(shown.values()))
    content = {
        "text": " ".join(filter(None, [trace.text, trace.pair])),
        "answer": answer.text if (answer := meaningful_answer(trace)) else "",
        "start": {"stack": first, "view": selection.view, "query": selection.query},
        "stacks": {
            name: stack_pictures(stack, selections[name], HeadGrid.of(trace, stack, selection))
            for name, stack in shown.items()
        },
        "views": [(view, Message(f"attention.view_{view}")) for view in VIEWS],
        "labels": {name: Message(f"attention.{name}") for name in ("stack", "view")},
        "faint_lines": Message("picture.faint_lines"),
        "words": painter_words(),
        "language": language,
        "palettes": palettes(),
    }
    encoded = json.dumps(Encoder(language).encode(content), separators=(",", ":"))
    return Template(static("standalone.html")).substitute(
        title=html.escape(f"{trace.model}: {trace.text[:60]}"),
        styles="\n".join(map(static, STYLES)),
        import_map=import_map(),
        content=encoded.replace("<", "\\u003c"),  # so that no token can end the script
    )


def notebook_html(trace: Trace) -> str:
    """In a frame of its own, so that several viewers and the notebook leave each other alone."""
    try:
        page = standalone_page(trace, Selection())
    except InputError as too_large:
        return f"<p>{html.escape(str(too_large))}</p>"
    style = "width: 100%; height: 620px; border: 0"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'

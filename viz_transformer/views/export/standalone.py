"""The standalone viewer: a trace or a decoding as one HTML page that needs no server or network.

Notebooks and `vt.Viewer` show the same page in a frame.
"""

import base64
import html
import json
import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from importlib.resources import files
from string import Template
from typing import Any, get_args

from viz_transformer.analysis.difference import counterpart
from viz_transformer.analysis.heads import is_text
from viz_transformer.decoding.comparison import explain
from viz_transformer.decoding.result import Decoding
from viz_transformer.errors import InputError
from viz_transformer.strings import Language, Message, Text
from viz_transformer.tasks import TASKS
from viz_transformer.trace import Trace
from viz_transformer.views.builders.attention import StackView, default_stack, meaningful_answer
from viz_transformer.views.builders.captions import stack_name
from viz_transformer.views.builders.decoding import Numbers, TreeOptions, search_tree
from viz_transformer.views.builders.difference import difference
from viz_transformer.views.builders.overview import HeadGrid
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.builders.stack_view import stack_view
from viz_transformer.views.export.serialization import (
    JsonSerializer,
    OnDemand,
    painter_strings,
    payload,
)
from viz_transformer.views.specs.base import Picture
from viz_transformer.views.specs.colours import palettes
from viz_transformer.views.specs.media import Overlay

MAX_BYTES = 25_000_000
BYTES_PER_CELL = 5 * 4 / 3  # a colour level and a float32, in base64
MAX_SIDE_BYTES = 6_000_000  # for an image or audio stack that was not asked for
STYLES = ("base", "controls", "figures", "attention", "tree", "predictions", "shaded", "standalone")
TRACE_PAINTERS = ("matrix", "overview", "overlay", "timeline")
FRAME_HEIGHT = 620  # pixels
AROUND_TREE = 340  # pixels, for the texts and the controls
PER_HEAD = (  # the attributes of a picture that differ from head to head
    *("title", "subtitle", "notes", "row", "focus", "values", "levels", "peaks", "scale"),
    *("removed", "blank", "any_masked"),
)

Draw = Callable[[Selection], Picture]


def static(name: str) -> str:
    return (files("viz_transformer.views") / "web" / name).read_text(encoding="utf-8")


def import_map(painters: Sequence[str]) -> str:
    """Each module as a data URL. Those have no folder, so "./dom.js" becomes "vt/dom.js"."""
    urls: dict[str, str] = {}
    waiting = [f"{name}.js" for name in ("standalone", "figure", *painters)]
    while waiting:
        name = waiting.pop()
        if f"vt/{name}" not in urls:
            source = static(name)
            waiting += re.findall(r'from "\./([\w.-]+)"', source)
            code = re.sub(r"""(from "|import\(`)\./""", r"\1vt/", source).encode()
            urls[f"vt/{name}"] = f"data:text/javascript;base64,{base64.b64encode(code).decode()}"
    return json.dumps({"imports": urls})


def head_pictures(
    trace: Trace, shown: StackView, chosen: Selection, other: StackView | None = None
) -> dict[str, Any]:
    """The overview, and each figure's picture for every head."""
    overview, places = HeadGrid.of(trace, shown, chosen).by_layer(chosen)
    view = "text" if "text" in shown.views else chosen.view  # it also chooses a row to show
    heads = [p and replace(chosen, layer=p[0], head=p[1], view=view) for p in places]
    figures = compared(shown, other) if other else {"attention": shown.picture}
    return {
        "overview": replace(overview, backdrop=None),
        "figures": {name: for_each_head(draw, heads) for name, draw in figures.items()},
    }


def compared(a: StackView, b: StackView) -> dict[str, Draw]:
    """The figures of a comparison. A position need not name the same token in both."""
    is_words = "text" in a.views and "text" in b.views

    def side(name: str, shown: StackView, selection: Selection) -> Picture:
        selection = replace(selection, query=None, key=None)
        # The Sentence view shows one row, which should be the same token's on both sides.
        if shown is b and is_words and (row := a.matrix(selection).row) is not None:
            row = counterpart(a.stack.queries, b.stack.queries, row)
            selection = replace(selection, query=b.rows.shown[row][0])
        picture = shown.picture(replace(selection, stack=shown.name))
        return replace(picture, title=Message(f"attention.side_{name}", title=picture.title))

    def change(selection: Selection) -> Picture:
        unmarked = replace(selection, query=None, key=None)
        return difference(a, b, a.matrix(unmarked), b.matrix(unmarked))

    sides: dict[str, Draw] = {"a": partial(side, "a", a), "b": partial(side, "b", b)}
    return sides | {"difference": change} if is_words else sides


def for_each_head(draw: Draw, heads: Sequence[Selection | None]) -> dict[str, Any]:
    """What the heads have in common is sent once. One that B lacks gets a sentence instead."""
    common: dict[str, object] = {}

    def head(selection: Selection) -> dict[str, object]:
        try:
            sent = payload(draw(selection))
        except InputError as error:
            return {"problem": error.message}
        common.update(sent | dict.fromkeys([*PER_HEAD, "preview", "backdrop"]))
        return {name: unwrapped(sent[name]) for name in PER_HEAD if name in sent}

    return {"heads": [selection and head(selection) for selection in heads], "common": common}


def unwrapped(value: object) -> object:
    return value.array if isinstance(value, OnDemand) else value


def stack_pictures(
    trace: Trace, shown: StackView, selection: Selection, other: StackView | None
) -> dict[str, Any]:
    """An image comes with the chosen query and those of its boxes: all would be far too many."""
    chosen = shown.resolve(selection)
    views = shown.views if "text" in shown.views else {chosen.view: shown.views[chosen.view]}
    first = shown.picture(chosen)
    boxes = first.detections if isinstance(first, Overlay) and not other else ()
    return {
        "label": stack_name(shown.name),
        "backdrops": {"own": shown.backdrop, "b": other and other.backdrop},
        "keys": len(shown.stack.keys),
        "first": head_pictures(trace, shown, chosen, other),
        "by_query": {
            box.query: head_pictures(trace, shown, replace(chosen, query=box.query))
            for box in boxes
        },
        "views": list(views.items()),
        "captions": {view: shown.caption(replace(chosen, view=view), False) for view in views},  # type: ignore[arg-type]
    }


def size_in_file(shown: StackView, selection: Selection) -> float:
    layers, heads = shown.stack.weights.shape[:2]
    picture: Any = shown.picture(selection)
    copies = 1 + len(getattr(picture, "detections", ()))
    return BYTES_PER_CELL * (layers * (heads + 1) + 1) * picture.values.size * copies


def check_size(trace: Trace, sizes: Collection[float]) -> None:
    room = MAX_BYTES - 1_000_000 * len(sizes)  # for the thumbnails and the scripts
    if sum(sizes) <= room:
        return
    if trace.photo or trace.sound:
        raise InputError("overlay.too_large_for_html", limit=MAX_BYTES / 1e6)
    longest = max(len(stack.keys) for stack in trace.by_stack.values())
    fitting = int(longest * math.sqrt(room / sum(sizes)))
    raise InputError("errors.too_large_for_html", limit=MAX_BYTES / 1e6, tokens=fitting)


def side_b(other: Trace, selection: Selection) -> StackView:
    """The other trace's stack of the same name, or else its default one."""
    stack = selection.stack if selection.stack in other.stacks else None
    return stack_view(other, replace(selection, stack=stack))


def heading(trace: Trace, side: str = "") -> dict[str, Text]:
    answer = meaningful_answer(trace)
    text = " ".join(filter(None, [trace.text, trace.pair]))
    shown = TASKS[answer.task].readable(answer.text) if answer else ""
    return {"side": side, "text": text, "answer": shown}


def trace_page(
    trace: Trace, selection: Selection, language: Language = "en", other: Trace | None = None
) -> str:
    """With `other`, each head stands beside that trace's, and their difference."""
    first = selection.stack or default_stack(trace)
    trace.stack(first)
    others = replace(selection, layer=None, head=None, query=None, key=None)
    selections = {
        name: replace(selection if name == first else others, stack=name)
        for name in trace.stacks
        if name == first or not (selection.rollout and name == "cross")
    }
    shown = {name: stack_view(trace, chosen) for name, chosen in selections.items()}
    sizes = {name: size_in_file(shown[name], chosen) for name, chosen in selections.items()}
    beside = {name: side_b(other, chosen) if other else None for name, chosen in selections.items()}
    for name, b in beside.items():
        sizes[name] += 2 * size_in_file(b, Selection(b.name)) if b else 0
    left_out = [
        name
        for name, size in sizes.items()
        if name != first and size > MAX_SIDE_BYTES and not is_text(trace, name)
    ]
    check_size(trace, [size for name, size in sizes.items() if name not in left_out])
    content = {
        "headings": [heading(trace, "A"), heading(other, "B")] if other else [heading(trace)],
        "start": {"stack": first, "view": selection.view, "row": shown[first].marked(selection)[0]},
        "stacks": {
            name: stack_pictures(trace, stack, selections[name], beside[name])
            for name, stack in shown.items()
            if name not in left_out
        },
        "left_out": [Message("overlay.left_out", stack=name) for name in left_out],
        "labels": {name: Message(f"attention.{name}") for name in ("stack", "view")},
        "faint_lines": shown[first].faint_lines,
    }
    return page(f"{trace.model}: {trace.text[:60]}", content, TRACE_PAINTERS, language)


def decoding_page(result: Decoding, options: TreeOptions, language: Language = "en") -> str:
    """The outputs and the search tree, with the tree drawn for every setting of its controls."""
    kinds = get_args(Numbers)
    content = {
        "text": result.text,
        "outputs": [
            (Message(f"decoding.{method}"), output.text)
            for method, output in result.outputs.items()
        ],
        "comparison": explain(result),
        "start": {"numbers": options.numbers, "pruned": int(options.pruned)},
        "trees": {
            numbers: [
                search_tree(result, replace(options, numbers=numbers, pruned=pruned))
                for pruned in (False, True)
            ]
            for numbers in kinds
        },
        "numbers": [(numbers, Message(f"decoding.show_{numbers}")) for numbers in kinds],
        "labels": {
            "numbers": Message("decoding.numbers"),
            "pruned": Message("decoding.show_pruned"),
        },
        "caption": Message("notebook.read_tree"),
    }
    return page(f"{result.model}: {result.text[:60]}", content, ["tree"], language)


def page(title: str, content: dict[str, Any], painters: Sequence[str], language: Language) -> str:
    shared = {"words": painter_strings(), "language": language, "palettes": palettes()}
    encoded = json.dumps(JsonSerializer(language).encode(content | shared), separators=(",", ":"))
    return Template(static("standalone.html")).substitute(
        title=html.escape(title),
        styles="\n".join(static(f"{name}.css") for name in STYLES),
        import_map=import_map(painters),
        content=encoded.replace("<", "\\u003c"),  # so that no token can end the script
    )


def notebook_html(result: Trace | Decoding, language: Language = "en") -> str:
    """The viewer in a sandboxed iframe, so that it and the page around it leave each other alone.

    A result that is too large gives a paragraph that says so.
    """
    try:
        if isinstance(result, Trace):
            document, height = trace_page(result, Selection(), language), FRAME_HEIGHT
        else:
            document = decoding_page(result, TreeOptions(), language)
            height = round(search_tree(result).height) + AROUND_TREE
    except InputError as too_large:
        return f'<p role="alert">{html.escape(too_large.message.render(language))}</p>'
    return in_frame(document, result.model, height)


def in_frame(document: str, title: str, height: int) -> str:
    style = f"display: block; width: 100%; height: {height}px; border: 0"
    return (
        f'<iframe title="{html.escape(title)}" sandbox="allow-scripts" allow="fullscreen *"'
        f' style="{style}" srcdoc="{html.escape(document)}"></iframe>'
    )

"""The masthead and the bar above every page: the tabs, the model, the input and its examples."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Literal

from viz_transformer.models import catalog
from viz_transformer.paths import short_name
from viz_transformer.strings import Language, Message, Text
from viz_transformer.training.runs import messages
from viz_transformer.training.runs.folder import Run
from viz_transformer.ui.components import suggestions
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Change,
    Choice,
    Fold,
    Group,
    Paragraph,
    TextField,
)
from viz_transformer.ui.components.media_input import media_input
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.parameters import APPEARANCE, HEAD, LANGUAGES, LESSON, PAGES
from viz_transformer.ui.server.media import Kind

SECTIONS = ("runs", "ready", "image", "audio", "hub")  # the picker's headings
LANGUAGE_NAMES = {
    "zh": "中文",
    "en": "English",
    "ja": "日本語",
    "de": "Deutsch",
    "fr": "Français",
    "es": "Español",
}


@dataclass(frozen=True)
class Appearance:
    lang: Language | None = None
    theme: Literal["light", "dark"] | None = None
    present: bool = False


def reset_except(context: RequestContext, *names: str) -> dict[str, None]:
    """The change that removes every parameter but these, the appearance and the open lesson."""
    present = (*context.parameters, *HEAD)  # the page may yet write its head into the address
    return {name: None for name in present if name not in (*names, *APPEARANCE, *LESSON)}


def switch_model(context: RequestContext, name: str) -> Change:
    """The user's own text and upload are kept. An example is replaced by the new model's."""
    entry, kept = catalog.find(name), ["page", "view", "upload"]
    is_alike = context.inputs == (entry.inputs if entry else ("text",))  # a sentence is no caption
    if is_alike and context.text.strip() and all(context.text != e.text for e in context.examples):
        kept.append("text")
    if entry and "audio" in entry.inputs:
        kept.append("language")
    if entry and any(e.sample == context.parameters.get("sample") for e in entry.examples):
        kept.append("sample")
    change: dict[str, str | None] = {**reset_except(context, *kept), "model": name}
    if "text" in kept and suggestions.needs_opposite_direction(name, context.text):
        change["direction"] = "kept"  # the user's own choice must not be switched away again
    return change


def masthead(context: RequestContext, share_menu: Block) -> Block:
    page = context.parameters.get("page") or PAGES[0]
    tabs = {name: Message(f"app.page_{name}") for name in PAGES}
    languages = {"en": "EN", "zh": "中文"}
    themes = {"": Message("app.theme_auto")} | {
        theme: Message(f"app.theme_{theme}") for theme in ("light", "dark")
    }
    theme = context.parameters.get("theme", "")
    settings = [
        share_menu,
        Button(Message("app.present"), {"present": True}, style="present"),
        Choice("theme", Message("app.theme"), theme, themes, "menu"),
        Choice("lang", Message("app.language"), context.language, languages, show_label=False),
    ]
    return Group(
        "masthead row",
        [
            Paragraph("viz-transformer", "brand"),
            Choice("page", Message("app.pages"), page, tabs, "tabs", False),
            Group("row end", settings),
        ],
    )


def input_bar(
    context: RequestContext, tied_to_text: Collection[str], on_run: Change | None = None
) -> Block:
    """`tied_to_text` names the page's parameters that a new text makes meaningless.

    `on_run` is changed also if the text is the same.
    """
    reset: Change = dict.fromkeys(["target", *tied_to_text])
    if kind := context.media_kind:
        return media_bar(context, kind, reset)
    reset, switch_to = {**reset, "direction": None}, partial(switch_model, context)
    suggestions.switch_direction(context, reset)
    text = TextField(
        "text",
        Message("app.text"),
        context.text,
        placeholder=Message("app.text_placeholder"),
        show_label=False,
        submit=Message("app.run"),
        style="main",
        also={**reset, **(on_run or {}), "pair": context.pair or None},
    )
    examples = [
        Button(
            example.label,
            {**(reset if example.text != context.text else {}), **(on_run or {})}
            | {"text": example.text, "pair": example.pair or None},
            style="chip selected" if example.text == context.text else "chip",
        )
        for example in context.examples
    ]
    fields = [text, pair_field(context, reset) if shows_pair(context) else None]
    chips = Group("examples row", [*examples, suggestions.larger_model(context, switch_to)])
    notice = suggestions.script_notice(context, switch_to)
    return Group(
        "bar row",
        [
            model_picker(context),
            language_menus(context, reset),
            Group("column grow", fields),
            chips,
            notice,
        ],
    )


def model_bar(context: RequestContext) -> Block:
    """For a view that reads no text."""
    return Group("bar row", [model_picker(context)])


def media_bar(context: RequestContext, kind: Kind, reset: Change) -> Block:
    media = media_input(context, kind, reset)  # first, since a new upload changes the address
    own_input_removed = {"upload": context.uploads_with(None), "text": None}
    examples = [
        Button(
            example.label,
            {**reset, **own_input_removed, "sample": example.sample},
            style="chip selected" if example == context.example and not context.upload else "chip",
        )
        for example in context.examples
    ]
    captions = TextField(
        "text",
        Message("intake.captions"),
        context.text,
        placeholder=Message("intake.captions"),
        lines=2,
        show_label=False,
        submit=Message("intake.match"),
        style="captions",
        also=reset,
    )
    fields = [media, captions if "text" in context.inputs else None]
    fields += [audio_language_menu(context, reset) if kind == "audio" else None]
    return Group("bar row", [model_picker(context), *fields, Group("examples row", examples)])


def audio_language_menu(context: RequestContext, reset: Change) -> Block:
    """A link may name any other language that the model knows."""
    chosen = context.spoken_language
    names: dict[str, Text] = {"": Message("intake.language_detected"), **LANGUAGE_NAMES}
    names.setdefault(chosen, chosen[:40])
    return Choice("language", Message("intake.language"), chosen, names, "menu", also=reset)


def language_menus(context: RequestContext, reset: Change) -> Block | None:
    """The source and target languages of a multilingual model. The catalog lists none."""
    info = None if catalog.find(context.model_name) else context.loaded_info
    if not info or not info.languages:
        return None
    menus = []
    for name, own in zip(LANGUAGES, info.translates, strict=True):
        chosen = context.parameters.get(name) or own
        codes: dict[str, Text] = {code: code[:40] or "–" for code in (chosen, *info.languages)}
        options = dict(sorted(codes.items()))
        menus.append(Choice(name, Message(f"hub.{name}"), chosen, options, "menu", also=reset))
    return Group("languages row", menus)


def shows_pair(context: RequestContext) -> bool:
    return bool(context.pair or (context.examples and context.examples[0].pair))


def pair_field(context: RequestContext, also: Change) -> Block:
    hint = Message("app.pair_placeholder")
    return TextField("pair", Message("app.pair"), context.pair, hint, also=also)


def model_picker(context: RequestContext) -> Block:
    menu = model_menu(context, "model", context.model_name, partial(switch_model, context))
    label = Message("app.model", model=short_name(context.model_name))
    return Fold(label, menu, popup=True, style="picker")


def model_menu(
    context: RequestContext,
    parameter: str,
    chosen: str,
    select: Callable[[str], Change],
    accepts: Callable[[tuple[str, ...]], bool] = bool,
) -> list[Block | None]:
    """`select` gives the change that picks a model, and `accepts` filters by a model's inputs."""
    current = context.entry(chosen) if chosen else None

    def item(entry: catalog.CatalogEntry) -> Button:
        return Button(
            suggestions.with_size(context, entry, short_name(entry.name)),
            select(entry.name),
            style="item selected" if entry == current else "item",
            detail=entry.description,
        )

    def run_item(run: Run) -> Button:
        return Button(
            run.name,
            select(run.name),
            style="item selected" if run.name == chosen else "item",
            detail=messages.description(run),
        )

    runs = context.run_owner.model_runs() if accepts(("text",)) else []
    other = TextField(
        parameter,
        Message("app.other_model"),
        "" if current else chosen,
        placeholder=Message("app.other_model_placeholder"),
        also=select(""),
    )
    sections: dict[str, list[Block]] = {name: [] for name in SECTIONS}
    sections["runs"] += map(run_item, runs)
    for entry in context.entries:
        if accepts(entry.inputs):
            sections[section_of(entry)].append(item(entry))
    groups = [
        Group(f"shelf-{name} shelf", [Paragraph(Message(f"app.shelf_{name}"), "label"), *items])
        for name, items in sections.items()
        if items
    ]
    return [other if context.is_owner else None, Group("shelves", groups)]


def section_of(entry: catalog.CatalogEntry) -> str:
    if entry.inputs[0] != "text":
        return entry.inputs[0]
    return "hub" if entry.download_bytes else "ready"

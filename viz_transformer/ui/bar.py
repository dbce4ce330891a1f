"""What stands above every page: the pages' tabs, the model, the text and its examples."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PureWindowsPath
from types import ModuleType
from typing import Literal

from viz_transformer.errors import InputError
from viz_transformer.models import catalog
from viz_transformer.models.loading import HUB_PAGE, hub_id
from viz_transformer.strings import Language, Message, Text
from viz_transformer.training.runs import wording
from viz_transformer.training.runs.folder import Run
from viz_transformer.ui import suggestions
from viz_transformer.ui.blocks import (
    Block,
    Button,
    Change,
    Choice,
    Fold,
    Group,
    Paragraph,
    TextField,
)
from viz_transformer.ui.languages import language_menus
from viz_transformer.ui.media import Kind
from viz_transformer.ui.media_bar import media_input
from viz_transformer.ui.visit import LANGUAGES, Visit

PAGES = ("attention", "steps", "positions", "masks", "decoding", "train", "efficiency", "lessons")

LOOK = ("lang", "theme", "__theme", "present")
LESSON = ("lesson", "lesson_step", "reveal")
# These follow the user from page to page.
INPUT = ("model", "text", "pair", "target", "sample", "upload", "language", "direction", *LANGUAGES)
HEAD = ("stack", "layer", "head")
SHELVES = ("runs", "ready", "image", "audio", "hub")  # the picker's headings
SPOKEN = {
    "zh": "中文",
    "en": "English",
    "ja": "日本語",
    "de": "Deutsch",
    "fr": "Français",
    "es": "Español",
}


@dataclass(frozen=True)
class Look:
    lang: Language | None = None
    theme: Literal["light", "dark"] | None = None
    present: bool = False


def keeping(visit: Visit, *names: str) -> dict[str, None]:
    """The change that removes every parameter but these, the app's look and the open lesson."""
    present = (*visit.parameters, *HEAD)  # the page may yet write its head into the address
    return {name: None for name in present if name not in (*names, *LOOK, *LESSON)}


def switch_model(visit: Visit, name: str) -> Change:
    """The user's own text and upload go along. An example gives way to the new model's."""
    entry, kept = catalog.find(name), ["page", "view", "upload"]
    is_alike = visit.inputs == (entry.inputs if entry else ("text",))  # a sentence is no caption
    if is_alike and visit.text.strip() and all(visit.text != e.text for e in visit.examples):
        kept.append("text")
    if entry and "audio" in entry.inputs:
        kept.append("language")
    if entry and any(e.sample == visit.parameters.get("sample") for e in entry.examples):
        kept.append("sample")
    change: dict[str, str | None] = {**keeping(visit, *kept), "model": name}
    if "text" in kept and suggestions.is_for_the_opposite(name, visit.text):
        change["direction"] = "kept"  # whoever picks a translator must not be switched away again
    return change


def masthead(visit: Visit, share_menu: Block) -> Block:
    page = visit.parameters.get("page") or PAGES[0]
    tabs = {name: Message(f"app.page_{name}") for name in PAGES}
    languages = {"en": "EN", "zh": "中文"}
    themes = {"": Message("app.theme_auto")} | {
        theme: Message(f"app.theme_{theme}") for theme in ("light", "dark")
    }
    theme = visit.parameters.get("theme", "")
    look = [
        share_menu,
        Button(Message("app.present"), {"present": True}, style="present"),
        Choice("theme", Message("app.theme"), theme, themes, "menu"),
        Choice("lang", Message("app.language"), visit.language, languages, show_label=False),
    ]
    return Group(
        "masthead row",
        [
            Paragraph("viz-transformer", "brand"),
            Choice("page", Message("app.pages"), page, tabs, "tabs", False),  # see page_state.py
            Group("row end", look),
        ],
    )


def bar_for(visit: Visit, page: ModuleType) -> Iterator[Block]:
    """As much of the bar as the page's module asks for."""
    if getattr(page, "SHOWS_TEXT", True):
        yield input_bar(visit, getattr(page, "TIED_TO_TEXT", ()), getattr(page, "ON_RUN", {}))
    elif getattr(page, "SHOWS_MODEL", True):
        yield model_bar(visit)


def input_bar(visit: Visit, tied_to_text: Collection[str], on_run: Change | None = None) -> Block:
    """`tied_to_text` names the page's parameters that a new text makes meaningless.

    `on_run` is changed also if the text is the same.
    """
    forget: Change = dict.fromkeys(["target", *tied_to_text])
    if kind := visit.media_kind:
        return media_bar(visit, kind, forget)
    forget, switch_to = {**forget, "direction": None}, partial(switch_model, visit)
    suggestions.switch_direction(visit, forget)
    text = TextField(
        "text",
        Message("app.text"),
        visit.text,
        placeholder=Message("app.text_placeholder"),
        show_label=False,
        submit=Message("app.run"),
        style="main",
        also={**forget, **(on_run or {}), "pair": visit.pair or None},
    )
    examples = [
        Button(
            example.label,
            {**(forget if example.text != visit.text else {}), **(on_run or {})}
            | {"text": example.text, "pair": example.pair or None},
            style="chip selected" if example.text == visit.text else "chip",
        )
        for example in visit.examples
    ]
    fields = [text, pair_field(visit, forget) if shows_pair(visit) else None]
    chips = Group("examples row", [*examples, suggestions.larger_model(visit, switch_to)])
    notice = suggestions.script_notice(visit, switch_to)
    return Group(
        "bar row",
        [
            model_picker(visit),
            language_menus(visit, forget),
            Group("column grow", fields),
            chips,
            notice,
        ],
    )


def model_bar(visit: Visit) -> Block:
    """For a view that reads no text."""
    return Group("bar row", [model_picker(visit)])


def media_bar(visit: Visit, kind: Kind, forget: Change) -> Block:
    intake = media_input(visit, kind, forget)  # first, since a new upload changes the address
    examples = [
        Button(
            example.label,
            {**forget, "sample": example.sample, "upload": visit.uploads_with(None), "text": None},
            style="chip selected" if example == visit.example and not visit.upload else "chip",
        )
        for example in visit.examples
    ]
    captions = TextField(
        "text",
        Message("intake.captions"),
        visit.text,
        placeholder=Message("intake.captions"),
        lines=2,
        show_label=False,
        submit=Message("intake.match"),
        style="captions",
        also=forget,
    )
    fields = [intake, captions if "text" in visit.inputs else None]
    fields += [language_menu(visit, forget) if kind == "audio" else None]
    return Group("bar row", [model_picker(visit), *fields, Group("examples row", examples)])


def language_menu(visit: Visit, forget: Change) -> Block:
    """A link may name any other language that the model knows."""
    chosen = visit.spoken_language
    names: dict[str, Text] = {"": Message("intake.language_detected"), **SPOKEN}
    names.setdefault(chosen, chosen[:40])
    return Choice("language", Message("intake.language"), chosen, names, "menu", also=forget)


def shows_pair(visit: Visit) -> bool:
    return bool(visit.pair or (visit.examples and visit.examples[0].pair))


def pair_field(visit: Visit, also: Change) -> Block:
    hint = Message("app.pair_placeholder")
    return TextField("pair", Message("app.pair"), visit.pair, hint, also=also)


def model_picker(visit: Visit) -> Block:
    menu = model_menu(visit, "model", visit.model_name, partial(switch_model, visit))
    label = Message("app.model", model=short_name(visit.model_name))
    return Fold(label, menu, popup=True, style="picker")


def model_menu(
    visit: Visit,
    parameter: str,
    chosen: str,
    choosing: Callable[[str], Change],
    suits: Callable[[tuple[str, ...]], bool] = bool,
) -> list[Block | None]:
    """`choosing` gives the change that picks a model, and `suits` judges what a model takes."""
    current = visit.entry(chosen) if chosen else None

    def item(entry: catalog.Entry) -> Button:
        return Button(
            suggestions.with_size(visit, entry, entry.short_name),
            choosing(entry.name),
            style="item selected" if entry == current else "item",
            detail=entry.description,
        )

    def run_item(run: Run) -> Button:
        return Button(
            run.name,
            choosing(run.name),
            style="item selected" if run.name == chosen else "item",
            detail=wording.described(run),
        )

    runs = visit.person.model_runs() if suits(("text",)) else []
    other = TextField(
        parameter,
        Message("app.other_model"),
        "" if current else chosen,
        placeholder=Message("app.other_model_placeholder"),
        also=choosing(""),
    )
    shelves: dict[str, list[Block]] = {name: [] for name in SHELVES}
    shelves["runs"] += map(run_item, runs)
    for entry in visit.entries:
        if suits(entry.inputs):
            shelves[shelf_of(entry)].append(item(entry))
    groups = [
        Group(f"shelf-{name} shelf", [Paragraph(Message(f"app.shelf_{name}"), "label"), *items])
        for name, items in shelves.items()
        if items
    ]
    return [other if visit.is_owner else None, Group("shelves", groups)]


def shelf_of(entry: catalog.Entry) -> str:
    if entry.inputs[0] != "text":
        return entry.inputs[0]
    return "hub" if entry.download_bytes else "ready"


def short_name(name: str) -> str:
    """Without the Hub's owner, or the path to a folder, which a screenshot should not show."""
    if HUB_PAGE.match(name):  # its last part may be a revision or a file
        with suppress(InputError):
            name = hub_id(name)
    return PureWindowsPath(name).name or name  # a Windows path splits at both kinds of slash

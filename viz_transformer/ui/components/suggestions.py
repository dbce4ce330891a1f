"""Suggests a model for the bar's text: the opposite translation direction, or another to try."""

from collections.abc import Callable

from viz_transformer.errors import InputError
from viz_transformer.models import catalog
from viz_transformer.models.input_warnings import (
    WrongScript,
    script_shares,
    unknown_script,
    wrong_script,
)
from viz_transformer.paths import short_name
from viz_transformer.strings import Message, Text
from viz_transformer.ui.components.blocks import Block, Button, Change, Group, Paragraph
from viz_transformer.ui.context import RequestContext

OPPOSITE = {"zh-en": "en-zh", "en-zh": "zh-en"}


def needs_opposite_direction(model: str, text: str) -> bool:
    """Only a text with no letter that this model reads: a mixed one stays where it is."""
    opposite = catalog.find(OPPOSITE.get(model, ""))
    return opposite is not None and tuple(script_shares(text)) == opposite.scripts


def switch_direction(context: RequestContext, reset: Change) -> None:
    """`direction` in the address records the switch, or that the user wants none for this text."""
    is_kept = context.parameters.get("direction") == "kept"
    if not is_kept and needs_opposite_direction(context.model_name, context.text):
        stale = {name: None for name in reset if name in context.parameters}
        context.redirect(**stale | {"model": OPPOSITE[context.model_name], "direction": "switched"})


def script_notice(context: RequestContext, switch_to: Callable[[str], Change]) -> Block | None:
    before = OPPOSITE.get(context.model_name)
    if before and context.parameters.get("direction") == "switched":
        message = Message(f"app.switched_to_{context.model_name.replace('-', '_')}")
        return notice(message, Button(Message("app.switch_back", model=before), switch_to(before)))
    if not (wrong := bar_wrong_script(context)):
        return None
    if not (entry := context.entry(wrong.better.name)):  # a teacher may have left it out
        return notice(wrong.problem, None)
    label = Message("app.use_model", model=with_size(context, entry, short_name(entry.name)))
    return notice(wrong.problem, Button(label, switch_to(entry.name)))


def notice(message: Message, button: Button | None) -> Block:
    return Group("suggestion notice row", [Paragraph(message), button])


def bar_wrong_script(context: RequestContext) -> WrongScript | None:
    """The catalog knows its models' scripts, so none is downloaded only to be found wrong."""
    if entry := catalog.find(context.model_name):
        script = unknown_script(context.text, entry.scripts)
        return script and WrongScript(short_name(entry.name), entry.task, script)
    if context.loaded_info is None:
        return None
    try:
        return wrong_script(
            context.loaded_info, context.text, context.text_model().tokenize(context.text)
        )
    except InputError:
        return None  # the page will say why


def larger_model(context: RequestContext, switch_to: Callable[[str], Change]) -> Block | None:
    current = catalog.find(context.model_name)
    entry = context.entry(current.larger) if current and current.larger else None
    if entry is None:
        return None
    label = with_size(context, entry, Message("app.larger_model"))
    return Button(label, switch_to(entry.name), style="chip quiet")


def with_size(context: RequestContext, entry: catalog.CatalogEntry, name: Text) -> Text:
    if not entry.download_bytes or context.server.is_downloaded(entry.name):
        return name
    return Message("app.to_download", model=name, megabytes=entry.download_bytes / 1e6)

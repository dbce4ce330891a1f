"""Answers one request: the bar, then the page that the address names, or what went wrong."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib import import_module
from typing import Any

from viz_transformer.errors import InputError
from viz_transformer.models.devices import mps_serialised
from viz_transformer.paths import short_name
from viz_transformer.strings import Message
from viz_transformer.ui.components import bar
from viz_transformer.ui.components.blocks import Block, Button, Control, Figure, Group, Paragraph
from viz_transformer.ui.components.download_card import download_card
from viz_transformer.ui.components.sharing import share_menu
from viz_transformer.ui.context import NeedsText, NotDownloaded, RequestContext
from viz_transformer.ui.page_state import state_rules
from viz_transformer.ui.pages.lessons.strip import lesson_strip
from viz_transformer.ui.refused import (
    BAR_FIELDS,
    controls,
    every_block,
    objections,
    rewritten,
    typed_fields,
    under_label,
    with_refusal,
)
from viz_transformer.ui.request import PageRequest, SaveRequest
from viz_transformer.ui.server.registry import DEFAULT_MODEL
from viz_transformer.ui.server.state import ServerState
from viz_transformer.views.export.save import picture_bytes
from viz_transformer.views.export.serialization import JsonSerializer, painter_strings
from viz_transformer.views.specs.base import Picture, Provenance
from viz_transformer.views.specs.matrix import Matrix

logger = logging.getLogger(__name__)

FORGET_OWNER_KEY = "forget owner key"
MOST_REFUSED = 8  # fields of one page


@mps_serialised()
def answer(server: ServerState, request: PageRequest, is_owner: bool) -> dict[str, Any]:
    """The reply that static/app.js paints."""
    context = RequestContext(server, request, is_owner)
    blocks, error = rendered(context, request.save)
    form = error and form_with_refusal(context, request, blocks, error)
    if form:
        blocks = form
    elif error:
        blocks.append(error_card(context, error, controls(blocks).get(error.field or "")))
    for name, why in objections(blocks).items():
        blocks = with_refusal(blocks, name, None, why)
    forgets_key = context.action == FORGET_OWNER_KEY
    if request.owner_key and not (is_owner or forgets_key):
        blocks.insert(0, expired_key_notice())
    theme = context.parameters.get("theme")
    reply = {
        "blocks": [
            bar.masthead(context, share_menu(context, [] if form else figures(blocks))),
            *blocks,
        ],
        "wrong_field": error and error.field,
        "refused": bool(form),
        "change": context.change,
        "carried": ("page", *bar.INPUT, *bar.LOOK, *bar.LESSON),
        "state_rules": context.page and state_rules(context, context.page, controls(blocks)),
        "forgets_owner_key": forgets_key,
        "drawn": context.drawn,
        "download": context.download,
        "language": context.language,
        "theme": theme if theme in ("light", "dark") else None,
        "words": painter_strings(),
    }
    return JsonSerializer(context.language, server.blobs.keep).encode(reply)


def rendered(
    context: RequestContext, save: SaveRequest | None = None
) -> tuple[list[Block], InputError | None]:
    """The page as far as it got, and the mistake that cut it short."""
    blocks: list[Block] = []
    try:
        for block in screen(context):
            blocks.append(block)  # one by one, so that the controls before a mistake stay usable
        if save:
            send_figure(context, blocks, save)
    except NotDownloaded as missing:
        blocks.append(download_card(context, missing.name))
    except NeedsText as error:
        blocks.append(needs_text_card(context, error.message))
    except InputError as error:
        return blocks, error
    except Exception as error:  # Gradio would turn it into an empty reply, and the page would hang
        logger.exception("A page failed")
        return blocks, InputError("errors.unexpected", kind=type(error).__name__)
    return blocks, None


def send_figure(context: RequestContext, blocks: list[Block], save: SaveRequest) -> None:
    picture = find_picture(blocks, save.figure)
    if save.part and isinstance(picture, Matrix):
        picture = picture.crop(save.part)
    content = picture_bytes(picture, save.format, context.language, save.preset)
    source = picture.source or Provenance(context.parameters.get("run") or context.model_used)
    context.send_file(source.file_name(save.figure, save.format), content)


def form_with_refusal(
    context: RequestContext, request: PageRequest, blocks: list[Block], error: InputError
) -> list[Block] | None:
    """The page with the bad value in its field, or None if no field of the page holds it.

    A page often reads a value before it yields the field. It is then rendered again without that
    value, and the browser hides its results.
    """
    refusals: dict[str, Message] = {}
    mistake: InputError | None = error
    while mistake and mistake.field in context.parameters.keys() - {*refusals, *BAR_FIELDS}:
        refusals[str(mistake.field)] = mistake.message
        if refusals.keys() <= typed_fields(blocks) or len(refusals) > MOST_REFUSED:
            break
        rest = {name: value for name, value in context.parameters.items() if name not in refusals}
        again = replace(request, parameters=rest, action="")
        blocks, mistake = rendered(RequestContext(context.server, again, context.is_owner))
    if not refusals or not refusals.keys() <= typed_fields(blocks):
        return None
    for name, why in refusals.items():
        blocks = with_refusal(blocks, name, context.parameters[name], why)
    return rewritten(blocks, without_action)


def without_action(block: Block) -> Block:
    return replace(block, disabled=True) if isinstance(block, Button) and block.action else block


def screen(context: RequestContext) -> Iterator[Block]:
    if strip := lesson_strip(context):  # first, since it may complete the address
        yield strip
    name = context.parameters.get("page") or bar.PAGES[0]
    if name not in bar.PAGES:
        pages = ", ".join(bar.PAGES)
        raise InputError("errors.no_such_page", "page", page=name[:40], pages=pages)
    page = context.page = import_module(
        f"viz_transformer.ui.pages.{name}"
    )  # loads when first opened
    context.takes_media = getattr(page, "TAKES_MEDIA", False)
    yield from bar.bar_for(context, page)
    if context.read(bar.Appearance).present:
        yield Button(Message("app.leave"), {"present": None}, style="leave", shortcut="Escape")
    yield from page.render(context)


def expired_key_notice() -> Block:
    go_on = Button(Message("public.go_on_as_visitor"), action=FORGET_OWNER_KEY)
    return Group("expired row", [Paragraph(Message("public.key_expired"), "notice grow"), go_on])


def needs_text_card(context: RequestContext, message: Message) -> Block:
    switch = Message("intake.use_text_model", model=DEFAULT_MODEL)
    back = Message("intake.to_attention", model=short_name(context.model_name))
    ways_out = [
        Button(switch, bar.switch_model(context, DEFAULT_MODEL), style="primary"),
        Button(back, bar.keeping(context, *bar.INPUT)),
    ]
    return Group("card", [Paragraph(message, "notice"), Group("row", ways_out)])


def error_card(context: RequestContext, error: InputError, control: Control | None) -> Block:
    """With a way out, since a bad link may name something that no control on screen can mend."""
    field, message = error.field, under_label(error.message, control)
    if field == "text" and context.media_kind:
        way_out = Button(Message("app.show_example"), {"text": None, "target": None})
    elif field in ("text", "upload", "sample") or (field == "pair" and not context.pair):
        way_out = Button(Message("app.show_example"), bar.keeping(context, "page", "model"))
    elif field == "model":
        way_out = Button(Message("app.default_model"), bar.keeping(context, "page"))
    elif field in context.parameters:
        name = control.label if control else field
        way_out = Button(Message("app.reset_field", name=name), {field: None})
    else:
        kept = ("page", "model", "text", "sample", "upload")
        way_out = Button(Message("app.reset_page"), bar.keeping(context, *kept))
    return Group("problem column", [Paragraph(message, "error"), way_out])


def figures(blocks: Iterable[Block]) -> list[Figure]:
    return [block for block in every_block(blocks) if isinstance(block, Figure)]


def find_picture(blocks: Iterable[Block], name: str) -> Picture:
    found = {figure.name: figure.picture for figure in figures(blocks)}
    if name not in found:
        raise InputError("errors.no_such_figure", name=name[:40], names=", ".join(found))
    return found[name]

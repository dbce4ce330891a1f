"""Handles one request: it renders the bar, then the page that the address names, or an error."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from viz_transformer.errors import InputError
from viz_transformer.models.devices import mps_serialised
from viz_transformer.paths import short_name
from viz_transformer.strings import Message
from viz_transformer.ui.components import bar
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Control,
    Figure,
    Group,
    Paragraph,
    iter_blocks,
)
from viz_transformer.ui.components.download_card import download_card
from viz_transformer.ui.components.field_errors import (
    BAR_FIELDS,
    controls,
    errors_by_field,
    map_blocks,
    text_fields,
    with_field_error,
    with_label,
)
from viz_transformer.ui.components.sharing import share_menu
from viz_transformer.ui.context import (
    NeedsText,
    NotDownloaded,
    PageRequest,
    RequestContext,
    SaveRequest,
)
from viz_transformer.ui.pages import load_page
from viz_transformer.ui.parameters import CARRIED, INPUT, PAGES
from viz_transformer.ui.server.registry import DEFAULT_MODEL
from viz_transformer.ui.server.state import ServerState
from viz_transformer.views.export.save import picture_bytes
from viz_transformer.views.export.serialization import JsonSerializer, painter_strings
from viz_transformer.views.specs.base import Picture, Provenance
from viz_transformer.views.specs.matrix import Matrix

logger = logging.getLogger(__name__)

FORGET_OWNER_KEY = "forget owner key"
MAX_FIELD_ERRORS = 8  # fields of one page


@mps_serialised()
def handle_request(server: ServerState, request: PageRequest, is_owner: bool) -> dict[str, Any]:
    """The reply that static/app.js paints."""
    context = RequestContext(server, request, is_owner)
    blocks, error = try_render(context, request.save)
    form = error and form_with_errors(context, request, blocks, error)
    if form:
        blocks = form
    elif error:
        blocks.append(error_card(context, error, controls(blocks).get(error.field or "")))
    for name, why in errors_by_field(blocks).items():
        blocks = with_field_error(blocks, name, None, why)
    forgets_key = context.action == FORGET_OWNER_KEY
    if request.owner_key and not (is_owner or forgets_key):
        blocks.insert(0, expired_key_notice())
    page = load_page(context.page_name) if context.page_name else None
    theme = context.parameters.get("theme")
    reply = {
        "blocks": [
            bar.masthead(context, share_menu(context, [] if form else figures(blocks))),
            *blocks,
        ],
        "wrong_field": error and error.field,
        "refused": bool(form),
        "change": context.change,
        "carried": CARRIED,
        "state_rules": page and page.state_rules(context, controls(blocks)),
        "forgets_owner_key": forgets_key,
        "drawn": context.drawn,
        "download": context.download,
        "language": context.language,
        "theme": theme if theme in ("light", "dark") else None,
        "words": painter_strings(),
    }
    return JsonSerializer(context.language, server.blobs.put).encode(reply)


def try_render(
    context: RequestContext, save: SaveRequest | None = None
) -> tuple[list[Block], InputError | None]:
    """The page as far as it got, and the error that cut it short."""
    blocks: list[Block] = []
    try:
        for block in render_page(context):
            blocks.append(block)  # one by one, so that the controls before an error stay usable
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


def form_with_errors(
    context: RequestContext, request: PageRequest, blocks: list[Block], error: InputError
) -> list[Block] | None:
    """The page with the bad value in its field, or None if no field of the page holds it.

    A page often reads a value before it yields the field. It is then rendered again without that
    value, and the browser hides its results.
    """
    messages: dict[str, Message] = {}
    next_error: InputError | None = error
    while next_error and next_error.field in context.parameters.keys() - {*messages, *BAR_FIELDS}:
        messages[str(next_error.field)] = next_error.message
        if messages.keys() <= text_fields(blocks) or len(messages) > MAX_FIELD_ERRORS:
            break
        rest = {name: value for name, value in context.parameters.items() if name not in messages}
        again = replace(request, parameters=rest, action="")
        blocks, next_error = try_render(RequestContext(context.server, again, context.is_owner))
    if not messages or not messages.keys() <= text_fields(blocks):
        return None
    for name, why in messages.items():
        blocks = with_field_error(blocks, name, context.parameters[name], why)
    return map_blocks(blocks, without_action)


def without_action(block: Block) -> Block:
    return replace(block, disabled=True) if isinstance(block, Button) and block.action else block


def render_page(context: RequestContext) -> Iterator[Block]:
    # First, since a lesson may complete the address.
    banner = load_page("lessons").banner if context.parameters.get("lesson") else None
    if block := banner and banner(context):
        yield block
    name = context.parameters.get("page") or PAGES[0]
    page = load_page(name)
    context.page_name, context.takes_media = name, page.takes_media
    yield from page.bar_blocks(context)
    if context.read(bar.Appearance).present:
        yield Button(Message("app.leave"), {"present": None}, style="leave", shortcut="Escape")
    yield from page.render(context)


def expired_key_notice() -> Block:
    proceed = Button(Message("public.go_on_as_visitor"), action=FORGET_OWNER_KEY)
    return Group("expired row", [Paragraph(Message("public.key_expired"), "notice grow"), proceed])


def needs_text_card(context: RequestContext, message: Message) -> Block:
    switch = Message("intake.use_text_model", model=DEFAULT_MODEL)
    back = Message("intake.to_attention", model=short_name(context.model_name))
    buttons = [
        Button(switch, bar.switch_model(context, DEFAULT_MODEL), style="primary"),
        Button(back, bar.reset_except(context, *INPUT)),
    ]
    return Group("card", [Paragraph(message, "notice"), Group("row", buttons)])


def error_card(context: RequestContext, error: InputError, control: Control | None) -> Block:
    """With a reset button, since a bad link may set something that no control on screen can."""
    field, message = error.field, with_label(error.message, control)
    if field == "text" and context.media_kind:
        button = Button(Message("app.show_example"), {"text": None, "target": None})
    elif field in ("text", "upload", "sample") or (field == "pair" and not context.pair):
        button = Button(Message("app.show_example"), bar.reset_except(context, "page", "model"))
    elif field == "model":
        button = Button(Message("app.default_model"), bar.reset_except(context, "page"))
    elif field in context.parameters:
        name = control.label if control else field
        button = Button(Message("app.reset_field", name=name), {field: None})
    else:
        kept = ("page", "model", "text", "sample", "upload")
        button = Button(Message("app.reset_page"), bar.reset_except(context, *kept))
    return Group("problem column", [Paragraph(message, "error"), button])


def figures(blocks: Iterable[Block]) -> list[Figure]:
    return [block for block in iter_blocks(blocks) if isinstance(block, Figure)]


def find_picture(blocks: Iterable[Block], name: str) -> Picture:
    found = {figure.name: figure.picture for figure in figures(blocks)}
    if name not in found:
        raise InputError("errors.no_such_figure", name=name[:40], names=", ".join(found))
    return found[name]

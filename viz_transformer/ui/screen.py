"""Answers one request: the bar, then the page that the address names, or what went wrong."""

import logging
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.ui import bar
from viz_transformer.ui.blocks import Block, Button, Figure, Group, Paragraph
from viz_transformer.ui.downloads import download_card
from viz_transformer.ui.offer import DEFAULT_MODEL
from viz_transformer.ui.pages.lessons.strip import lesson_strip
from viz_transformer.ui.request import Request
from viz_transformer.ui.sharing import share_menu
from viz_transformer.ui.visit import NeedsText, NotDownloaded, Server, Visit
from viz_transformer.views.export import picture_bytes
from viz_transformer.views.pictures import Matrix, Picture, Source
from viz_transformer.views.wire import Encoder, painter_words

logger = logging.getLogger(__name__)


def answer(server: Server, request: Request, is_owner: bool) -> dict[str, Any]:
    """The reply that static/app.js paints."""
    visit = Visit(server, request, is_owner)
    blocks: list[Block] = []
    wrong_field = None
    try:
        for block in screen(visit):
            blocks.append(block)  # one by one, so that the controls before a mistake stay usable
        if save := request.save:
            picture = find_picture(blocks, save.figure)
            if save.part and isinstance(picture, Matrix):
                picture = picture.cut(save.part)
            content = picture_bytes(picture, save.format, visit.language, save.preset)
            source = picture.source or Source(visit.parameters.get("run") or visit.model_used)
            visit.send_file(source.file_name(save.figure, save.format), content)
    except NotDownloaded as missing:
        blocks.append(download_card(visit, missing.name))
    except NeedsText as error:
        blocks.append(needs_text_card(visit, error.message))
    except InputError as error:
        blocks.append(error_card(visit, error.message, error.field))
        wrong_field = error.field
    except Exception as error:  # Gradio would turn it into an empty reply, and the page would hang
        logger.exception("A page failed")
        blocks.append(error_card(visit, Message("errors.unexpected", kind=type(error).__name__)))
    theme = visit.parameters.get("theme")
    reply = {
        "blocks": [bar.masthead(visit, share_menu(visit, figures(blocks))), *blocks],
        "wrong_field": wrong_field,
        "change": visit.change,
        "carried": ("page", *bar.INPUT, *bar.LOOK, *bar.LESSON),
        "drawn": visit.drawn,
        "download": visit.download,
        "language": visit.language,
        "theme": theme if theme in ("light", "dark") else None,
        "words": painter_words(),
    }
    return Encoder(visit.language, server.blobs.keep).encode(reply)


def screen(visit: Visit) -> Iterator[Block]:
    if strip := lesson_strip(visit):  # first, since it may complete the address
        yield strip
    name = visit.parameters.get("page") or bar.PAGES[0]
    if name not in bar.PAGES:
        pages = ", ".join(bar.PAGES)
        raise InputError("errors.no_such_page", "page", page=name[:40], pages=pages)
    page = import_module(f"viz_transformer.ui.pages.{name}")  # each loads when first opened
    visit.takes_media = getattr(page, "TAKES_MEDIA", False)
    yield from bar.bar_for(visit, page)
    if visit.read(bar.Look).present:
        yield Button(Message("app.leave"), {"present": None}, style="leave", shortcut="Escape")
    yield from page.render(visit)


def needs_text_card(visit: Visit, message: Message) -> Block:
    switch = Message("intake.use_text_model", model=DEFAULT_MODEL)
    back = Message("intake.to_attention", model=bar.short_name(visit.model_name))
    ways_out = [
        Button(switch, bar.switch_model(visit, DEFAULT_MODEL), style="primary"),
        Button(back, bar.keeping(visit, *bar.INPUT)),
    ]
    return Group("card", [Paragraph(message, "notice"), Group("row", ways_out)])


def error_card(visit: Visit, message: Message, field: str | None = None) -> Block:
    """With a way out, since a bad link may name something that no control on screen can mend."""
    if field == "text" and visit.media_kind:
        way_out = Button(Message("app.show_example"), {"text": None, "target": None})
    elif field in ("text", "upload", "sample") or (field == "pair" and not visit.pair):
        way_out = Button(Message("app.show_example"), bar.keeping(visit, "page", "model"))
    elif field == "model":
        way_out = Button(Message("app.default_model"), bar.keeping(visit, "page"))
    elif field in visit.parameters:
        way_out = Button(Message("app.reset_field", name=field), {field: None})
    else:
        kept = ("page", "model", "text", "sample", "upload")
        way_out = Button(Message("app.reset_page"), bar.keeping(visit, *kept))
    return Group("problem column", [Paragraph(message, "error"), way_out])


def every_block(blocks: Iterable[Block | None]) -> Iterator[Block]:
    for block in filter(None, blocks):
        yield block
        yield from every_block(getattr(block, "children", ()))


def figures(blocks: Iterable[Block]) -> list[Figure]:
    return [block for block in every_block(blocks) if isinstance(block, Figure)]


def find_picture(blocks: Iterable[Block], name: str) -> Picture:
    found = {figure.name: figure.picture for figure in figures(blocks)}
    if name not in found:
        raise InputError("errors.no_such_figure", name=name[:40], names=", ".join(found))
    return found[name]

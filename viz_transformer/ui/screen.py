"""Answers one request: the bar, then the page that the address names, or what went wrong."""

import logging
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

from viz_transformer.errors import InputError
from viz_transformer.strings import Message, area_strings
from viz_transformer.ui import bar
from viz_transformer.ui.blocks import Block, Button, Figure, Fold, Group, Paragraph
from viz_transformer.ui.downloads import download_card
from viz_transformer.ui.visit import NotDownloaded, Request, Server, Visit
from viz_transformer.views.export import picture_bytes
from viz_transformer.views.wire import Encoder

logger = logging.getLogger(__name__)


def answer(server: Server, request: Request, is_owner: bool) -> dict[str, Any]:
    """The reply that static/app.js paints."""
    visit = Visit(server, request, is_owner)
    blocks: list[Block] = []
    wrong_field = None
    try:
        for block in screen(visit):
            blocks.append(block)  # one by one, so that the controls before a mistake stay usable
        if request.save:
            save_figure(visit, blocks, request.save.figure, request.save.format)
    except NotDownloaded as missing:
        blocks.append(download_card(visit, missing.name))
    except InputError as error:
        blocks.append(error_card(visit, error.message, error.field))
        wrong_field = error.field
    except Exception as error:  # Gradio would turn it into an empty reply, and the page would hang
        logger.exception("A page failed")
        blocks.append(error_card(visit, Message("errors.unexpected", kind=type(error).__name__)))
    theme = visit.parameters.get("theme")
    reply = {
        "blocks": blocks,
        "wrong_field": wrong_field,
        "change": visit.change,
        "drawn": visit.drawn,
        "download": visit.download,
        "language": visit.language,
        "theme": theme if theme in ("light", "dark") else None,
        "words": {name: Message(f"viewer.{name}") for name in area_strings("viewer")},
    }
    return Encoder(visit.language, server.blobs.keep).encode(reply)


def screen(visit: Visit) -> Iterator[Block]:
    name = visit.parameters.get("page") or bar.PAGES[0]
    yield bar.masthead(visit, name)
    if name not in bar.PAGES:
        pages = ", ".join(bar.PAGES)
        raise InputError("errors.no_such_page", "page", page=name[:40], pages=pages)
    page = import_module(f"viz_transformer.ui.pages.{name}")  # each loads when first opened
    yield bar.input_bar(visit, getattr(page, "TIED_TO_TEXT", ()))
    visit.read(bar.Look)
    yield from page.render(visit)


def error_card(visit: Visit, message: Message, field: str | None = None) -> Block:
    """With a way out, since a bad link may name something that no control on screen can mend."""
    if field == "text":
        way_out = Button(Message("app.show_example"), bar.keeping(visit, "page", "model"))
    elif field == "model":
        way_out = Button(Message("app.default_model"), bar.keeping(visit, "page"))
    elif field in visit.parameters:
        way_out = Button(Message("app.reset_field", name=field), {field: None})
    else:
        way_out = Button(Message("app.reset_page"), bar.keeping(visit, "page", "model", "text"))
    return Group("problem column", [Paragraph(message, "error"), way_out])


def figures(blocks: Iterable[Block | None]) -> Iterator[Figure]:
    for block in blocks:
        if isinstance(block, Figure):
            yield block
        elif isinstance(block, Group | Fold):
            yield from figures(block.children)


def save_figure(visit: Visit, blocks: list[Block], name: str, file_format: str) -> None:
    for figure in figures(blocks):
        if figure.name == name:
            content = picture_bytes(figure.picture, file_format, visit.language)
            visit.send_file(f"{name}.{file_format}", content)

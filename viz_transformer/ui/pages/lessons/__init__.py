"""The Lessons page: the list. An open lesson is a strip above the other pages; see strip.py."""

from collections.abc import Iterator
from contextlib import suppress

from viz_transformer.errors import InputError
from viz_transformer.models import catalog
from viz_transformer.models.loading import needs_download
from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import Block, Button, Copyable, Fold, Group, Paragraph
from viz_transformer.ui.components.page import Page
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.lessons.files import (
    Lesson,
    in_language,
    read_lesson,
    shipped_files,
    user_files,
    user_lessons_folder,
)
from viz_transformer.ui.pages.lessons.state import LessonPosition, read_position
from viz_transformer.ui.pages.lessons.strip import lesson_strip


def render(context: RequestContext) -> Iterator[Block]:
    if own := list(user_tiles(context)):
        yield section(Message("lessons.own"), own)
    shipped = [
        tile(context, LessonPosition(name, read_lesson(path)), f"{number}. ")
        for number, (name, path) in enumerate(shipped_files().items(), 1)
    ]
    yield section(Message("lessons.shipped"), shipped, Message("lessons.about"))
    if context.is_owner:
        yield authoring_help(context)


def section(title: Message, tiles: list[Block], hint: Message | None = None) -> Block:
    heading = [Paragraph(title, "large"), Paragraph(hint, "hint") if hint else None]
    return Group("shelf column", [Group("row", heading), Group("lesson-tiles", tiles)])


def user_tiles(context: RequestContext) -> Iterator[Block]:
    for name, path in user_files().items():
        try:
            yield tile(context, LessonPosition(name, read_lesson(path)))
        except InputError as error:
            if context.is_owner:  # nobody else can correct it
                yield Paragraph(error.message, "error")


def tile(context: RequestContext, position: LessonPosition, prefix: str = "") -> Block:
    lesson, style = position.lesson, "lesson-tile"
    count = len(lesson.steps)
    facts = Message("lessons.one_step" if count == 1 else "lessons.steps", count=count)
    if context.parameters.get("lesson") == position.name:
        with suppress(InputError):
            position, style = read_position(context), "lesson-tile current"
            facts = Message("lessons.resume", step=position.number, count=count)
    if size := bytes_to_download(lesson):
        facts = Message("lessons.with_download", facts=facts, megabytes=size / 1e6)
    title = prefix + in_language(lesson.title, context.language)
    summary = in_language(lesson.summary, context.language) if lesson.summary else ""
    return Group(
        style, [Button(title, position.change(context), detail=summary), Paragraph(facts, "hint")]
    )


def bytes_to_download(lesson: Lesson) -> int:
    names = {lesson.address_of(step).get("model", "") for step in lesson.steps}
    entries = filter(None, map(catalog.find, names))
    return sum(entry.download_bytes for entry in entries if needs_download(entry.name))


def authoring_help(context: RequestContext) -> Block:
    """Folded, since a screenshot should not show a path."""
    blocks = [
        Paragraph(Message("lessons.how_to_write")),
        Copyable(Message("lessons.folder"), str(user_lessons_folder())),
        Copyable(
            Message("lessons.template_label"), Message("lessons.template").render(context.language)
        ),
    ]
    return Fold(Message("lessons.write"), blocks, style="write-lesson")


PAGE = Page(
    render,
    bar=None,  # each step brings its own
    banner=lesson_strip,
)

"""The strip that stands above any page while a lesson is open."""

from dataclasses import replace

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.ui.components.bar import Appearance, reset_except
from viz_transformer.ui.components.blocks import Block, Button, Change, Group, Paragraph
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.lessons.files import in_language
from viz_transformer.ui.pages.lessons.state import (
    CLOSE,
    LessonParams,
    LessonPosition,
    complete_address,
    read_position,
)

# What a presenter's remote control sends. Outside a presentation these keys scroll.
BACK_KEY, FORWARD_KEY = "PageUp", "PageDown"


def lesson_strip(context: RequestContext) -> Block | None:
    if context.parameters.get("page") == "lessons":
        return None
    try:
        position = read_position(context)
    except InputError as error:  # the page under it may still be good
        leave = Button(Message("lessons.all"), to_list(context))
        return Group("lost-lesson row", [Paragraph(error.message, "error"), leave])
    complete_address(context, position)
    text = Paragraph(in_language(position.step.text, context.language), "look")
    return Group("lesson", [text, question(context, position), navigation(context, position)])


def to_list(context: RequestContext) -> Change:
    return {**reset_except(context), **CLOSE, "page": "lessons"}


def remote_key(context: RequestContext, name: str) -> str:
    return name if context.read(Appearance).present else ""


def question(context: RequestContext, position: LessonPosition) -> Block | None:
    step, language = position.step, context.language
    if not (step.question and step.answer):
        return None
    asked = Paragraph(in_language(step.question, language), "asked")
    if context.read(LessonParams).reveal:
        return Group("question", [asked, Paragraph(in_language(step.answer, language), "told")])
    # It comes before Continue, so the remote control first shows the answer and then goes on.
    label, shortcut = Message("lessons.reveal"), remote_key(context, FORWARD_KEY)
    return Group("question", [asked, Button(label, {"reveal": True}, "", "chip", "", shortcut)])


def navigation(context: RequestContext, position: LessonPosition) -> Block:
    number, count = position.number, len(position.lesson.steps)
    title = [
        Paragraph(in_language(position.lesson.title, context.language), "label grow"),
        Paragraph(f"{number} / {count}", "hint"),
    ]
    is_last = number == count
    back = Button(
        Message("lessons.back"),
        replace(position, number=max(1, number - 1)).change(context),
        style="back",
        shortcut=remote_key(context, BACK_KEY),
        disabled=number == 1,
    )
    forward = Button(
        Message("lessons.finish" if is_last else "lessons.next"),
        to_list(context) if is_last else replace(position, number=number + 1).change(context),
        style="forward primary",
        shortcut=remote_key(context, FORWARD_KEY),
    )
    reset = Button(
        Message("lessons.reset"),
        position.change(context),
        style="reset quiet",
        disabled=position.is_shown(context),
    )
    close = Button(Message("lessons.close"), CLOSE, style="close quiet")
    return Group(
        "steering", [Group("name", title), Group("buttons", [reset, close, back, forward])]
    )

"""The strip that stands above any page while a lesson is open."""

from dataclasses import replace

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.ui.bar import Look, keeping
from viz_transformer.ui.blocks import Block, Button, Change, Group, Paragraph
from viz_transformer.ui.pages.lessons.reading import in_language
from viz_transformer.ui.pages.lessons.state import CLOSE, Options, Place, fill_in, read_place
from viz_transformer.ui.visit import Visit

# What a presenter's remote control sends. Outside a presentation these keys scroll.
BACK_KEY, FORWARD_KEY = "PageUp", "PageDown"


def lesson_strip(visit: Visit) -> Block | None:
    if not visit.parameters.get("lesson") or visit.parameters.get("page") == "lessons":
        return None
    try:
        place = read_place(visit)
    except InputError as error:  # the page under it may still be good
        leave = Button(Message("lessons.all"), to_list(visit))
        return Group("lost-lesson row", [Paragraph(error.message, "error"), leave])
    fill_in(visit, place)
    text = Paragraph(in_language(place.step.text, visit.language), "look")
    return Group("lesson", [text, question(visit, place), steering(visit, place)])


def to_list(visit: Visit) -> Change:
    return {**keeping(visit), **CLOSE, "page": "lessons"}


def key(visit: Visit, name: str) -> str:
    return name if visit.read(Look).present else ""


def question(visit: Visit, place: Place) -> Block | None:
    step, language = place.step, visit.language
    if not (step.question and step.answer):
        return None
    asked = Paragraph(in_language(step.question, language), "asked")
    if visit.read(Options).reveal:
        return Group("question", [asked, Paragraph(in_language(step.answer, language), "told")])
    # It comes before Continue, so the remote control first shows the answer and then goes on.
    label, shortcut = Message("lessons.reveal"), key(visit, FORWARD_KEY)
    return Group("question", [asked, Button(label, {"reveal": True}, "", "chip", "", shortcut)])


def steering(visit: Visit, place: Place) -> Block:
    number, count = place.number, len(place.lesson.steps)
    title = [
        Paragraph(in_language(place.lesson.title, visit.language), "label grow"),
        Paragraph(f"{number} / {count}", "hint"),
    ]
    is_last = number == count
    back = Button(
        Message("lessons.back"),
        replace(place, number=max(1, number - 1)).change(visit),
        style="back",
        shortcut=key(visit, BACK_KEY),
        disabled=number == 1,
    )
    forward = Button(
        Message("lessons.finish" if is_last else "lessons.next"),
        to_list(visit) if is_last else replace(place, number=number + 1).change(visit),
        style="forward primary",
        shortcut=key(visit, FORWARD_KEY),
    )
    reset = Button(
        Message("lessons.reset"),
        place.change(visit),
        style="reset quiet",
        disabled=place.is_shown(visit),
    )
    close = Button(Message("lessons.close"), CLOSE, style="close quiet")
    return Group(
        "steering", [Group("name", title), Group("buttons", [reset, close, back, forward])]
    )

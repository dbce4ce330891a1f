"""The lesson and step that the address names, and the changes that lead to another step."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from viz_transformer.errors import InputError
from viz_transformer.ui.components.bar import reset_except
from viz_transformer.ui.components.blocks import Change
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.lessons.files import Lesson, LessonStep, find_lesson
from viz_transformer.ui.parameters import APPEARANCE, KNOWN, LESSON

CLOSE: Change = dict.fromkeys(LESSON)


@dataclass(frozen=True)
class LessonParams:
    lesson: str = ""
    lesson_step: Annotated[int, Field(ge=1)] = 1
    reveal: bool = False  # the answer is shown


@dataclass(frozen=True)
class LessonPosition:
    name: str
    lesson: Lesson
    number: int = 1  # of the step, counted as the learner sees it

    @property
    def step(self) -> LessonStep:
        return self.lesson.steps[self.number - 1]

    @property
    def address(self) -> dict[str, str]:
        """A pasted link may carry its author's language and theme. The learner keeps their own."""
        wanted = self.lesson.address_of(self.step)
        return {
            name: value for name, value in wanted.items() if name in KNOWN - {*APPEARANCE, *LESSON}
        }

    def change(self, context: RequestContext) -> Change:
        """Whatever the learner has tried is forgotten, so that the words fit the picture."""
        here: Change = {"lesson": self.name, "lesson_step": self.number}
        return {**reset_except(context), **CLOSE, **here, **self.address}

    def is_shown(self, context: RequestContext) -> bool:
        return page_parameters(context) == self.address


def page_parameters(context: RequestContext) -> dict[str, str]:
    names = KNOWN.intersection(reset_except(context))
    return {name: value for name, value in context.parameters.items() if name in names}


def read_position(context: RequestContext) -> LessonPosition:
    options = context.read(LessonParams)
    lesson = find_lesson(options.lesson)
    if options.lesson_step > len(lesson.steps):
        raise InputError("lessons.no_such_step", "lesson_step", last=len(lesson.steps))
    return LessonPosition(options.lesson, lesson, options.lesson_step)


def complete_address(context: RequestContext, position: LessonPosition) -> None:
    """A short link, such as ?lesson=masks&lesson_step=2, gets the rest of its address."""
    if not page_parameters(context):
        context.redirect(**position.address)

"""Every step of every shipped lesson opens, and what it says is true."""

import json
import re

import pytest

from tests.lessons import claims
from tests.ui.test_router import ask, errors, everything
from viz_transformer.models import catalog
from viz_transformer.ui.pages.lessons.files import find_lesson, shipped_files
from viz_transformer.ui.pages.lessons.state import LessonPosition

PLACES = [
    LessonPosition(name, lesson, number)
    for name, lesson in ((name, find_lesson(name)) for name in shipped_files())
    for number in range(1, len(lesson.steps) + 1)
]
MOST_LETTERS = {"en": 260, "zh": 115}  # what fits the strip's four lines at 1366 pixels


def is_from_hub(place):
    return place.address["model"] not in catalog.shipped_names()


def cases(places, loads_model=True):
    return [
        pytest.param(
            place,
            id=f"{place.name}-{place.number}",
            marks=[pytest.mark.slow] if loads_model and is_from_hub(place) else [],
        )
        for place in places
    ]


@pytest.fixture
def fetched(place, hub_model):
    if is_from_hub(place):
        hub_model(place.address["model"])


def numbers(text):
    """Decimals, percentages, and whole numbers of two digits or more."""
    return set(re.findall(r"\d+\.\d+%?|\d+%|\d{2,}", text))


def test_only_the_lessons_on_other_models_need_a_download():
    assert len(shipped_files()) == 16
    from_hub = {place.name for place in PLACES if is_from_hub(place)}
    assert from_hub == {"families", "senses", "circuit"}


@pytest.mark.parametrize("place", cases(PLACES, loads_model=False))
def test_both_languages_are_short_and_quote_only_checked_numbers(place):
    step, quoted = place.step, {}
    for words in (place.lesson.title, place.lesson.summary, step.text, step.question, step.answer):
        assert set(words) == {"en", "zh"}
    for language, most in MOST_LETTERS.items():
        assert len(step.text[language]) <= most
        assert len(step.question[language] + step.answer[language]) <= most + 10
        said = [words[language] for words in (step.text, step.question, step.answer)]
        quoted[language] = numbers(" ".join(said))
    assert quoted["en"] == quoted["zh"]
    assert quoted["en"] <= numbers(json.dumps([step.claims, place.address], ensure_ascii=False))


@pytest.mark.parametrize("place", cases(PLACES, loads_model=False))
def test_no_step_counts_on_a_wide_screen_or_a_mouse(place):
    """A phone stacks the pictures, so they are named by their titles."""
    words = (place.step.text, place.step.question, place.step.answer)
    said = " ".join(text for each in words for text in each.values())
    sides = "left|right|middle"
    english = rf"(?i)on the ({sides})|({sides}) picture|\(({sides})\)|left to right|mouse|point at"
    assert (
        re.findall(rf"{english}|[左右中]图|[左右]边|左右两|从左到右|中间的图|鼠标|悬停", said) == []
    )


@pytest.mark.usefixtures("fetched")
@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("place", cases(PLACES))
def test_a_step_opens_without_an_error(server, place, lang):
    reply = ask(server, lesson=place.name, lesson_step=str(place.number), reveal="1", lang=lang)
    assert errors(reply) == []
    texts = [block.get("text") for block in everything(reply["blocks"])]
    assert {place.step.text[lang], place.step.answer[lang]} <= set(filter(None, texts))
    assert len(reply["blocks"]) > 3  # more than the masthead, the strip and the bar


@pytest.mark.usefixtures("fetched")
@pytest.mark.parametrize("place", cases(p for p in PLACES if p.step.claims))
def test_claims_hold(server, place):
    for claim in place.step.claims:
        if "trained" not in claim:  # see test_training.py
            claims.check(server, place.address, claim)


@pytest.mark.parametrize(
    "claim",
    [
        {"top_head": "next", "above": 0},
        {"top_head": "previous", "is": "0.79"},
        {"figure": "attention", "strongest": {"车": "站"}},
        {"figure": "attention", "cell": ["车", "在"], "below": 0.5},
        {"figure": "attention", "hides": "future"},
        {"figure": "attention", "measure": "largest"},
        {"outputs": ["I met my teacher."]},
    ],
)
def test_a_false_claim_is_caught(server, claim):
    with pytest.raises(AssertionError):
        claims.check(server, LessonPosition("heads", find_lesson("heads")).address, claim)

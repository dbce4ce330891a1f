"""The head that a trace opens on."""

from dataclasses import replace

import numpy as np
import pytest

from tests.traces import make_trace
from viz_transformer.trace import Answer, Head
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.builders.stack_view import stack_view

WORDS = "[CLS] the show was [MASK] and awful . [SEP]"
SIZE = len(WORDS.split())


def opened(trace, **options):
    chosen = stack_view(trace, Selection(**options)).resolve(Selection(**options))
    return chosen.layer, chosen.head


def heads_with_links(*links):
    """One layer: a next-token head, a head on [SEP], and for each link a head that has only it."""
    weights = np.zeros((1, 2 + len(links), SIZE, SIZE))
    weights[0, 0] = np.roll(np.eye(SIZE), 1, axis=1)
    weights[0, 1:, :, -1] = 1
    for head, (row, key) in enumerate(links, 2):
        weights[0, head, row, [key, -1]] = 0.7, 0.3
    return make_trace(WORDS, weights)


@pytest.mark.parametrize(
    ("answer", "head"),
    [
        (Answer("classification", "bad"), 2),
        (Answer("fill_mask", "dull"), 3),
        (Answer("question_answering", "show", choices=(2, 2)), 4),
        (Answer("tagging", "", choices=(0, 0, 3, 0, 0, 0, 0, 0, 0)), 4),
    ],
)
def test_it_attends_to_a_word_from_where_the_answer_is_read(answer, head):
    trace = replace(heads_with_links((0, 6), (4, 6), (2, 6)), answer=answer)
    assert opened(trace) == opened(trace, hide="special", words=True) == (0, head)


def test_without_an_answer_it_is_neither_positional_nor_on_a_sink():
    assert opened(heads_with_links((1, 6))) == (0, 2)


def test_it_is_never_a_removed_head():
    trace = make_trace("one", np.array([0, 1]).reshape(1, 2, 1, 1))
    assert opened(replace(trace, removed=(Head("encoder", 0, 0),))) == (0, 1)


def test_the_caption_names_the_answers_row_only_if_it_is_shown():
    trace = replace(heads_with_links(), answer=Answer("classification", "bad"))
    whole, hidden = Selection(), Selection(hide="special")
    assert "row “[CLS]”" in str(stack_view(trace, whole).caption(whole))
    assert "row" not in str(stack_view(trace, hidden).caption(hidden))


def strongest_keys(trace, **options):
    picture = stack_view(trace, Selection(**options)).picture(Selection(**options))
    keys = [picture.columns.labels[key] for key in picture.values.argmax(axis=1)]
    return dict(zip(picture.rows.labels, keys, strict=True))


def test_a_translator_opens_on_a_head_that_aligns_the_words(translator):
    links = strongest_keys(translator.trace("我是一个学生"), words=True)
    assert (links["I"], links["student"]) == ("我", "学生")


@pytest.mark.slow
def test_a_review_opens_on_the_word_that_decides_it(hub_model):
    model = hub_model("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    trace = model.trace("My sister said the show was awful, and I agree.")
    assert strongest_keys(trace)["[CLS]"] == "agree"

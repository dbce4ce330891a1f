"""A mark names one token, and a picture never seems to give it another's name."""

import pytest
from numpy.testing import assert_array_equal

import viz_transformer as vt
from tests.traces import make_trace, notes
from tests.views.test_pictures import matrix
from viz_transformer.views.pictures import Part

TEXT = "[CLS] a [SEP] play +ing b [SEP]"


@pytest.mark.parametrize("hide", ["none", "special", "first"])
def test_a_position_names_the_same_token_whatever_is_hidden(hide):
    trace = make_trace(TEXT)
    picture = matrix(trace, layer=0, head=0, query=5, key=3, hide=hide)
    assert (picture.rows.labels[picture.row], picture.columns.labels[picture.column]) == (
        "b",
        "play",
    )
    assert picture.values[picture.row, picture.column] == trace.attention("encoder")[0, 0, 5, 3]
    assert (picture.rows.position(picture.row), picture.columns.position(picture.column)) == (5, 3)


@pytest.mark.parametrize("hide", ["none", "special"])
@pytest.mark.parametrize(("query", "word"), [(1, "a"), (3, "playing"), (4, "playing"), (5, "b")])
def test_a_piece_marks_the_word_that_it_is_merged_into(hide, query, word):
    picture = matrix(make_trace(TEXT), query=query, words=True, hide=hide)
    assert picture.rows.labels[picture.row] == word


def test_a_hidden_or_missing_token_cannot_be_marked():
    with pytest.raises(vt.InputError, match=r"query=2 is the token \[SEP\], which is hidden"):
        matrix(make_trace(TEXT), query=2, hide="special")
    with pytest.raises(vt.InputError, match=r"no key 7.*0 to 6"):
        matrix(make_trace(TEXT), key=7, hide="special")


def test_a_zoomed_figure_names_its_part_by_position():
    part = matrix(make_trace(TEXT), hide="special").cut(Part(1, 0, 3, 2))
    assert "rows 3–5 and columns 1–3" in notes(part)
    assert_array_equal(part.rows.positions, [3, 4, 5])


def test_heads_that_are_off_are_named_in_the_pictures_language(translator):
    trace = translator.trace("你好。", ablate=[("cross", 2, 1), ("encoder", 0, 3)])
    said = " ".join(note.render("zh") for note in matrix(trace).notes)
    assert "交叉注意力 2.1" in said and "编码器 0.3" in said and "cross" not in said

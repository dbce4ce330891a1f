"""A mark names one token, and a picture never seems to give it another's name."""

from dataclasses import replace
from importlib import import_module

import matplotlib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import viz_transformer as vt
from tests.media_traces import sound_trace
from tests.traces import make_trace, notes
from tests.views.test_pictures import matrix
from viz_transformer.formatting import decimals_to_rank
from viz_transformer.views.builders.decoding import TreeOptions, search_tree
from viz_transformer.views.builders.difference import StackChange
from viz_transformer.views.builders.overview import HeadGrid
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.builders.stack_view import stack_view
from viz_transformer.views.export.standalone import compared
from viz_transformer.views.mpl.layout import PRESETS, Layout, style
from viz_transformer.views.specs.base import Region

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
    part = matrix(make_trace(TEXT), hide="special").crop(Region(1, 0, 3, 2))
    assert "rows 3–5 and columns 1–3" in notes(part)
    assert_array_equal(part.rows.positions, [3, 4, 5])


def test_heads_that_are_off_are_named_in_the_pictures_language(translator):
    trace = translator.trace("你好。", ablate=[("cross", 2, 1), ("encoder", 0, 3)])
    said = " ".join(note.render("zh") for note in matrix(trace).notes)
    assert "交叉注意力 2.1" in said and "编码器 0.3" in said and "cross" not in said


def painted(picture, preset="fit"):
    """The figure's axes."""
    with matplotlib.rc_context(style()):
        layout = Layout(picture, "en", PRESETS[preset])
        import_module(f"viz_transformer.views.mpl.{picture.kind}").draw(picture, layout)
    return layout.figure.axes


@pytest.mark.parametrize("view", ["heatmap", "lines"])
def test_thinned_labels_keep_the_marked_one_and_make_room_for_it(view):
    trace = make_trace([f"w{n}" for n in range(200)], layers=1, heads=1)
    axes = painted(matrix(trace, query=105, key=37, view=view), "slide")[0]
    texts = [t.get_text() for t in (*axes.texts, *axes.get_yticklabels(), *axes.get_xticklabels())]
    assert (texts.count("w105"), texts.count("w37")) in ((1, 1), (2, 1))
    assert texts.count("w104") + texts.count("w106") <= 1  # among the columns only
    assert 20 < len(texts) < 200


def test_zooming_a_sound_leaves_the_bars_as_tall_as_they_were():
    selection = Selection("cross", 1, 0, query=1)
    whole = stack_view(sound_trace(), selection).picture(selection)
    row = whole.values[1]
    peak = int(row.argmax())
    assert whole.focus() == (1, peak)
    first = peak + 1 if peak < 10 else 0
    for picture, columns in (
        (whole, np.s_[:]),
        (whole.crop(Region(1, first, 2, 5)), np.s_[first : first + 5]),
    ):
        strip = painted(picture)[1]
        np.testing.assert_allclose(
            strip.patches[0].get_data().values, 0.9 * row[columns] / row.max(), 1e-6
        )
        assert f"peak {row.max():#.3g}, {peak / 50:.2f} s" in strip.texts[0].get_text()


def test_an_overviews_row_labels_stand_beside_their_rows():
    shown = stack_view(make_trace("a b", layers=6), Selection())
    axes = painted(StackChange.of(shown, shown).overview(Selection())[0])[0]
    middles = sorted({np.mean(image.get_extent()[2:]) for image in axes.images})
    np.testing.assert_allclose(axes.get_yticks(), middles)


@pytest.mark.parametrize(
    ("values", "decimals"),
    [
        ([0.5, 0.25, 0.25], 2),
        ([0.998, 0.997], 3),
        ([0.5, 0.5 + 1e-9], 2),
        ([3e-5, 1e-5], 5),
        ([], 2),
    ],
)
def test_scores_get_the_decimals_that_rank_them(values, decimals):
    assert decimals_to_rank(values) == decimals


def test_a_sorted_overview_tells_small_scores_apart():
    trace = make_trace("a b", layers=1)
    grid = HeadGrid.of(trace, stack_view(trace, Selection()), Selection())
    picture, _ = grid.by_score(Selection(), np.array([[0.0009, 0.0031, 0.0012]]))
    assert [t.caption for t in picture.thumbnails] == [
        "0.1 (0.0031)",
        "0.2 (0.0012)",
        "0.0 (0.0009)",
    ]


def test_a_tree_keeps_its_sentences_at_every_step(translator):
    result = translator.decode("我喜欢猫。")
    whole, begun = (search_tree(result, TreeOptions(step=step)) for step in (None, 2))
    assert begun.sentences == whole.sentences == search_tree(replace(result, done=False)).sentences
    assert result.greedy.text in str(begun.sentences[-1])
    assert f"up to step 2 of {result.tree.depth}" in str(begun.title)


def test_both_sides_of_an_offline_comparison_shade_by_the_same_token():
    a, b = (
        stack_view(make_trace(text), Selection(hide="special"))
        for text in (TEXT, f"[CLS] c {TEXT}")
    )
    figures = compared(a, b)
    for head in range(3):
        sides = [figures[name](Selection(layer=0, head=head, view="text")) for name in "ab"]
        assert len({side.rows.labels[side.row] for side in sides}) == 1

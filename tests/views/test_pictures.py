import base64
import re
from dataclasses import replace
from itertools import compress

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import viz_transformer as vt
from tests.traces import make_trace, notes
from viz_transformer.strings import Message
from viz_transformer.views import mpl
from viz_transformer.views.builders.attention import StackView
from viz_transformer.views.builders.difference import difference
from viz_transformer.views.builders.masks import mask_matrix
from viz_transformer.views.builders.overview import HeadGrid
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.export.serialization import JsonSerializer
from viz_transformer.views.export.standalone import static, trace_page
from viz_transformer.views.mpl.layout import Layout
from viz_transformer.views.mpl.matrix import draw_text
from viz_transformer.views.pooling import max_pool
from viz_transformer.views.specs.base import Axis, Region
from viz_transformer.views.specs.colours import MASKED, Scale, palette


def matrix(trace, **options):
    selection = Selection(**options)
    return StackView.of(trace, selection).matrix(selection)


def test_one_head_a_layers_mean_and_the_models_mean():
    trace = make_trace("a b c d")
    weights = trace.attention("encoder")
    assert_array_equal(matrix(trace, layer=1, head=2).values, weights[1, 2])
    assert_allclose(matrix(trace, layer=1, head="mean").values, weights[1].mean(0))
    assert_allclose(matrix(trace, layer="mean").values, weights.mean((0, 1)), rtol=1e-6)


def test_cross_rows_name_the_token_that_they_predict(translator):
    trace = translator.trace("我喜欢猫。", target="I like you.")
    assert trace.queries("cross") == ["<s>", "I", "like", "you", "."]
    picture = matrix(trace, stack="cross")
    assert picture.rows.labels == ["I", "like", "you", ".", "</s>"]
    assert "predicts" in str(picture.rows.title)
    assert matrix(trace, stack="decoder").rows.labels == trace.queries("decoder")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"hide": "special"}, "Special tokens are hidden; rows sum to less than 1"),
        ({"hide": "first", "renormalise": True}, "first token is hidden; rows are renormalised"),
        ({"words": True}, "merged into words"),
        ({"view": "lines"}, "have no line"),
    ],
)
def test_whatever_alters_a_picture_is_stated_on_it(options, said):
    assert said in notes(matrix(make_trace("[CLS] a +b c"), **options))


def test_later_pieces_get_a_hyphen_but_spelt_letters_do_not():
    assert matrix(make_trace("play +ing")).columns.labels == ["play", "-ing"]
    spelt = vt.load("shakespeare").trace("to be")
    assert matrix(spelt).columns.labels == ["t", "o", "␣", "b", "e"]
    assert matrix(spelt, words=True).columns.labels == ["to", "␣", "be"]


def test_masked_is_not_the_colour_of_zero():
    trace = make_trace("a b", [[[[1, 0], [1, 0]]]], causal=True)
    assert matrix(trace).levels().tolist() == [[254, MASKED], [254, 0]]


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_scale_is_even_in_cie_lightness(theme):
    rgb = palette("sequential", theme) / 255
    linear = np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    lightness = 116 * np.cbrt(linear @ [0.2126, 0.7152, 0.0722]) - 16
    assert_allclose(lightness, np.linspace(lightness[0], lightness[-1], 255), atol=2.5)


def test_ticks_stand_where_their_values_are_drawn():
    scale = Scale(square_root=True)
    for fraction, label in scale.ticks:
        assert scale.levels(float(label)) == round(254 * fraction)


def test_a_thumbnail_keeps_a_single_strong_cell():
    values = np.zeros((2, 500, 300), np.float32)
    values[1, 499, 0], values[0, 0, 299] = 0.9, -0.5
    small = max_pool(values, 7, signed=True)
    assert small.shape == (2, 7, 7)
    assert (small[1, 6, 0], small[0, 0, 6], np.count_nonzero(small)) == (np.float32(0.9), -0.5, 2)


def test_each_thumbnail_shows_the_head_that_it_opens():
    trace, selection = make_trace("a b c d e"), Selection(layer=1, head=0)
    grid = HeadGrid.of(trace, StackView.of(trace, selection), selection)
    scores = np.array([[1, 5, 3], [6, 2, 4]], np.float32)
    for picture, places in (grid.by_layer(selection), grid.by_score(selection, scores)):
        assert places[picture.selected] == (1, 0)
        for levels, place in zip(picture.levels, places, strict=True):
            if place:
                assert_array_equal(levels, matrix(trace, layer=place[0], head=place[1]).levels())
    assert places[:3] == [(1, 0), (0, 1), (1, 2)]


@pytest.mark.parametrize("length", [512, 1500])
def test_the_first_picture_is_small_at_any_length(length):
    weights = np.broadcast_to(np.eye(length, dtype=np.float32), (12, 12, length, length))
    trace, selection = make_trace(["word"] * length, weights), Selection(layer=0, head=0)
    shown = StackView.of(trace, selection)
    encoder = JsonSerializer("en", keep=lambda content: str(len(content)))
    large = encoder.encode(shown.matrix(selection))
    overview = encoder.encode(HeadGrid.of(trace, shown, selection).by_layer(selection)[0])
    assert large["values"]["on_demand"]
    sent = int(large["preview"]["id"]) + int(overview["levels"]["id"]) + len(str([large, overview]))
    assert sent < 2_000_000


def test_the_browser_gets_the_very_numbers():
    trace = make_trace("a b c")
    sent = JsonSerializer("en", keep=str).encode(matrix(trace, layer=1, head=1))["values"]
    assert base64.b64decode(sent["base64"]) == trace.attention("encoder")[1, 1].tobytes()


def test_a_difference_covers_the_shared_tokens():
    a, b, selection = make_trace("x y z"), make_trace("x new y z"), Selection(layer=0, head=1)
    first, second = StackView.of(a, selection), StackView.of(b, selection)
    picture = difference(first, second, first.matrix(selection), second.matrix(selection))
    shared = np.delete(np.delete(b.attention("encoder")[0, 1], 1, 0), 1, 1)
    assert_allclose(picture.values, shared - a.attention("encoder")[0, 1])
    assert picture.scale.low == -picture.scale.high
    assert "Only the tokens" in notes(picture)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"layer": 2}, "layers are 0 to 1"),
        ({"layer": 0, "head": 3}, "heads are 0 to 2"),
        ({"stack": "cross"}, "Choose from: encoder"),
        ({"query": 9}, "has 0 to 1"),
    ],
)
def test_a_place_that_does_not_exist(options, cause):
    with pytest.raises(vt.InputError, match=cause):
        matrix(make_trace("a b"), **options)


def test_a_difference_names_the_head_and_both_models():
    a, selection = make_trace("x y"), Selection(layer=0, head=1)
    sides = [StackView.of(trace, selection) for trace in (a, replace(a, model="other"))]
    subtitle = str(difference(*sides, *(side.matrix(selection) for side in sides)).subtitle)
    assert all(part in subtitle for part in ("Layer 0, head 1", "toy", "other"))


def test_hiding_nothing_does_not_claim_that_weight_is_missing():
    assert (
        notes(matrix(make_trace("a b"), hide="special")) == "There are no special tokens to hide."
    )


@pytest.mark.parametrize(
    ("words", "from_right"),
    [("[CLS] שלום [SEP]", True), ("هذا هو GPT .", True), ("we say שלום", False), ("1 .", False)],
)
def test_a_sentence_runs_in_the_direction_of_most_of_its_words(words, from_right):
    picture = matrix(make_trace(words), view="text")
    assert picture.rows.right_to_left == picture.columns.right_to_left == from_right
    layout = Layout(picture, "en")
    draw_text(picture, layout)
    assert layout.figure.axes[0].xaxis_inverted() == from_right


def test_a_saved_mask_has_a_key_in_words_and_no_colour_bar():
    picture = mask_matrix(np.tri(2, dtype=bool), Axis("ab"), Axis("ab"), "mask", "additive")
    layout = Layout(picture, "en")
    layout.colour_bar(picture.scale)
    assert not layout.figure.axes and "adds −∞" in notes(layout)


def test_the_offline_page_shows_no_answer_from_random_weights(translator):
    trace = translator.trace("你好。")
    assert '"answer":""' not in trace_page(trace, Selection())
    untrained = replace(trace, notes=(Message("hub.untrained"),))
    assert '"answer":""' in trace_page(untrained, Selection())


def test_a_saved_figure_names_a_model_that_its_subtitle_leaves_out():
    picture = replace(matrix(make_trace("a b")), subtitle="2 × 2", model="toy")
    layout = Layout(picture, "en")
    draw_text(picture, layout)
    layout.finish()
    assert "2 × 2 · toy" in [text.get_text() for text in layout.figure.texts]


def test_a_part_keeps_its_labels_and_mark_with_their_values():
    whole = matrix(make_trace("a b c d", causal=True), query=2, key=0)
    part = whole.crop(Region(row=1, column=2, rows=2, columns=9))
    assert (part.rows.labels, part.columns.labels) == (["b", "c"], ["c", "d"])
    assert (part.row, part.column) == (1, None)
    assert_array_equal(part.levels(), whole.levels()[1:3, 2:])


def test_saved_figures_use_the_colours_of_the_light_theme():
    light = dict(reversed(re.findall(r"--([\w-]+): (#\w+);", static("base.css"))))
    for name in ("ink", "muted", "accent", "line", "hatching"):
        assert getattr(mpl.layout, name.upper()) == light[name]


@pytest.mark.parametrize(
    ("labels", "is_numbered", "upright"),
    [
        ("-1 0 1", True, ""),
        ("3 4 6", False, ""),
        ("07 8", False, ""),
        ("猫 图书馆 。 ねこ 한국 cat 猫cat 🐈", False, "猫 图书馆 。 ねこ 한국"),
    ],
)
def test_an_axis_tells_both_painters_how_to_set_its_labels(labels, is_numbered, upright):
    sent = JsonSerializer("en").encode(Axis(labels.split()))
    assert sent["is_numbered"] == is_numbered
    assert list(compress(sent["labels"], sent["upright"])) == upright.split()

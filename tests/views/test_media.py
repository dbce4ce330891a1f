"""Pictures of photos, sounds and pruned models, from traces whose right answers are known."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from tests.media_traces import detector_trace, photo_trace, sound_trace
from tests.traces import make_trace, notes
from viz_transformer.analysis.heads import head_scores, rank_heads
from viz_transformer.errors import InputError
from viz_transformer.trace import Head
from viz_transformer.views.builders.difference import StackChange, difference
from viz_transformer.views.builders.overview import HeadGrid
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.builders.stack_view import stack_view
from viz_transformer.views.export.save import TRACE_FORMATS
from viz_transformer.views.mpl.overlay import tinted
from viz_transformer.views.specs.base import Region
from viz_transformer.views.specs.colours import MASKED, TINT, palette


def picture(trace, **options):
    return stack_view(trace, Selection(**options)).picture(Selection(**options))


def overview(trace, **options):
    shown = stack_view(trace, Selection(**options))
    selection = shown.resolve(Selection(**options))
    return HeadGrid.of(trace, shown, selection).by_layer(selection)[0]


def test_an_overlay_is_the_querys_row_laid_out_as_patches():
    trace = photo_trace(registers=2)
    weights = trace.attention("encoder")
    one = picture(trace, layer=1, head=0, query=8)
    np.testing.assert_array_equal(one.values, weights[1, 0, 8, 3:].reshape(3, 4))
    assert (one.marked_patch, one.scale.high) == ((1, 1), one.values.max())
    assert f"{weights[1, 0, 8, 0]:.0%} of the weight goes to [CLS]" in notes(one)
    assert f"{weights[1, 0, 8, 1:3].sum():.0%} to the other" in notes(one)
    mean = picture(trace, layer="mean").values.ravel()
    np.testing.assert_allclose(mean, weights[:, :, 0, 3:].mean((0, 1)), rtol=1e-5)
    whole = picture(trace, layer=1, head=0, view="matrix")
    np.testing.assert_array_equal(whole.values, weights[1, 0])


def test_rollout_and_thumbnails_follow_the_query():
    trace = photo_trace()
    first, second = (0.5 * layer.mean(0) + 0.5 * np.eye(13) for layer in trace.attention("encoder"))
    rolled = picture(trace, rollout=True, query=5).values.ravel()
    np.testing.assert_allclose(rolled, (second @ first)[5, 1:], rtol=1e-5)
    row = trace.attention("encoder")[0, 1, 5, 1:].reshape(3, 4)
    np.testing.assert_allclose(overview(trace, query=5).levels[1], 254 * row / row.max(), atol=0.51)


def test_a_saved_overlay_lights_up_the_marked_corner(tmp_path):
    path = photo_trace().save(tmp_path / "a.png", layer=0, head=0, preset="column")
    pixels = np.asarray(Image.open(path).convert("RGB")).astype(int)
    dark, bright = TINT * palette("glow", "light")[[0, -1]]
    # Only where the weight and the white marker coincide is there this very colour.
    lit_y, lit_x = (np.abs(pixels - bright - (1 - TINT) * 255).max(-1) < 2).nonzero()
    rest_y, rest_x = (np.abs(pixels - dark).max(-1) < 2).nonzero()
    width, height = np.ptp(rest_x), np.ptp(rest_y)
    lit = (np.percentile(lit_x, [5, 95]) - rest_x.min()) / width
    np.testing.assert_allclose(lit, [0.76, 0.99], atol=0.02)
    lit = (np.percentile(lit_y, [5, 95]) - rest_y.min()) / height
    np.testing.assert_allclose(lit, [0.02, 0.32], atol=0.02)


def test_a_grid_that_misses_the_edges_is_drawn_where_it_lies():
    black = np.zeros((30, 40, 3), np.uint8)
    photo = replace(photo_trace().photo, pixels=black, covered=(-0.125, 0, 0.875, 1))
    levels = np.array([[254, 0, 0, 254]] * 3, np.uint8)
    red = tinted(photo, levels, 40)[0, :, 0]
    assert np.flatnonzero(red > 100).tolist() == [*range(5), *range(25, 35)]
    assert not red[35:].any()


def test_a_detector_opens_with_its_surest_box():
    trace = detector_trace()
    first = picture(trace)
    assert (first.query, str(first.heading)) == (2, "Attention from query 2 (cup 90%)")
    np.testing.assert_allclose(first.values.ravel(), trace.attention("cross")[1, :, 2].mean(0))
    assert "no object" in str(picture(trace, query=1).heading)
    assert picture(trace, stack="encoder").marked_patch == (0, 3)
    assert not picture(trace, boost=False).scale.square_root


def test_a_detectors_first_patch_lies_under_its_box_where_the_grid_overhangs():
    trace = detector_trace()
    assert picture(trace, stack="encoder").marked_patch == (0, 3)
    overhanging = replace(trace, photo=replace(trace.photo, covered=(0, 0, 1.3, 1)))
    assert picture(overhanging, stack="encoder").marked_patch == (0, 2)  # 0.875 / 1.3 × 4


def test_a_clip_is_cut_to_its_length_and_the_padding_is_stated():
    trace = sound_trace()
    weights = trace.attention("cross")[1, 0]
    cut = picture(trace, layer=1, head=0)
    np.testing.assert_array_equal(cut.values, weights[:, :20])
    assert f"0.4 s. On average, {weights[:, 20:].sum(-1).mean():.0%}" in notes(cut)
    assert cut.rows.labels == ["one", "two", "three"]  # those predicted
    # The loud frames are 10 and 11 of the lowest band.
    assert np.argwhere(cut.spectrogram == 254).tolist() == [[7, 5]]
    part = cut.crop(Region(0, 5, 3, 10))
    assert (part.start, part.spectrogram[7, 0]) == (pytest.approx(0.1), 254)
    assert picture(trace, view="matrix").values.shape == (3, 50)
    assert picture(trace, stack="encoder", query=40, key=45).values.shape == (20, 20)


@pytest.mark.parametrize("make", [photo_trace, detector_trace, sound_trace])
def test_every_format_is_written(make, tmp_path):
    trace = make()
    for suffix in TRACE_FORMATS:
        assert trace.save(tmp_path / f"a.{suffix}", lang="zh").stat().st_size > 100
    arrays = np.load(tmp_path / "a.npz")
    assert arrays["format_version"] == 1
    for stack in trace.stacks:
        np.testing.assert_array_equal(arrays[stack], trace.attention(stack))
    _, *rows = csv.reader(io.StringIO((tmp_path / "a.csv").read_text(encoding="utf-8-sig")))
    written = np.array([row[1:] for row in rows], np.float32)
    np.testing.assert_array_equal(written, picture(trace).values)
    assert trace._repr_html_().startswith("<iframe")
    with pytest.raises(InputError, match="only text"):
        trace.to_bertviz()


def test_a_tower_called_text_does_not_replace_the_text_in_npz(tmp_path):
    trace = make_trace("a b")
    trace = replace(trace, text="a b", by_stack={"text": trace.stack("encoder")})
    arrays = np.load(trace.save(tmp_path / "a.npz"))
    assert (arrays["text"], arrays["text_weights"].shape) == ("a b", (2, 3, 2, 2))


def test_distance_is_in_patches_and_scores_of_words_are_refused():
    trace = photo_trace()
    weights = np.zeros((1, 1, 13, 13), np.float32)
    weights[0, 0, :, 0] = 1
    weights[0, 0, 1] = np.eye(13)[12]  # from one corner to the other
    stack = replace(trace.stack("encoder"), weights=weights)
    assert head_scores(stack, "distance")[0, 0] == pytest.approx(np.hypot(2, 3) / 13)
    with pytest.raises(InputError, match="entropy"):
        rank_heads(trace, "previous")


def prune(trace, *places):
    stack = trace.stack("encoder")
    weights = stack.weights.copy()
    for place in places:
        weights[place] = 0
    removed = tuple(Head("encoder", *place) for place in places)
    return replace(trace, by_stack={"encoder": replace(stack, weights=weights)}, removed=removed)


def test_removed_heads_are_left_out_of_means_rollout_and_ranking():
    whole = make_trace("a b c d", layers=3)
    weights, trace = whole.attention("encoder"), prune(whole, (0, 1), (1, 0), (1, 1), (1, 2))
    first, last = weights[0, [0, 2]], weights[2]
    np.testing.assert_allclose(picture(trace, layer=0).values, first.mean(0), rtol=1e-5)
    everything = np.concatenate([first, last]).mean(0)
    np.testing.assert_allclose(picture(trace, layer="mean").values, everything, rtol=1e-5)
    rolled = (last.mean(0) + np.eye(4)) @ (first.mean(0) + np.eye(4)) / 4
    np.testing.assert_allclose(picture(trace, rollout=True).values, rolled, rtol=1e-5)
    assert len(rank_heads(trace, "entropy")) == 5
    assert [t.removed for t in overview(trace).thumbnails[:8]] == [0, 1, 0, 0, 1, 1, 1, 1]
    grid = HeadGrid.of(trace, stack_view(trace, Selection()), Selection())
    assert len(grid.by_score(Selection(), np.zeros((3, 3), np.float32))[1]) == 5


@pytest.mark.parametrize("whole", [make_trace("a b c d"), photo_trace()])
def test_a_removed_head_is_not_drawn_as_low_weight(whole, tmp_path):
    trace = prune(whole, (0, 1))
    gone = picture(trace, layer=0, head=1)
    assert str(gone.title) == "Layer 0, head 1: removed"
    assert (gone.removed, (overview(trace).levels[1] == MASKED).all()) == (True, True)
    trace.save(tmp_path / "a.svg", layer=0, head=1)
    table = trace.save(tmp_path / "a.csv", layer=0, head=1).read_text(encoding="utf-8-sig")
    assert {cell for row in list(csv.reader(io.StringIO(table)))[1:] for cell in row[1:]} == {""}
    arrays = np.load(trace.save(tmp_path / "a.npz"))
    assert arrays["removed"].tolist() == ["encoder.0.1"]
    assert np.argwhere(np.isnan(arrays["encoder"]).any((2, 3))).tolist() == [[0, 1]]


def test_a_removed_head_has_no_difference():
    whole, place = make_trace("a b c d"), Selection(layer=0, head=1)
    before, after = stack_view(whole, place), stack_view(prune(whole, (0, 1)), place)
    with pytest.raises(InputError, match="removed"):
        difference(before, after, before.matrix(place), after.matrix(place))
    change = StackChange.of(before, after)
    assert (change.distances.max(), change.overview(place)[0].thumbnails[1].removed) == (0, True)

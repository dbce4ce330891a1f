import numpy as np
import pytest

from tests.models import tiny
from tests.positions.small import TEXT, Pages, checkpoint
from viz_transformer.ui.context import SaveRequest
from viz_transformer.ui.pages.positions import TABS
from viz_transformer.ui.pages.positions.schemes import SCHEMES


@pytest.fixture(scope="module")
def pages():
    return Pages("positions")


@pytest.mark.parametrize("view", TABS)
@pytest.mark.parametrize("lang", ["en", "zh"])
def test_every_part_opens_with_pictures(pages, view, lang):
    assert pages.said("error", view=view, lang=lang) == []
    assert len(pages.pictures(view=view)) >= 2


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(("length", "width"), [(1, 2), (2, 2), (1024, 512)])
def test_the_smallest_and_largest_sizes(pages, scheme, length, width):
    for view in ("encoding", "similarity"):
        assert pages.said("error", view=view, scheme=scheme, length=length, width=width) == []
    pairs = pages.pictures(view="similarity", scheme=scheme, length=length, width=width)["pairs"]
    assert np.isfinite(pairs.values).all()
    assert len(pairs.values) == length or scheme == "learned"  # a trained table may end sooner


def test_an_odd_width_works_or_says_why_not(pages):
    assert pages.pictures(width=7)["table"].values.shape == (50, 7)
    assert pages.said("error", width=1) == []
    assert "must be even" in pages.said("error", scheme="rotary", width=7)[0]
    assert list(pages.pictures(view="compare", width=7)) == ["sinusoidal", "learned", "alibi"]


@pytest.mark.parametrize(
    ("mistake", "exponent"),
    [("doubled", lambda j: 4 * (j // 2) / 9), ("unpaired", lambda j: j / 9)],
)
def test_a_mistake_on_purpose_is_drawn_and_stated(pages, mistake, exponent):
    table = pages.pictures(mistake=mistake, width=9)["table"]
    angles = np.arange(50)[:, None] / 1e4 ** exponent(np.arange(9))
    expected = np.where(np.arange(9) % 2, np.cos(angles), np.sin(angles))
    np.testing.assert_allclose(table.values, expected, atol=1e-5)
    assert "wrong on purpose" in str(table.subtitle)
    for view in ("encoding", "similarity"):
        assert pages.said("error", view=view, mistake=mistake, lang="zh") == []


def test_waves_are_columns_of_the_table(pages):
    pictures = pages.pictures(chosen="3， 10", base=100)
    waves = [curve.y for curve in pictures["waves"].curves]
    np.testing.assert_array_equal(waves, pictures["table"].values[:, [3, 10]].T)


@pytest.mark.parametrize(
    "mistake",
    [{"length": 0}, {"length": 1025}, {"width": 513}, {"base": "nan"}, {"base": 0}]
    + [{"chosen": text} for text in ("64", "-1", "x", "²", ",", "0 1 2 3 4 5 6 7 8")],
)
def test_a_mistake_gets_its_own_message(pages, mistake):
    (error,) = pages.said("error", **mistake)
    assert "went wrong" not in error


@pytest.mark.parametrize("family", ["bert", "gpt2", "llama", "t5", "bloom", "longformer"])
def test_hugging_face_models(pages, family, tmp_path):
    tiny.save(tmp_path, family)
    address = {"model": tmp_path, "text": tiny.TEXT}
    assert list(pages.pictures(view="model", **address)) == ["table", "pairs", "waves", "offsets"]
    assert pages.said("error", view="model", length=1, **address) == []
    assert pages.said("error", view="shuffle", **address) == []
    needs_notice = family not in ("bert", "t5")
    assert bool(pages.said("notice", view="shuffle", **address)) == needs_notice


@pytest.mark.parametrize("architecture", ["classifier", "tagger", "language_model"])
def test_our_other_models(pages, architecture, tmp_path):
    made = checkpoint(architecture, positions="learned")
    made.save(tmp_path)
    assert list(pages.pictures(view="shuffle", model=tmp_path, text=TEXT)) == ["on", "off"]
    stack = made.network.decoder if architecture == "language_model" else made.network.encoder
    drawn = pages.pictures(scheme="learned", model=tmp_path)["table"].values
    np.testing.assert_array_equal(drawn, stack.add_positions.table[:50].detach())


@pytest.mark.parametrize(("view", "figure"), [("encoding", "table"), ("shuffle", "off")])
def test_a_heatmap_saves(pages, view, figure):
    download = pages.reply(SaveRequest(figure, "png"), view=view)["download"]
    assert pages.server.blobs.get(download["id"]).startswith(b"\x89PNG")


def test_noise_is_not_called_a_trained_vector(pages):
    said = str(pages.reply(view="compare"))
    assert ("before training" in said) != ("A trained vector" in said)

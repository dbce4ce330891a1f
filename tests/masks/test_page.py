import numpy as np
import pytest
import torch

from tests.models import tiny
from tests.positions.small import TEXT, Pages, checkpoint
from viz_transformer.models.text import TextModel
from viz_transformer.ui.context import SaveRequest
from viz_transformer.ui.pages.masks import TABS
from viz_transformer.ui.pages.masks.batch import STACKS


@pytest.fixture(scope="module")
def pages():
    return Pages("masks")


@pytest.mark.parametrize("view", TABS)
@pytest.mark.parametrize("lang", ["en", "zh"])
def test_every_part_opens_with_a_picture(pages, view, lang):
    assert pages.said("error", view=view, lang=lang) == []
    assert pages.pictures(view=view)


def check_scores_and_mask_give_the_weights(pages, **address):
    pictures = pages.pictures(form="additive", layer=1, head=1, **address)
    added = pictures["mask"].values
    expected = torch.tensor(pictures["scores"].values + added).softmax(-1)
    np.testing.assert_allclose(pictures["weights"].values, expected, atol=1e-6)
    assert np.isinf(added).any()
    np.testing.assert_array_equal(pages.pictures(**address)["mask"].values, added == 0)


@pytest.mark.parametrize("mask", STACKS)
def test_the_three_pictures_of_a_batch_add_up(pages, mask):
    check_scores_and_mask_give_the_weights(pages, mask=mask, others="你好。")


def test_they_add_up_with_a_position_bias(pages, tmp_path):
    tiny.save(tmp_path, "t5")
    check_scores_and_mask_give_the_weights(pages, model=tmp_path, text=tiny.TEXT)


def test_the_four_masks(pages):
    shown = {mask: pages.pictures(mask=mask, others="你好。")["mask"] for mask in STACKS}
    real = {mask: np.array(shown[mask].columns.labels) != "<pad>" for mask in STACKS}
    triangle = np.tri(len(real["combined"]))
    assert (shown["padding"].values == real["padding"]).all()
    assert (shown["cross"].values == real["padding"]).all()
    assert (shown["look_ahead"].values == triangle).all()
    assert (shown["combined"].values == triangle * real["combined"]).all()


def test_looking_elsewhere_runs_no_model(pages, monkeypatch):
    pages.pictures(), pages.pictures(view="paint", strokes="0.1")
    monkeypatch.delattr(TextModel, "recorded_logits")
    assert pages.pictures(mask="cross", layer=1, head=2, form="additive")
    assert pages.pictures(view="paint", strokes="0.1", layer=1)


def test_a_pattern_states_its_share(pages):
    pictures = pages.pictures(view="patterns", length=10, reach=1, block=5, causal=1)
    assert str(pictures["window"].subtitle) == "19% of pairs: 19 of 100"
    assert str(pictures["block"].subtitle) == "30% of pairs: 30 of 100"


@pytest.mark.parametrize("length", [1, 256])
def test_the_shortest_and_longest_patterns(pages, length):
    assert pages.pictures(view="patterns", length=length)["global"].values.shape == (length, length)


def test_a_row_painted_out_attends_to_nothing_and_says_so(pages):
    last = len(pages.pictures(view="paint")["painted"].values) - 1
    after = pages.pictures(view="paint", strokes=f"2.0-2.{last}")["after"]
    np.testing.assert_allclose(after.values.sum(-1), np.arange(last + 1) != 2, atol=1e-5)
    assert "no key left" in str(after.notes[-1])


def test_a_source_painted_out_changes_the_translation(pages):
    rows, columns = pages.pictures(view="paint", stack="cross")["painted"].values.shape
    address = {"view": "paint", "stack": "cross", "strokes": f"0.0-{rows - 1}.{columns - 1}"}
    own, painted = pages.said("large", **address)
    assert own != painted
    pictures = pages.pictures(**address)
    assert pictures["after"].rows == pictures["before"].rows


def test_the_typed_word_is_the_edit(pages):
    picture = pages.pictures(view="future", edit=2, word=" like ")["changes"]
    assert picture.columns.labels[2] == "like"
    assert picture.values[0, :2].max() < 1e-5 < picture.values[1, :2].min()


@pytest.mark.parametrize(
    ("family", "head", "without"),
    [
        ("bert", "MaskedLM", ["future"]),
        ("bert", "Model", ["future"]),
        ("bert", "TokenClassification", ["future"]),
        ("bert", "QuestionAnswering", ["future"]),
        ("bart", "SequenceClassification", ["future"]),
        ("llama", "CausalLM", ["padding"]),
        ("marian", "Seq2SeqLM", []),
        ("bloom", "CausalLM", ["batch", "paint", "padding", "future"]),
        ("classifier", None, ["future"]),
        ("language_model", None, ["padding"]),
    ],
)
def test_each_part_works_or_says_why_not(pages, family, head, without, tmp_path):
    tiny.save(tmp_path, family, head) if head else checkpoint(family).save(tmp_path)
    pair = "one two three" if head == "QuestionAnswering" else ""
    for text in (tiny.TEXT if head else TEXT, "a a"):
        address = {"model": tmp_path, "text": text, "pair": pair, "start": "window"}
        for view in ("batch", "paint", "padding", "future"):
            assert pages.said("error", view=view, **address) == []
            assert bool(pages.said("notice", view=view, **address)) == (view in without)


def test_a_text_of_one_token(pages, tmp_path):
    checkpoint("language_model").save(tmp_path)
    address = {"model": tmp_path, "text": "a"}
    assert pages.pictures(view="paint", strokes="0.0", **address)["after"].values.tolist() == [[0]]
    assert not pages.pictures(**address)["mask"].values[:, 1:].any()
    assert "at least two" in pages.said("error", view="future", **address)[0]


def test_the_longest_text(pages, tmp_path):
    checkpoint("language_model", max_length=300).save(tmp_path)
    for view in ("batch", "paint", "future"):
        assert pages.said("error", view=view, model=tmp_path, text="ab" * 128) == []
        assert "up to 256" in pages.said("error", view=view, model=tmp_path, text="a" * 257)[0]


@pytest.mark.parametrize(
    ("field", "address"),
    [
        ("others", {"others": "好\n" * 8}),
        ("others", {"others": "好" * 200}),
        ("sentence", {"sentence": 5}),
        ("layer", {"layer": 99}),
        ("stack", {"view": "paint", "stack": "x"}),
        ("strokes", {"view": "paint", "strokes": "99.0"}),
        ("edit", {"view": "future", "edit": 99}),
        ("block", {"view": "patterns", "block": 0}),
        ("text", {"view": "padding", "text": " "}),
    ],
)
def test_a_mistake_names_its_field(pages, field, address):
    assert pages.reply(**address)["wrong_field"] == field


def test_an_additive_mask_saves(pages):
    download = pages.reply(SaveRequest("mask", "svg"), form="additive")["download"]
    assert b"<svg" in pages.server.blobs.get(download["id"])


def test_a_pattern_that_hides_the_future_is_tried_as_it_was_shown(pages):
    length = len(pages.pictures(view="paint")["painted"].values)
    for causal in (0, 1):
        shown = pages.pictures(view="patterns", length=length, causal=causal)
        for pattern in ("prefix", "window", "global", "block"):
            tried = pages.pictures(view="paint", start=pattern, causal=causal)["painted"]
            np.testing.assert_array_equal(tried.values, shown[pattern].values)


@pytest.mark.parametrize("view", ["batch", "paint", "future"])
def test_a_target_from_another_page_changes_nothing(pages, view):
    address = {"view": view, "stack": "cross", "mask": "cross"}
    own, targeted = pages.pictures(**address), pages.pictures(**address, target="Dogs bark.")
    for name, picture in own.items():
        np.testing.assert_array_equal(picture.values, targeted[name].values)


def test_no_padding_is_said_to_leak_where_there_is_none(pages):
    assert "takes a share" in str(pages.reply(view="padding", pads=4))
    assert "takes a share" not in str(pages.reply(view="padding", pads=0))

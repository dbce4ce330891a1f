from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import viz_transformer as vt
from tests.models import tiny
from tests.positions.small import TEXT, own
from viz_transformer.analysis.words import word_starts
from viz_transformer.models.experiments.model_positions import without_positions
from viz_transformer.models.experiments.shuffling import (
    ShuffleResult,
    shuffled_order,
    trace_permuted,
)
from viz_transformer.ui.pages.positions.shuffle import ORDER_SENSITIVE


def on_and_off(model, text):
    tokens = model.tokenize(text)
    order = shuffled_order(tokens, word_starts(tokens), 0)
    return [
        ShuffleResult.of(
            *(trace_permuted(model, tokens, each, on) for each in (sorted(order), order)), order
        )
        for on in (True, False)
    ]


def check_only_positions_tell_order(model, text):
    on, off = on_and_off(model, text)
    assert abs(on.change).max() > 1e-2
    assert abs(off.change).max() < 1e-4
    if off.before.answer:
        assert off.before.answer.choices == off.after.answer.choices


@pytest.mark.parametrize("kind", ["sinusoidal", "learned", "rotary", "alibi"])
def test_our_encoder_tells_order_by_its_positions_alone(kind):
    check_only_positions_tell_order(own(positions=kind), TEXT)


@pytest.mark.parametrize("family", ["bert", "roberta", "albert", "t5", "bart", "marian"])
def test_so_do_the_encoders_of_transformers(family, tmp_path):
    check_only_positions_tell_order(vt.load(*tiny.build(family, folder=tmp_path)), tiny.TEXT)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_a_decoder_loses_its_positions_but_its_mask_still_tells_order(family):
    model = vt.load(*tiny.build(family))
    _, off = on_and_off(model, tiny.TEXT)
    assert off.masked and abs(off.change).max() > 1e-2
    with without_positions(model):
        trace = model.trace("at at at", capture="k")
    ids = [token.id for token in trace.stack("decoder").keys]
    first, last = ids.index(ids[-1]), len(ids) - 1
    keys = trace.internals["decoder", 0, "k"]
    assert first < last
    np.testing.assert_allclose(keys[:, first], keys[:, last], atol=1e-5)


def test_other_users_keep_their_positions():
    model = vt.load(*tiny.build("bert"))

    def weights():
        return model.trace(tiny.TEXT).attention("encoder")

    usual = weights()
    with without_positions(model), ThreadPoolExecutor(1) as other_user:
        assert not np.allclose(weights(), usual)
        np.testing.assert_allclose(other_user.submit(weights).result(), usual, atol=1e-6)
    np.testing.assert_allclose(weights(), usual, atol=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_words_move_whole_and_stay_in_their_own_sentence(seed):
    tokens = vt.load(*tiny.build("bert")).tokenize("the cats", "one two")
    order = shuffled_order(tokens, word_starts(tokens), seed)
    assert [tokens[i].id for i in order] == [tokens[i].id for i in (0, 2, 3, 1, 4, 6, 5, 7)]


@pytest.mark.parametrize("text", ["cat", "cat cat cat"])
def test_one_word_cannot_be_shuffled(text):
    with pytest.raises(vt.InputError, match="two different words"):
        on_and_off(vt.load(*tiny.build("bert")), text)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [("zh-en", "dog is chasing", "cat is chasing"), ("en-zh", "猫在追", "狗在追")],
)
def test_the_default_sentence_is_mistranslated_without_positions(name, right, wrong):
    on, off = on_and_off(vt.load(name), ORDER_SENSITIVE[name])
    assert right in on.before.answer.text
    assert wrong in off.before.answer.text

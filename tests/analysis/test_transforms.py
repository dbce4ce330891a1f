import numpy as np
import pytest
from numpy.testing import assert_allclose

import viz_transformer as vt
from tests.traces import make_trace, tokens_of
from viz_transformer.analysis.difference import matching_positions
from viz_transformer.analysis.transforms import hide_tokens, merge_words, rollout
from viz_transformer.analysis.words import word_starts
from viz_transformer.trace import Token


def labels(tokens):
    return [token.label for token in tokens]


def test_merging_sums_keys_and_averages_queries():
    weights = [[[[0.2, 0.3, 0.5], [0.1, 0.6, 0.3], [0.7, 0.1, 0.2]]]]
    merged = merge_words(make_trace("we play +ed", weights).stack("encoder"))
    assert labels(merged.keys) == ["we", "played"]
    assert_allclose(merged.weights[0, 0], [[0.2, 0.8], [0.4, 0.6]], atol=1e-6)


def test_chinese_merges_by_words_and_keeps_its_mask():
    merged = merge_words(make_trace("[CLS] 我 喜 欢 图 书 馆 。", causal=True).stack("decoder"))
    assert labels(merged.queries) == ["[CLS]", "我", "喜欢", "图书馆", "。"]
    assert_allclose(merged.weights.sum(-1), 1, atol=1e-6)
    assert (merged.mask == np.tri(5, dtype=bool)).all()


def test_the_bytes_of_a_character_stay_in_its_word():
    pieces = [("我", False), ("", True), ("喜", True), ("", True), ("欢", True), ("", True)]
    assert word_starts([Token(0, "", text, continues=more) for text, more in pieces]) == [0, 2]


def test_hiding_drops_weight_unless_renormalised():
    stack = make_trace("[CLS] a b [SEP]").stack("encoder")
    inner = stack.weights[..., 1:3, 1:3]
    assert_allclose(hide_tokens(stack, "special").weights, inner)
    rescaled = hide_tokens(stack, "special", renormalise=True).weights
    assert_allclose(rescaled, inner / inner.sum(-1, keepdims=True), rtol=1e-6)
    assert labels(hide_tokens(stack, "first").keys) == ["a", "b", "[SEP]"]


def test_renormalising_an_emptied_row_gives_no_nan():
    stack = make_trace("a b", [[[[1, 0], [1, 0]]]]).stack("encoder")
    assert hide_tokens(stack, "first", renormalise=True).weights.tolist() == [[[[0]]]]


def test_hiding_everything_is_refused():
    with pytest.raises(vt.InputError, match="nothing to draw"):
        hide_tokens(make_trace("a").stack("encoder"), "first")


def test_rollout_multiplies_later_layers_on_the_left():
    stack = make_trace("a b c d", layers=3).stack("encoder")
    first, second, third = (0.5 * layer.mean(0) + 0.5 * np.eye(4) for layer in stack.weights)
    assert_allclose(rollout(stack).weights[2, 0], third @ second @ first, atol=1e-6)


def test_rollout_passes_over_heads_that_are_off():
    stack = make_trace("a b c", layers=1, heads=2).stack("encoder")
    assert_allclose(rollout(stack, [(0, 0), (0, 1)]).weights[0, 0], np.eye(3))


def test_tokens_match_in_order_whatever_their_case():
    first, second = tokens_of("The big cat sat"), tokens_of("the cat never sat")
    assert matching_positions(first, second) == ([0, 2, 3], [0, 1, 3])

import math
import random

import numpy as np
import pytest

import viz_transformer as vt
from tests.traces import make_trace
from viz_transformer.analysis.heads import dominant_patterns, head_scores

# For each kind of head, the key at which each query of "[CLS] a b c a b c [SEP]" looks.
LOOKS = {
    "previous": [0, 0, 1, 2, 3, 4, 5, 6],
    "next": [1, 2, 3, 4, 5, 6, 7, 7],
    "self": [0, 1, 2, 3, 4, 5, 6, 7],
    "first": [0] * 8,
    "special": [7, 7, 0, 7, 7, 0, 7, 7],
    "duplicate": [3, 3, 5, 6, 1, 2, 3, 3],
    "induction": [3, 3, 5, 6, 2, 3, 4, 3],
}
TRACE = make_trace("[CLS] a b c a b c [SEP]", [[np.eye(8)[keys] for keys in LOOKS.values()]])


@pytest.mark.parametrize(("head", "score"), list(enumerate(LOOKS)))
def test_a_pure_head_scores_one(head, score):
    assert ("encoder", 0, head, 1.0) in vt.rank_heads(TRACE, score)[:2]
    assert dominant_patterns(TRACE.stack("encoder"), "encoder")[0, head] == score


def test_entropy_and_distance():
    stack = make_trace("a b c", [[np.full((3, 3), 1 / 3), np.eye(3)[::-1]]]).stack("encoder")
    assert head_scores(stack, "entropy")[0] == pytest.approx([math.log(3), 0])
    assert head_scores(stack, "distance")[0] == pytest.approx([8 / 9, 4 / 3])


def test_a_score_that_cannot_be_computed_says_why():
    with pytest.raises(vt.InputError, match="Choose from: previous"):
        vt.rank_heads(TRACE, "cleverness")
    with pytest.raises(vt.InputError, match="occurs twice"):
        vt.rank_heads(make_trace("a b c"), "induction")


def test_cross_attention_has_no_previous_token(translator):
    trace = translator.trace("我喜欢猫。")
    assert {head.stack for head in vt.rank_heads(trace, "previous")} == {"encoder", "decoder"}
    assert {head.stack for head in vt.rank_heads(trace, "entropy")} == set(trace.stacks)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_finds_the_published_heads_of_gpt2(hub_model, seed):
    model = hub_model("gpt2")
    vocabulary = [
        w[1:]
        for w in sorted(model.processor.tokenizer.get_vocab())
        if w[0] == "Ġ" and w[1:].isalpha()
    ]
    words = "".join(f" {word}" for word in random.Random(seed).sample(vocabulary, 25))
    trace = model.trace(words * 2)
    assert vt.rank_heads(trace, "previous")[0][:3] == ("decoder", 4, 11)
    top = {head[1:3] for head in vt.rank_heads(trace, "induction")[:5]}
    assert len(top & {(5, 1), (5, 5), (6, 9), (7, 2), (7, 10)}) >= 4

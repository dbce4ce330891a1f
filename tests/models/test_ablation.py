"""Switching a head off is the same as cutting its columns out of the output projection."""

import copy
import math

import pytest
import torch

import viz_transformer as vt
from tests.models import tiny
from viz_transformer.models.ablation import answer_log_probability, head_effects


@pytest.mark.parametrize(
    ("family", "stack", "projection"),
    [
        ("llama", "decoder", "model.layers.1.self_attn.o_proj"),
        ("t5", "cross", "decoder.block.1.layer.1.EncDecAttention.o"),
        ("bert", "encoder", "bert.encoder.layer.1.attention.output.dense"),
    ],
)
def test_a_head_that_is_off_adds_nothing(family, stack, projection):
    network, tokenizer = tiny.build(family)
    cut = copy.deepcopy(network)
    with torch.no_grad():
        cut.get_submodule(projection).weight.chunk(4, dim=1)[2].zero_()
    model, text = vt.load(network, tokenizer), "the [MASK] sat on the mat"
    off = model.trace(text, ablate=[(stack, 1, 2)])
    expected = vt.load(cut, tokenizer).trace(text).answer
    assert off.answer.choices == expected.choices
    chances = [outcome.probability for outcome in expected.outcomes]
    assert [outcome.probability for outcome in off.answer.outcomes] == pytest.approx(chances, 1e-4)
    assert answer_log_probability(model, off) != pytest.approx(
        answer_log_probability(model, off, off.ablated), abs=1e-4
    )


def assert_effects(model, trace):
    calls = []
    effects = head_effects(model, trace, lambda *counts: calls.append(counts))
    total = sum(layers * heads for layers, heads in model.info.stacks.values())
    assert len({effect[:3] for effect in effects}) == total
    assert calls[-1] == (total, total)
    assert [effect[3] for effect in effects] == sorted(effect[3] for effect in effects)
    before = answer_log_probability(model, trace)
    for *head, change in effects:
        after = answer_log_probability(model, trace, [head])
        assert change == pytest.approx(after - before, abs=1e-3)
    return before


@pytest.mark.parametrize(
    ("family", "head"),
    [
        ("bert", "SequenceClassification"),
        ("bert", "TokenClassification"),
        ("bert", "QuestionAnswering"),
        ("albert", "MaskedLM"),
        ("gpt2", "SequenceClassification"),
        ("bart", "SequenceClassification"),
        ("gpt2", None),
        ("llama", None),
        ("t5", None),
        ("bart", None),
    ],
)
def test_all_heads_at_once_equal_one_at_a_time(family, head):
    model = vt.load(*tiny.build(family, head))
    trace = model.trace("the [MASK] sat", pair="one two cats" if model.info.takes_pair else None)
    log_probability = assert_effects(model, trace)
    if model.info.task not in ("tagging", "translation"):
        assert math.exp(log_probability) == pytest.approx(
            trace.answer.outcomes[0].probability, 1e-4
        )


def test_our_translator(translator):
    trace = translator.trace("我喜欢猫。")
    expected = sum(math.log(outcome.probability) for outcome in trace.answer.outcomes)
    assert assert_effects(translator, trace) == pytest.approx(expected, abs=1e-4)


def test_without_an_answer_there_is_nothing_to_rank():
    model = vt.load(*tiny.build("bert"))
    with pytest.raises(vt.InputError, match="no probability"):
        head_effects(model, model.trace("the cat"))

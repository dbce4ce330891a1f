"""Direct logit attribution, against the same terms worked out by hand from the weights."""

import numpy as np
import pytest
import torch

import viz_transformer as vt
from tests.explain.test_heads_patching import CATS, MASKED, TEACHER, difference, traces
from tests.models import tiny
from tests.refusals import refused
from viz_transformer.models.smaller import prune, quantise
from viz_transformer.nn.hooks import NAMES


def assert_close(ours, expected):
    np.testing.assert_allclose(ours, expected, atol=5e-4)


def captured(model, result):
    (trace,) = traces(model, result)
    target = trace.answer.choices if result.contrast.output else None
    internals = model.trace(trace.text, target=target, capture=NAMES).internals
    return {point: torch.tensor(array) for point, array in internals.items()}


def value_bias_terms(w_v, w_o, norm_bias, heads=4):
    """(head, d_model): what each head would write if every value were only its bias."""
    by_head = torch.eye(heads).repeat_interleave(len(bias := w_v(norm_bias)) // heads, dim=1)
    return w_o(by_head * bias) - w_o(0 * bias[None])


def through_norm(norm, x, direction):
    """What `direction` after the norm of `x` comes to before it, and the norm's bias term."""
    centres = isinstance(norm, torch.nn.LayerNorm)
    eps = norm.eps if centres else norm.variance_epsilon
    scaled = direction * norm.weight / ((x - centres * x.mean()).square().mean() + eps).sqrt()
    return scaled - centres * scaled.mean(), direction @ norm.bias if centres else 0.0


def assert_sums(model, result):
    parts = [result.heads, result.cross_heads, result.mlps, result.embedding, result.biases]
    expected = difference(model, *traces(model, result), result.contrast)
    assert result.logit_difference == pytest.approx(expected, abs=1e-3)
    assert sum(map(np.sum, parts)) == pytest.approx(expected, abs=1e-3)


@torch.no_grad()
def assert_pre_norm_terms(model, result, norm, table, constants):
    seen = {point: x[..., -1, :] for point, x in captured(model, result).items() if x.dim() > 1}
    answer, against = table[result.contrast.options]
    last = seen["decoder", len(result.mlps) - 1, "output"]
    direction, biases = through_norm(norm, last, answer - against)
    assert_close(result.embedding, seen["decoder", None, "input"] @ direction)
    for layer, mlp in enumerate(result.mlps):
        assert_close(mlp, seen["decoder", layer, "feed_forward_output"] @ direction)
        for stack, heads in (("decoder", result.heads), ("cross", result.cross_heads)):
            if heads.size:
                terms = seen[stack, layer, "head_results"] - constants(stack, layer)
                assert_close(heads[layer], terms @ direction)
                biases += (seen[stack, layer, "attention_output"] - terms.sum(0)) @ direction
    assert_close(result.biases, biases)
    assert result.is_linear
    assert_sums(model, result)


def test_gpt2():
    model = vt.wrap(*tiny.build("gpt2"))
    body, result = model.network.transformer, model.contributions(CATS[0])
    assert result.heads.shape == (2, 4) and result.mlps.shape == (2,)

    def constants(stack, layer):
        attention, norm = body.h[layer].attn, body.h[layer].ln_1
        return value_bias_terms(lambda x: attention.c_attn(x)[48:], attention.c_proj, norm.bias)

    assert_pre_norm_terms(model, result, body.ln_f, model.network.lm_head.weight, constants)


def test_llama():
    model = vt.wrap(*tiny.build("llama"))
    network, result = model.network, model.contributions(CATS[0])
    assert_pre_norm_terms(model, result, network.model.norm, network.lm_head.weight, lambda *_: 0)


def test_our_translator(translator):
    network = translator.network
    result = translator.contributions(TEACHER[0], answer="yesterday", against="today")
    assert result.contrast.decision > 0

    def constants(stack, number):
        layer = network.decoder.layers[number]
        attention, norm = layer.self_attention, layer.around_self_attention.norm
        if stack == "cross":
            attention, norm = layer.cross_attention, network.encoder.norm
        return value_bias_terms(attention.w_v, attention.w_o, norm.bias)

    table = network.embedding.weight
    assert_pre_norm_terms(translator, result, network.decoder.norm, table, constants)


def test_a_pruned_head_adds_nothing(translator, tmp_path):
    model = prune(translator, [("cross", 3, 1)], tmp_path / "pruned")
    result = model.contributions(TEACHER[0])
    assert np.argwhere(result.cross_heads == 0).tolist() == [[3, 1]]
    assert_sums(model, result)


@torch.no_grad()
def test_each_later_norm_scales_a_post_norm_models_terms():
    model = vt.wrap(*tiny.build("bert", "TokenClassification"))
    result = model.contributions(CATS[0], answer=1, against=0, decision=2)
    seen = {point: x for point, x in captured(model, result).items() if point.name != "scale"}
    seen = {point[1:]: x[..., 2, :] for point, x in seen.items()}
    direction = model.network.classifier.weight[1] - model.network.classifier.weight[0]
    for n, layer in reversed(list(enumerate(model.network.bert.encoder.layer))):
        mlp, output = seen[n, "feed_forward_output"], layer.attention.output
        summed = seen[n, "after_attention"] + mlp
        direction, _ = through_norm(layer.output.LayerNorm, summed, direction)
        assert_close(result.mlps[n], mlp @ direction)
        summed = seen[n, "attention_input"] + seen[n, "attention_output"]
        direction, _ = through_norm(output.LayerNorm, summed, direction)
        constants = value_bias_terms(layer.attention.self.value, output.dense, torch.zeros(24))
        assert_close(result.heads[n], (seen[n, "head_results"] - constants) @ direction)
    assert result.is_linear
    assert_sums(model, result)


@pytest.mark.parametrize(
    ("family", "head", "changes", "is_linear"),
    [
        ("t5", None, {}, True),
        ("bart", None, {}, True),
        ("distilbert", "SequenceClassification", {}, False),
        ("bert", "SequenceClassification", {}, False),
        ("roberta", "SequenceClassification", {"num_labels": 1}, False),
        ("bert", None, {}, False),
    ],
)
def test_without_biases_nothing_is_left_over(family, head, changes, is_linear):
    """`biases` is the remainder, so this shows that it hides no other term."""
    model = vt.wrap(*tiny.build(family, head, **changes))
    for name, parameter in model.network.named_parameters():
        if name.endswith(".bias"):
            parameter.data.zero_()
    with torch.inference_mode():
        result = model.contributions(MASKED[0])
    assert result.biases == pytest.approx(0, abs=1e-4)
    assert result.is_linear == is_linear
    assert np.abs(result.heads).max() > 1e-3
    assert_sums(model, result)


def test_int8_gives_nearly_the_same_terms(tmp_path):
    model = vt.load("shakespeare")
    rounded = quantise(model, tmp_path / "int8")
    exact, near = (m.contributions("my lor", answer="d", against="e") for m in (model, rounded))
    np.testing.assert_allclose(near.heads, exact.heads, atol=0.1)
    assert_sums(rounded, near)


def test_a_family_without_a_layout_is_told_what_it_can_do():
    model = vt.wrap(*tiny.build("albert"))
    assert "patch its heads" in str(refused(model.contributions, MASKED[0]))
    assert refused(model.patch, *MASKED, over="mlp").field == "over"

"""‖α f(x)‖, against plain transformers and the formula of Kobayashi et al. (2020)."""

import copy

import numpy as np
import pytest
import torch

import viz_transformer as vt
from tests.models import tiny
from tests.traces import notes
from tests.ui.test_router import ask, errors, server, text_of  # noqa: F401
from viz_transformer.cli import main
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.builders.stack_view import stack_view


def paper(weights, v, w_o):
    """(head, query, key), (key, group × d_head), (head × d_head, d_model) → (head, query, key)"""
    w_o = w_o.unflatten(0, (len(weights), -1))
    v = v.unflatten(1, (-1, w_o.size(1)))
    v = v.repeat_interleave(len(weights) // v.size(1), dim=1)
    return torch.einsum("hqk,khd,hdm->hqkm", weights, v, w_o).norm(dim=-1)


def values_and_projection(network, output, layer):
    match network.config.model_type:
        case "bert":
            part = network.bert.encoder.layer[layer].attention
            return part.self.value(output.hidden_states[layer][0]), part.output.dense.weight.T
        case "gpt2":
            block = network.transformer.h[layer]
            qkv = block.attn.c_attn(block.ln_1(output.hidden_states[layer][0]))
            return qkv.chunk(3, dim=-1)[2], block.attn.c_proj.weight
        case "llama":
            block = network.model.layers[layer]
            x = block.input_layernorm(output.hidden_states[layer][0])
            return block.self_attn.v_proj(x), block.self_attn.o_proj.weight.T
        case "t5":
            part = network.decoder.block[layer].layer[1].EncDecAttention
            return part.v(output.encoder_last_hidden_state[0]), part.o.weight.T


@pytest.mark.parametrize("family", ["bert", "gpt2", "llama", "t5"])
@torch.no_grad()
def test_it_is_the_norm_of_each_keys_term_in_the_output(family):
    network, tokenizer = tiny.build(family)
    trace = vt.wrap(copy.deepcopy(network), tokenizer).trace(tiny.TEXT, norms=True)
    name, inputs = trace.stacks[-1], dict(tokenizer(tiny.TEXT, return_tensors="pt"))
    if name == "cross":
        inputs["decoder_input_ids"] = tiny.ids_of(trace.stack("cross").queries)
    output = network(**inputs, output_attentions=True, output_hidden_states=True)
    for layer, weights in enumerate(output.get("cross_attentions") or output.attentions):
        expected = paper(weights[0], *values_and_projection(network, output, layer))
        np.testing.assert_allclose(trace.attention(name, norms=True)[layer], expected, atol=1e-4)


@torch.no_grad()
def test_our_models_have_it_too_pruned_or_in_int8(translator, tmp_path):
    given = {"text": "我喜欢猫。", "target": "I like cats.", "norms": True}
    trace = translator.trace(**given, capture="output")
    part = translator.network.decoder.layers[2].cross_attention
    v = part.w_v(torch.tensor(trace.internals["encoder", None, "output"]))
    expected = paper(torch.tensor(trace.attention("cross")[2]), v, part.w_o.weight.T)
    np.testing.assert_allclose(trace.attention("cross", norms=True)[2], expected, atol=1e-3)
    norms = trace.stack("cross").value_norms.copy()
    rounded = vt.quantise(translator, tmp_path / "int8").trace(**given).stack("cross").value_norms
    np.testing.assert_allclose(rounded, norms, rtol=0.1)
    norms[2, 1] = 0
    pruned = vt.prune(translator, [("cross", 2, 1)], tmp_path / "pruned").trace(**given)
    np.testing.assert_allclose(pruned.stack("cross").value_norms, norms, rtol=1e-4)


def test_the_picture_shows_those_numbers_and_says_so(translator):
    trace, chosen = translator.trace("我喜欢猫。", norms=True), Selection("cross", 2, 1, norms=True)
    picture = stack_view(trace, chosen).picture(chosen)
    np.testing.assert_array_equal(picture.values, trace.attention("cross", norms=True)[2, 1])
    assert "||α f(x)||" in notes(picture) and picture.scale.high == picture.values.max()


def test_the_page_and_the_command_take_the_option(server, tmp_path):  # noqa: F811
    reply = ask(server, text="我喜欢猫。", text_b="我喜欢狗。", norms="1", hide="special")
    assert not errors(reply) and "||α f(x)||" in text_of(reply)
    assert "norms=True)" in text_of(ask(server, text="我喜欢猫。", norms="1"))
    for suffix in ("csv", "html"):
        main(["figure", "我喜欢猫。", "--norms", "-o", str(tmp_path / f"head.{suffix}")])
    assert "||α f(x)||" in (tmp_path / "head.csv").read_text(encoding="utf-8")


def test_what_cannot_be_weighed_is_refused(translator, tmp_path):
    with pytest.raises(vt.InputError, match="norms=True"):
        translator.trace("你好。").save(tmp_path / "head.csv", norms=True)
    with pytest.raises(vt.InputError, match="Rollout"):
        trace = translator.trace("你好。", norms=True)
        trace.save(tmp_path / "head.csv", stack="encoder", norms=True, rollout=True)
    with pytest.raises(vt.InputError, match="W_O"):
        vt.wrap(*tiny.build("albert")).trace(tiny.TEXT, norms=True)

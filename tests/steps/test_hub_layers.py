"""A whole layer of each family, recomputed in numpy from its weights, equals what the page shows.

The names of the weights are written out again here, so a wrong row of `layouts` would show.
"""

import numpy as np
import pytest
import torch

from tests.models import tiny
from tests.steps.reader import Reader
from tests.steps.test_arithmetic import same
from viz_transformer.models.loading import wrap
from viz_transformer.ui.pages import steps
from viz_transformer.ui.router import find_picture

TEXT = "the cat sat on the mat"
MORE = {
    "gpt_neox": ("byte_level", "CausalLM", tiny.BERT | {"rotary_pct": 1.0}),
    "marian": ("roberta", "Seq2SeqLM", tiny.BART | {"scale_embedding": True}),
}


@pytest.fixture(autouse=True)
def more_families(monkeypatch):
    monkeypatch.setattr(tiny, "FAMILIES", tiny.FAMILIES | MORE)


def gelu(x):
    return x * (1 + torch.erf(torch.tensor(x / 2**0.5)).numpy()) / 2


def gelu_tanh(x):
    return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2


def silu(x):
    return x / (1 + np.exp(-x))


class Layer:
    """Layer 1 of one stack: the page's numbers, and formulas over the weights under `prefix`."""

    def __init__(self, family, side, prefix, **changes):
        network, tokenizer = tiny.build(family, **changes)
        self.weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
        self.reader, self.side = Reader(wrap(network, tokenizer), text=TEXT), side
        self.prefix, self.transposed = prefix, family == "gpt2"
        self.ids = [token.id for token in self.reader.page().trace.stack(side).queries]
        self.input = self.reader.numbers(f"{side}.output", layer=0).layer_output
        self.output = self.show("output").layer_output

    def show(self, step, stack=None):
        return self.reader.numbers(f"{stack or self.side}.{step}", layer=1)

    def says(self, step):
        view = steps.STEP_VIEWS[step](self.reader.page(step=f"{self.side}.{step}"))
        return f"{view.about} {view.formula} {view.values}"

    def boxes(self):
        shapes = find_picture(self.reader.blocks("tokens"), "architecture").shapes
        return " ".join(shape.name for shape in shapes if shape.change)

    def linear(self, name, x):
        weight, bias = (
            self.weights.get(f"{self.prefix}.{name}.{n}", 0) for n in ("weight", "bias")
        )
        return x @ (weight if self.transposed else weight.T) + bias

    def norm(self, name, x, eps, prefix=None):
        name = f"{prefix or self.prefix}.{name}"
        x = x - x.mean(-1, keepdims=True) * (f"{name}.bias" in self.weights)
        x = x / np.sqrt((x**2).mean(-1, keepdims=True) + eps)
        return x * self.weights[f"{name}.weight"] + self.weights.get(f"{name}.bias", 0)

    def attention(self, w_v, w_o, x, stack=None):
        """Checks head 0's values and the output projection, and returns the sublayer's output."""
        shown = self.show("qkv", stack)
        if w_v:
            same(shown.v, self.linear(w_v, x)[:, : shown.v.shape[1]])
        if not stack:
            same(shown.sublayer_input, x)
        shown = self.show("join", stack)
        same(shown.joined[:, : shown.heads.shape[1]], shown.heads)
        same(shown.attention_output, self.linear(w_o, shown.joined))
        return shown.attention_output

    def mlp(self, w_1, activation, w_2, x):
        shown = self.show("feed_forward")
        same(shown.sublayer_input, x)
        same(shown.hidden, activation(self.linear(w_1, x)))
        same(shown.feed_forward_output, self.linear(w_2, shown.hidden))
        return shown.feed_forward_output

    def gated_mlp(self, w_gate, activation, w_up, w_down, x):
        first, second = self.show("gate"), self.show("feed_forward")
        same(first.sublayer_input, x)
        same([first.gate, second.gate], [activation(self.linear(w_gate, x))] * 2)
        same([first.up, second.up], [self.linear(w_up, x)] * 2)
        same(second.hidden, second.gate * second.up)
        same(second.feed_forward_output, self.linear(w_down, second.hidden))
        return second.feed_forward_output

    def pre_norm(self, step, name, x, eps, stack=None):
        shown = self.show(step, stack)
        same([shown.stream, shown.normed], [x, self.norm(name, x, eps)])
        return shown.normed

    def add(self, step, x, change, stack=None, norm=None):
        shown = self.show(step, stack)
        same([shown.stream, shown.sum], [x, x + change])
        if norm:
            same(shown.normed, self.norm(norm[0], shown.sum, norm[1]))
        return shown.normed if norm else shown.sum


def test_bert():
    layer = Layer("bert", "encoder", "bert.encoder.layer.1")
    table = lambda name: layer.weights[f"bert.embeddings.{name}_embeddings.weight"]  # noqa: E731
    shown = layer.show("positions")
    same(shown.embeddings, table("word")[layer.ids])
    same(shown.positions, table("position")[: len(layer.ids)])
    same(shown.token_types, table("token_type")[[0] * len(layer.ids)])
    same(shown.sum, shown.embeddings + shown.positions + shown.token_types)
    expected = layer.norm("LayerNorm", shown.sum, 1e-12, "bert.embeddings")
    same(layer.show("embedding_norm").input, expected)
    change = layer.attention("attention.self.value", "attention.output.dense", layer.input)
    x = layer.add("add", layer.input, change, norm=("attention.output.LayerNorm", 1e-12))
    change = layer.mlp("intermediate.dense", gelu, "output.dense", x)
    same(layer.add("add_again", x, change, norm=("output.LayerNorm", 1e-12)), layer.output)
    assert "positions norm encoder_attention add_norm feed_forward add_norm output" in layer.boxes()
    assert "GELU" in layer.says("feed_forward") and "sqrt" not in layer.says("embeddings")


def test_gpt2():
    layer = Layer("gpt2", "decoder", "transformer.h.1")
    words, positions = (layer.weights[f"transformer.{name}.weight"] for name in ("wte", "wpe"))
    same(layer.show("positions").input, words[layer.ids] + positions[: len(layer.ids)])
    change = layer.attention(None, "attn.c_proj", layer.pre_norm("norm", "ln_1", layer.input, 1e-5))
    x = layer.add("add", layer.input, change)
    normed = layer.pre_norm("norm_again", "ln_2", x, 1e-5)
    x = layer.add("add_again", x, layer.mlp("mlp.c_fc", gelu_tanh, "mlp.c_proj", normed))
    same(layer.show("output").output, layer.norm("ln_f", x, 1e-5, "transformer"))
    assert "positions norm decoder_attention add norm feed_forward add final_norm" in layer.boxes()


@pytest.mark.parametrize("family", ["llama", "qwen3"])
def test_llama(family):
    layer = Layer(family, "decoder", "model.layers.1")
    same(layer.show("positions").input, layer.weights["model.embed_tokens.weight"][layer.ids])
    normed = layer.pre_norm("norm", "input_layernorm", layer.input, 1e-6)
    x = layer.attention("self_attn.v_proj", "self_attn.o_proj", normed)
    x = layer.add("add", layer.input, x)
    normed = layer.pre_norm("norm_again", "post_attention_layernorm", x, 1e-6)
    change = layer.gated_mlp("mlp.gate_proj", silu, "mlp.up_proj", "mlp.down_proj", normed)
    same(layer.add("add_again", x, change), layer.output)
    assert "RMS" in layer.says("norm") and "rotary" in layer.says("positions")
    assert "SwiGLU" in layer.says("gate") and "b_" not in layer.says("gate")
    notes = [
        str(block.text)
        for block in steps.STEP_VIEWS["qkv"](layer.reader.page(step="qkv", head=3)).below
    ]
    assert "heads 2 to 3 share" in notes[-1] and ("QK-norm" in notes[0]) == (family == "qwen3")


@pytest.mark.parametrize("gated", [False, True])
def test_t5s_decoder(gated):
    kind = "gated-gelu" if gated else "relu"
    layer = Layer("t5", "decoder", "decoder.block.1.layer", feed_forward_proj=kind)
    normed = layer.pre_norm("norm", "0.layer_norm", layer.input, 1e-6)
    x = layer.attention("0.SelfAttention.v", "0.SelfAttention.o", normed)
    x = layer.add("add", layer.input, x)
    layer.pre_norm("norm", "1.layer_norm", x, 1e-6, "cross")
    memory = layer.show("output", "encoder").output
    change = layer.attention("1.EncDecAttention.v", "1.EncDecAttention.o", memory, "cross")
    x = layer.add("add", x, change, "cross")
    normed, mlp = layer.pre_norm("norm_again", "2.layer_norm", x, 1e-6), "2.DenseReluDense"
    if gated:
        change = layer.gated_mlp(f"{mlp}.wi_0", gelu_tanh, f"{mlp}.wi_1", f"{mlp}.wo", normed)
    else:
        change = layer.mlp(f"{mlp}.wi", lambda x: x.clip(0), f"{mlp}.wo", normed)
    same(layer.add("add_again", x, change), layer.output)
    assert "relative" in layer.says("positions") and "b_" not in layer.says("feed_forward")
    layer.reader.sends_every_step()


def test_marians_scaled_embeddings_and_silu():
    layer = Layer("marian", "encoder", "model.encoder.layers.1", activation_function="swish")
    shown = layer.show("positions")
    same(shown.embeddings, layer.weights["model.shared.weight"][layer.ids] * 24**0.5)
    same(shown.input, shown.embeddings + shown.positions)
    change = layer.attention("self_attn.v_proj", "self_attn.out_proj", layer.input)
    x = layer.add("add", layer.input, change, norm=("self_attn_layer_norm", 1e-5))
    change = layer.mlp("fc1", silu, "fc2", x)
    same(layer.add("add_again", x, change, norm=("final_layer_norm", 1e-5)), layer.output)
    assert "sqrt" in layer.says("embeddings") and "SiLU" in layer.says("feed_forward")
    layer.reader.sends_every_step()


def test_gpt_neoxs_parallel_residual():
    layer = Layer("gpt_neox", "decoder", "gpt_neox.layers.1")
    normed = layer.pre_norm("norm", "input_layernorm", layer.input, 1e-5)
    attended = layer.attention(None, "attention.dense", normed)
    normed = layer.pre_norm("norm_again", "post_attention_layernorm", layer.input, 1e-5)
    change = layer.mlp("mlp.dense_h_to_4h", gelu, "mlp.dense_4h_to_h", normed)
    same([layer.show("add_parallel").sum, layer.output], [layer.input + attended + change] * 2)
    assert "norm decoder_attention norm feed_forward add final_norm" in layer.boxes()
    layer.reader.sends_every_step()

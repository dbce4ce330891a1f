"""Each step's displayed numbers give the next step's, by formulas written out here in numpy."""

import math

import numpy as np
import pytest
import torch
from torch.nn import functional

from tests.steps.reader import Reader, tiny
from viz_transformer.nn.positions import rotate
from viz_transformer.ui.router import find_picture

MODELS = {
    "paper": ("encoder_decoder", {}),
    "pre_norm": ("encoder_decoder", {"pre_norm": True, "positions": "learned", "head_width": 5}),
    "rotary": ("language_model", {"positions": "rotary", "norm": "rms", "pre_norm": True}),
    "alibi": ("language_model", {"positions": "alibi", "activation": "gelu"}),
    "classifier": ("classifier", {"d_model": 15, "heads": 3}),
    "tagger": ("tagger", {"positions": "none"}),
}


def same(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-4, rtol=1e-4)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def linear(module, x):
    return x @ module.weight.detach().numpy().T + module.bias.detach().numpy()


def normalised(module, x):
    is_rms = isinstance(module, torch.nn.RMSNorm)
    x = x if is_rms else x - x.mean(-1, keepdims=True)
    x = x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5) * module.weight.detach().numpy()
    return x if is_rms else x + module.bias.detach().numpy()


def follow_head(reader, stack, divisor, **at):
    """From the displayed Q, K and V to the displayed output of one head."""
    show = lambda step: reader.numbers(f"{stack}.{step}", **at)  # noqa: E731
    first = show("qkv")
    same(show("scores").scores, first.q @ first.k.T)
    scores = show("scale").scaled
    same(scores, show("scores").scores / divisor)
    if (stack, "bias") in reader.page().steps:
        same(show("bias").biased, scores + show("bias").bias)
        scores = show("bias").biased
    mask = show("mask")
    same(mask.masked, scores + mask.mask)
    assert np.isinf(mask.mask[0, -1]) == (stack == "decoder")
    same(show("softmax").weights, softmax(mask.masked))
    same(show("values").heads, show("softmax").weights @ first.v)
    return show("values").heads


def follow_attention(reader, stack, layer, module, x, memory):
    config, heads = module.config, []
    for head in range(config.heads):
        shown = reader.numbers(f"{stack}.qkv", layer=layer, head=head)
        columns = slice(head * config.d_head, (head + 1) * config.d_head)
        for name, read in zip("qkv", (x, memory, memory), strict=True):
            expected = linear(getattr(module, f"w_{name}"), x if read is None else read)[:, columns]
            if config.positions == "rotary" and name != "v":
                expected = rotate(torch.tensor(expected)).numpy()
            same(getattr(shown, name), expected)
        width = config.d_model if reader.parameters.get("by_d_model") else config.d_head
        divisor = 1 if reader.parameters.get("unscaled") else math.sqrt(width)
        heads.append(follow_head(reader, stack, divisor, layer=layer, head=head))
    shown = reader.numbers(f"{stack}.join", layer=layer)
    same(shown.joined, np.hstack(heads))
    same(shown.attention_output, linear(module.w_o, shown.joined))
    return shown.attention_output


def follow_feed_forward(reader, stack, layer, module, x, memory):
    shown = reader.numbers(f"{stack}.feed_forward", layer=layer)
    same(shown.sublayer_input, x)
    same(shown.hidden, module.activation(torch.tensor(linear(module.w_1, x))))
    same(shown.feed_forward_output, linear(module.w_2, shown.hidden))
    return shown.feed_forward_output


def follow_sublayer(reader, stack, layer, block, name, x, memory=None):
    around, again = getattr(block, f"around_{name}"), "_again" * (name == "feed_forward")
    read = x
    if around.pre_norm:
        shown = reader.numbers(f"{stack}.norm{again}", layer=layer)
        same(shown.stream, x)
        same(read := shown.normed, normalised(around.norm, x))
    follow = follow_feed_forward if again else follow_attention
    change = follow(reader, stack, layer, getattr(block, name), read, memory)
    shown = reader.numbers(f"{stack}.add{again}", layer=layer)
    same(shown.stream, x)
    same(shown.sum, x + change)
    if around.pre_norm:
        return shown.sum
    same(shown.normed, normalised(around.norm, shown.sum))
    return shown.normed


def follow_stack(reader, network, side, memory=None):
    stack, ids = getattr(network, side), ids_of(reader, side)[0]
    vectors = reader.numbers(f"{side}.embeddings").embeddings
    same(vectors, network.embedding.weight[ids].detach() * math.sqrt(network.config.d_model))
    shown = reader.numbers(f"{side}.positions")
    same(x := shown.input, vectors + getattr(shown, "positions", 0))
    for layer, block in enumerate(stack.layers):
        x = follow_sublayer(reader, side, layer, block, "self_attention", x)
        if memory is not None:
            x = follow_sublayer(reader, "cross", layer, block, "cross_attention", x, memory)
        x = follow_sublayer(reader, side, layer, block, "feed_forward", x)
    output = reader.numbers(f"{side}.output").output
    same(output, normalised(stack.norm, x) if network.config.pre_norm else x)
    return output


def ids_of(reader, side):
    return torch.tensor([[token.id for token in reader.page().trace.stack(side).queries]])


@pytest.mark.parametrize("name", MODELS)
def test_each_step_gives_the_next_and_the_last_is_the_models_output(name):
    architecture, config = MODELS[name]
    model = tiny(architecture, **config)
    reader = Reader(model, **({"target": "face"} if architecture == "encoder_decoder" else {}))
    network, hidden = model.network, None
    sides = [side for side in ("encoder", "decoder") if hasattr(network, side)]
    for side in sides:
        hidden = follow_stack(reader, network, side, hidden)
    if architecture == "classifier":
        hidden = np.tanh(linear(network.pooler[0], hidden[:1]))
        same(reader.numbers("logits").pooled, hidden)
    table = network.embedding.weight.detach().numpy()
    logits = linear(network.head[1], hidden) if hasattr(network, "head") else hidden @ table.T
    with torch.no_grad():  # unobserved, so through torch's fused kernel
        same(logits, np.atleast_2d(network(*(ids_of(reader, side) for side in sides))[0]))
    columns = reader.page().forward_pass.output.columns
    same(reader.numbers("logits").logits, logits[:, columns])
    same(reader.numbers("probabilities").probabilities, softmax(logits)[:, columns])
    reader.sends_every_step()


def test_the_switch_removes_the_division_from_every_layer_and_sharpens_the_softmax():
    model = tiny("encoder_decoder")
    usual, unscaled = Reader(model), Reader(model, unscaled=1)
    memory = follow_stack(unscaled, model.network, "encoder")
    follow_stack(unscaled, model.network, "decoder", memory)
    assert torch.equal(ids_of(unscaled, "decoder"), ids_of(usual, "decoder"))
    before, after = usual.numbers("encoder.softmax"), unscaled.numbers("encoder.softmax")
    assert (after.weights.max(-1) > before.weights.max(-1)).all()
    same(after.weights_if_scaled, before.weights)
    assert "no ÷" in str(unscaled.pictures("decoder.logits")["logits"].subtitle)
    unscaled.sends_every_step()


def test_dividing_by_the_models_width_flattens_the_softmax():
    model = tiny("language_model")
    mistaken = Reader(model, by_d_model=1)
    follow_stack(mistaken, model.network, "decoder")
    shown = mistaken.numbers("softmax")
    same(shown.weights_if_scaled, Reader(model).numbers("softmax").weights)
    assert (shown.weights.max(-1) < shown.weights_if_scaled.max(-1))[1:].all()
    mistaken.sends_every_step()


@pytest.mark.parametrize("smoothing", [0, 0.1, 0.5])
def test_the_loss_is_torchs_cross_entropy(smoothing):
    model = tiny("encoder_decoder")
    reader = Reader(model, target="face", smoothing=smoothing)
    with torch.no_grad():
        logits = model.network(ids_of(reader, "encoder"), ids_of(reader, "decoder"))[0]
    right = torch.tensor([token.id for token in model.generator.target_tokens("face")])
    shown = reader.numbers("loss")
    for column, share in enumerate((0, smoothing)):
        expected = functional.cross_entropy(logits, right, reduction="none", label_smoothing=share)
        same(shown.loss[column], expected)
    same(shown.right[0], logits.softmax(-1)[range(len(right)), right])
    assert reader.pictures("loss")["loss"].columns.labels == [*"face", "</s>"]


def test_a_classifiers_loss_follows_the_chosen_class():
    reader = Reader(tiny("classifier"))
    probabilities = reader.numbers("probabilities").probabilities[0]
    same(reader.numbers("loss").right, [[probabilities.max()]])
    for label in range(3):
        same(reader.numbers("loss", label=label).loss[0, 0], -np.log(probabilities[label]))


def test_pointing_shows_the_products_that_add_up_to_the_cell():
    reader = Reader(tiny("encoder_decoder"), target="face", layer=1, head=1)
    shown = reader.numbers("cross.scores", query=2, key=6)
    same(shown.products, [shown.q[2], shown.k[6], shown.q[2] * shown.k[6]])
    same(shown.products[2].sum(), shown.scores[2, 6])
    shown = reader.numbers("cross.values", query=3, column=5)
    same(shown.products.T[:2], [shown.weights[3], shown.v[:, 5]])
    same(shown.products[:, 2].sum(), shown.heads[3, 5])


def test_the_lens_is_the_final_norm_and_the_table_after_each_layer():
    model = tiny("language_model", pre_norm=True)
    reader, table = Reader(model), model.network.embedding.weight.detach().numpy()
    states = [reader.numbers("positions").input]
    states += [reader.numbers("add_again", layer=layer).sum for layer in range(2)]
    cells = find_picture(reader.blocks("lens"), "lens").cells
    for predictions, state in zip(cells, states, strict=True):
        expected = softmax(normalised(model.network.decoder.norm, state) @ table.T)
        same([guess.probability for guess in predictions], expected.max(-1))
        labels = [
            token.label for token in model.processor.tokens_of_ids(expected.argmax(-1).tolist())
        ]
        assert [guess.text for guess in predictions] == labels

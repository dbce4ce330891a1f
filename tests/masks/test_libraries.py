"""The page's table of what True means, and our multi-head attention, against the libraries."""

import importlib

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from tests.models import tiny
from viz_transformer.nn import Config, using_hooks
from viz_transformer.nn.attention import MultiHeadAttention, attention
from viz_transformer.nn.masks import causal_mask
from viz_transformer.ui.pages.masks.libraries import CONVENTIONS

FLAGS = torch.tensor([[True, True, False]])  # one for each key
SQUARE = FLAGS.expand(3, 3)


@pytest.fixture(scope="module")
def keras(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERAS_BACKEND", "torch")
        patch.setenv("KERAS_TORCH_DEVICE", "cpu")
        patch.setenv("KERAS_HOME", str(tmp_path_factory.mktemp("keras")))
        return importlib.import_module("keras")


def weights_of(library, argument, keras):
    """(…, query, key), with FLAGS given as the library's `argument`."""
    torch.manual_seed(0)
    x, values = 0.1 * torch.randn(1, 3, 4), torch.eye(3)[None]  # these values copy the weights out
    mask = {argument: FLAGS if argument == "key_padding_mask" else SQUARE}
    match library:
        case "torch.nn.MultiheadAttention":
            return torch.nn.MultiheadAttention(4, 2, batch_first=True)(x, x, x, **mask)[1]
        case "torch.nn.functional.scaled_dot_product_attention":
            return scaled_dot_product_attention(x, x, values, **mask)
        case "keras.layers.MultiHeadAttention":
            layer = keras.layers.MultiHeadAttention(2, 2)
            return layer(x, x, return_attention_scores=True, **{argument: SQUARE[None]})[1]
        case "transformers":
            ids, network = torch.tensor([[5, 6, 7]]), tiny.build("bert")[0]
            return network(ids, output_attentions=True, **{argument: FLAGS}).attentions[0]
        case "viz_transformer.nn":
            return attention(x, x, values, **mask)


@pytest.mark.parametrize(("library", "argument", "true_attends"), CONVENTIONS)
def test_the_table_is_true(library, argument, true_attends, keras):
    attended = weights_of(library, argument, keras) > 0
    assert (attended == (true_attends == FLAGS)).all()


def test_torch_adds_a_mask_of_floats():
    x, added = torch.zeros(1, 3, 4), torch.tensor([0.0, 0.0, -torch.inf]).expand(3, 3)
    module = torch.nn.MultiheadAttention(4, 2, batch_first=True)
    assert ((module(x, x, x, attn_mask=added)[1] > 0) == FLAGS).all()
    assert ((scaled_dot_product_attention(x, x, torch.eye(3)[None], added) > 0) == FLAGS).all()


def keras_twin(keras, ours, x):
    heads, width = ours.config.heads, ours.config.d_head
    twin = keras.layers.MultiHeadAttention(heads, width)
    twin.build(x.shape, x.shape)
    weights = []
    for linear in (ours.w_q, ours.w_k, ours.w_v):
        weights += [linear.weight.T.reshape(-1, heads, width), linear.bias.reshape(heads, width)]
    weights += [ours.w_o.weight.T.reshape(heads, width, -1), ours.w_o.bias]
    twin.set_weights([weight.detach().numpy() for weight in weights])
    return twin


@pytest.mark.parametrize("head_width", [None, 5])
@pytest.mark.parametrize("kind", ["padding", "look_ahead", "cross"])
def test_multi_head_attention_matches_keras(keras, kind, head_width):
    torch.manual_seed(0)
    ours = MultiHeadAttention(Config(d_model=12, heads=3, head_width=head_width)).eval()
    x = 3 * torch.randn(2, 5, 12)
    memory = 3 * torch.randn(2, 7, 12) if kind == "cross" else None
    keys = x if memory is None else memory
    if kind == "look_ahead":
        mask, masking = causal_mask(5, 5), {"use_causal_mask": True}
    else:
        real = torch.arange(keys.size(1)) < torch.tensor([[3], [5]])
        mask, masking = real[:, None, None], {"attention_mask": real[:, None].expand(-1, 5, -1)}
    output, weights = keras_twin(keras, ours, x)(x, keys, return_attention_scores=True, **masking)
    seen = {}
    with using_hooks(lambda point, tensor: seen.setdefault(point.name, tensor)):
        torch.testing.assert_close(ours(x, mask, memory), output)
    torch.testing.assert_close(seen["weights"], weights)
    torch.testing.assert_close(ours(x, mask, memory), output)  # the fused kernel

"""With copied weights, our layers compute what torch's own do."""

import math
from contextlib import nullcontext

import pytest
import torch

from viz_transformer import nn
from viz_transformer.nn.attention import attention
from viz_transformer.nn.positions import sinusoidal

pytestmark = pytest.mark.filterwarnings("ignore:enable_nested_tensor")


def copy_attention(ours, theirs):
    weights, biases = theirs.in_proj_weight.chunk(3), theirs.in_proj_bias.chunk(3)
    for linear, weight, bias in zip((ours.w_q, ours.w_k, ours.w_v), weights, biases, strict=True):
        linear.load_state_dict({"weight": weight, "bias": bias})
    ours.w_o.load_state_dict(theirs.out_proj.state_dict())


def copy_layer(ours, theirs):
    copy_attention(ours.self_attention, theirs.self_attn)
    residuals = [ours.around_self_attention, ours.around_feed_forward]
    if hasattr(theirs, "multihead_attn"):
        copy_attention(ours.cross_attention, theirs.multihead_attn)
        residuals.insert(1, ours.around_cross_attention)
    for number, residual in enumerate(residuals, 1):
        residual.norm.load_state_dict(getattr(theirs, f"norm{number}").state_dict())
    ours.feed_forward.w_1.load_state_dict(theirs.linear1.state_dict())
    ours.feed_forward.w_2.load_state_dict(theirs.linear2.state_dict())


def textbook_positions(length, width):
    waves = (math.sin, math.cos)
    return torch.tensor(
        [
            [waves[j % 2](position / 10_000 ** (2 * (j // 2) / width)) for j in range(width)]
            for position in range(length)
        ]
    )


@pytest.mark.parametrize("observed", [False, True], ids=["fused", "written out"])
@pytest.mark.parametrize("activation", ["relu", "gelu"])
@pytest.mark.parametrize("pre_norm", [False, True])
def test_equals_torch_transformer(pre_norm, activation, observed):
    torch.manual_seed(0)
    shape = {"layers": 2, "d_model": 32, "heads": 4, "d_ff": 48, "dropout": 0}
    ours = nn.build(nn.Config(vocab_size=20, pre_norm=pre_norm, activation=activation, **shape))
    theirs = torch.nn.Transformer(
        32, 4, 2, 2, 48, 0, activation, batch_first=True, norm_first=pre_norm
    )
    for parameter in theirs.parameters():  # or every norm and bias would be the same
        parameter.data += 0.05 * torch.randn_like(parameter)
    for our_stack, their_stack in ((ours.encoder, theirs.encoder), (ours.decoder, theirs.decoder)):
        for pair in zip(our_stack.layers, their_stack.layers, strict=True):
            copy_layer(*pair)
        if pre_norm:
            our_stack.norm.load_state_dict(their_stack.norm.state_dict())
        else:
            their_stack.norm = None  # torch adds a last norm that the paper does not have

    source, target = torch.randint(1, 20, (3, 7)), torch.randint(1, 20, (3, 5))
    source[1, 4:] = 0
    table = ours.embedding.weight
    hidden = theirs(
        table[source] * math.sqrt(32) + textbook_positions(7, 32),
        table[target] * math.sqrt(32) + textbook_positions(5, 32),
        tgt_mask=theirs.generate_square_subsequent_mask(5),
        src_key_padding_mask=source == 0,
        memory_key_padding_mask=source == 0,
    )
    with nn.using_hooks(lambda point, tensor: tensor) if observed else nullcontext():
        torch.testing.assert_close(ours(source, target), hidden @ table.T, atol=1e-5, rtol=0)


@pytest.mark.parametrize("width", [8, 7])
def test_sine_and_cosine_share_an_exponent(width):
    torch.testing.assert_close(sinusoidal(torch.arange(30), width), textbook_positions(30, width))


def test_scores_divide_by_the_root_of_the_head_width():
    q, k = torch.ones(1, 1, 1, 4), torch.tensor([[[[1.0] * 4, [0.0] * 4]]])
    weights = attention(q, k, torch.eye(2)[None, None], torch.tensor(True))
    assert weights[0, 0, 0, 0].item() == pytest.approx(math.exp(2) / (math.exp(2) + 1))

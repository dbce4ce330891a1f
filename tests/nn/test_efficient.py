"""Each method against a dense reference that is written from its paper, and its memory."""

import math
from itertools import accumulate, product

import pytest
import torch
from torch.autograd.profiler import profile

from viz_transformer.models.experiments.lengths import HEADS, METHODS, Inputs
from viz_transformer.models.experiments.profiling import peak_bytes
from viz_transformer.nn import efficient, masks
from viz_transformer.nn.attention import attention

LENGTHS = [1, 2, 7, 16, 37]
CPU = torch.device("cpu")


def random_qkv(length):
    return torch.randn(3, 2, 3, length, 8, generator=torch.Generator().manual_seed(length))


def dense(q, k, v, mask=None):
    return attention(q, k, v, torch.tensor(True) if mask is None else mask)


@pytest.mark.parametrize("length", LENGTHS)
def test_the_exact_methods_are_exact(length):
    q, k, v = random_qkv(length)
    torch.testing.assert_close(efficient.full_attention(q, k, v), dense(q, k, v))
    torch.testing.assert_close(efficient.kernel_attention(q, k, v), dense(q, k, v))
    torch.testing.assert_close(efficient.tiled_attention(q, k, v, tile=5), dense(q, k, v))


def test_tiles_survive_scores_whose_exp_overflows():
    q, k, v = random_qkv(37).double()
    torch.testing.assert_close(efficient.tiled_attention(1e3 * q, k, v, 5), dense(1e3 * q, k, v))


@pytest.mark.parametrize("length", LENGTHS)
def test_a_window_is_masked_full_attention(length):
    q, k, v = random_qkv(length)
    for reach, leaders in product([0, 1, 4, 50], [0, 1, 3, 50]):
        expected = dense(q, k, v, masks.window_and_global_mask(length, reach, leaders))
        torch.testing.assert_close(efficient.window_attention(q, k, v, reach, leaders), expected)


def reformer_mask(x, planes, chunk):
    """For one head, a pair at a time."""
    bucket = [[side > 0 for side in reversed(sides)] for sides in (x @ planes).tolist()]
    order = sorted(range(len(x)), key=lambda i: (bucket[i], i))
    mask = torch.zeros(len(x), len(x), dtype=torch.bool)
    for i in range(len(x)):
        own = order.index(i) // chunk
        near = order[max(0, own - 1) * chunk : (own + 1) * chunk]
        mask[i, [j for j in near if j != i and bucket[j] == bucket[i]] or [i]] = True
    return mask


@pytest.mark.parametrize("length", LENGTHS)
def test_hashed_chunks_are_masked_attention_with_shared_queries_and_keys(length):
    x, _, v = random_qkv(length)
    for chunk, bits in product([1, 4, 50], [1, 3]):
        planes = torch.randn(8, bits, generator=torch.Generator().manual_seed(bits))
        mask = torch.stack([reformer_mask(head, planes, chunk) for head in x.flatten(0, 1)])
        expected = dense(x, x / x.norm(dim=-1, keepdim=True), v, mask.unflatten(0, (2, 3)))
        torch.testing.assert_close(efficient.hashed_attention(x, v, planes, chunk), expected)


def test_the_hash_finds_a_twin_however_far_away():
    inputs = Inputs.random(200, span=32, heads=1)
    inputs.q[0, 0, 190] = inputs.q[0, 0, 3]
    assert inputs.pattern("hashed")[190].argmax() == 3


@pytest.mark.parametrize("length", LENGTHS)
def test_low_rank_is_a_dense_matrix_of_that_rank(length):
    q, k, v = random_qkv(length).double()
    e, f = torch.randn(2, 4, length, generator=torch.Generator().manual_seed(0)).double()
    weights = (q @ k.mT @ e.T / math.sqrt(8)).softmax(-1) @ f
    torch.testing.assert_close(efficient.low_rank_attention(q, k, v, e, f), weights @ v)
    identity = torch.eye(length).double()
    unmixed = efficient.low_rank_attention(q, k, v, identity, identity)
    torch.testing.assert_close(unmixed, dense(q, k, v))


def allocator_peak(call):
    """From the allocator's own record, which includes a kernel's scratch space."""
    with torch.no_grad(), profile(profile_memory=True) as recorded:
        call()
    events = [event for event in recorded.kineto_results.events() if event.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return max(accumulate(event.nbytes() for event in events))


@pytest.mark.parametrize("method", [*METHODS, "tiled"])
def test_memory_grows_with_n_and_only_full_attentions_with_its_square(method):
    def call(length):
        x = Inputs.random(length, span=32)
        if method == "tiled":
            return lambda: efficient.tiled_attention(x.q, x.k, x.v, tile=32)
        return lambda: x.attend(method)

    short, long = (peak_bytes(call(length), CPU) for length in (512, 2048))
    allocated, one_matrix = allocator_peak(call(2048)), 4 * HEADS * 2048**2
    scratch = 700_000 * torch.get_num_threads()  # the fused kernel's tiles
    assert long <= allocated <= 1.05 * long + scratch
    if method == "full":
        assert long / short == pytest.approx(16, rel=0.06) and long > 2 * one_matrix
    else:
        assert long / short == pytest.approx(4, rel=0.06) and long < one_matrix / 3

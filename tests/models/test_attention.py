"""The weights are transformers' own, and what is recorded explains them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import viz_transformer as vt
from tests.models import tiny
from viz_transformer.models.recorder import Recorder


@pytest.fixture(scope="module", params=tiny.WATCHED)
def watched(request, tmp_path_factory):
    """(our model, loaded from a folder; the untouched network with eager attention)"""
    folder = tmp_path_factory.mktemp(request.param)
    network, _ = tiny.save(folder, request.param)
    return vt.load(folder, device="cpu"), network


def assert_eager(model, network, text, pair=None):
    trace = model.trace(text, pair=pair)
    inputs = model.processor.tokenizer(text, pair, return_tensors="pt")
    for stack, expected in tiny.eager_attention(network, inputs, trace).items():
        assert trace.attention(stack).dtype == np.float32
        assert trace.shapes[stack] == model.info.stacks[stack]
        np.testing.assert_allclose(trace.attention(stack), expected, atol=1e-5, rtol=0)
    return trace


def test_weights_equal_eager_attention(watched):
    model, network = watched
    assert not model.info.weights_only
    assert_eager(model, network, tiny.TEXT)
    if model.info.takes_pair:
        assert_eager(model, network, tiny.TEXT, "the dogs")


def test_q_k_scale_bias_and_mask_reproduce_the_weights(watched):
    trace = watched[0].trace(tiny.TEXT, capture=True)
    for name, stack in trace.by_stack.items():
        for layer, weights in enumerate(stack.weights):
            q, k, v, scale = (trace.internals[name, layer, x] for x in ("q", "k", "v", "scale"))
            scores = q @ k.swapaxes(1, 2) * scale + trace.internals.get((name, layer, "bias"), 0)
            scores = np.where(stack.mask[layer], scores, -np.inf)
            np.testing.assert_allclose(torch.tensor(scores).softmax(-1), weights, atol=1e-5)
            np.testing.assert_allclose(trace.internals[name, layer, "masked"], scores, atol=1e-4)
            np.testing.assert_allclose(
                trace.internals[name, layer, "heads"], weights @ v, atol=1e-5
            )


def test_hidden_states_and_logits_are_transformers_own(watched):
    model, network = watched
    trace = model.trace(tiny.TEXT, capture=True)
    inputs, side = dict(model.processor.tokenizer(tiny.TEXT, return_tensors="pt")), trace.stacks[0]
    if "cross" in trace.stacks:
        inputs["decoder_input_ids"], side = tiny.ids_of(trace.stack("cross").queries), "decoder"
    with torch.no_grad():
        output = network(**inputs, output_hidden_states=True)
    states = output.get("hidden_states") or output["decoder_hidden_states"]
    points = {(None, "input"): states[0], (0, "output"): states[1], (None, "output"): states[-1]}
    for (layer, name), expected in (points | {(None, "logits"): output.logits}).items():
        np.testing.assert_allclose(trace.internals[side, layer, name], expected[0], atol=1e-4)


def test_the_memory_estimate_covers_what_is_kept(watched):
    model = watched[0]
    for capture in (False, {"q", "scores"}, True):
        trace = model.trace(tiny.TEXT, capture=capture)
        lengths = len(trace.keys(trace.stacks[0])), len(trace.queries(trace.stacks[-1]))
        estimate = model.trace_bytes(Recorder(model.info.stacks, (), capture), *lengths)
        assert trace.nbytes <= estimate < 2 * trace.nbytes


def test_a_trace_past_the_limit_is_refused_before_it_runs():
    model = vt.load(*tiny.build("bert"))
    model.max_trace_bytes = 2 * model.trace(tiny.TEXT).nbytes
    model.trace(tiny.TEXT)
    model.network.register_forward_pre_hook(lambda *_: pytest.fail("it ran"))
    with pytest.raises(vt.InputError, match="the limit is"):
        model.trace(tiny.TEXT, capture=True)


def test_a_sliding_window_is_in_its_own_layers_mask():
    mask = vt.load(*tiny.build("qwen2")).trace(tiny.TEXT).stack("decoder").mask
    assert mask[0, 5].nonzero()[0].tolist() == [3, 4, 5]
    assert mask[1, 5].nonzero()[0].tolist() == [0, 1, 2, 3, 4, 5]


def test_observers_can_replace_the_scale_and_the_mask():
    model = vt.load(*tiny.build("gpt2"))
    kept = {}

    def change(point, tensor):
        kept[point] = tensor
        return {"scale": torch.tensor(0.0), "mask": torch.ones_like(tensor)}.get(point.name, tensor)

    trace = model.trace(tiny.TEXT, observers=[change])
    np.testing.assert_allclose(trace.attention("decoder"), 1 / len(trace.keys("decoder")), 1e-6)
    assert trace.stack("decoder").mask.all()
    q, k, scores = (kept["decoder", 0, name] for name in ("q", "k", "scores"))
    torch.testing.assert_close(scores, q @ k.mT)  # later steps did not overwrite what it kept


def test_a_query_that_may_attend_nowhere_has_weights_of_zero():
    def blind(point, tensor):
        return torch.zeros_like(tensor) if point.name == "mask" else tensor

    trace = vt.load(*tiny.build("bert")).trace(tiny.TEXT, observers=[blind])
    assert not trace.attention("encoder").any()


def test_users_of_one_model_never_see_each_other(watched):
    model = watched[0]
    stack = next(iter(model.info.stacks))
    jobs = [(tiny.TEXT[: 9 + 6 * i], [(stack, 0, i)] * (i % 2)) for i in range(4)]
    barrier = threading.Barrier(len(jobs))

    def in_step(point, tensor):
        if point.name == "q" and point.stack == stack:
            barrier.wait(10)
        return tensor

    with ThreadPoolExecutor(len(jobs)) as pool:
        together = pool.map(
            lambda job: model.trace(job[0], ablate=job[1], observers=[in_step]), jobs
        )
    for (text, ablate), trace in zip(jobs, together, strict=True):
        alone = model.trace(text, ablate=ablate)
        np.testing.assert_allclose(trace.attention(stack), alone.attention(stack), atol=1e-6)


@pytest.mark.parametrize("family", [f for f in tiny.WEIGHTS_ONLY if f != "longformer"])
def test_a_family_with_only_weights_still_has_heatmaps(family):
    network, tokenizer = tiny.build(family)
    model = vt.load(network, tokenizer)
    if family == "big_bird":  # switching in the middle of a call, it would return no weights
        network.base_model.set_attention_type("original_full")
    trace = assert_eager(model, network, tiny.TEXT)
    assert model.info.weights_only
    assert "only their attention weights" in str(trace.notes[0])
    with pytest.raises(vt.InputError, match="can't be ablated"):
        model.trace(tiny.TEXT, ablate=[(trace.stacks[0], 0, 0)])


@pytest.mark.parametrize("head", ["MaskedLM", "SequenceClassification"])
def test_longformers_band_becomes_a_square(head):
    network, tokenizer = tiny.build("longformer", head)
    weights = vt.load(network, tokenizer).trace(tiny.TEXT).attention("encoder")
    band = network(**tokenizer(tiny.TEXT, return_tensors="pt"), output_attentions=True).attentions
    np.testing.assert_allclose(weights.sum(-1), 1, atol=1e-5)
    np.testing.assert_allclose(weights[1, :, 6, 4:9], band[1][0, :, 6, -5:].detach(), atol=1e-6)
    assert not weights[:, :, 6, 9:].any()


@pytest.mark.parametrize("family", ["bert", "gpt2", "t5"])
def test_wrapping_leaves_the_users_model_as_it_was(family):
    network, tokenizer = tiny.build(family)
    inputs = tokenizer(tiny.TEXT, return_tensors="pt")
    expected = vt.load(network, tokenizer).trace(tiny.TEXT)
    network.train()
    before = network.config.to_dict()
    hooks = [len(module._forward_hooks) for module in network.modules()]
    model = vt.load(network, tokenizer)
    trace = model.trace(tiny.TEXT)

    assert all(module.training for module in network.modules())
    assert hooks == [len(module._forward_hooks) for module in network.modules()]
    assert (network.config.to_dict(), network.config._attn_implementation) == (before, "eager")
    assert set(model.network.parameters()) == set(network.parameters())  # shared, not copied
    for stack, weights in tiny.eager_attention(network.eval(), inputs, trace).items():
        np.testing.assert_allclose(trace.attention(stack), weights, atol=1e-5)
        np.testing.assert_array_equal(trace.attention(stack), expected.attention(stack))


def test_a_wrapped_model_keeps_its_half_precision():
    network, tokenizer = tiny.build("llama")
    full = vt.load(network, tokenizer).trace(tiny.TEXT).attention("decoder")
    model = vt.load(network.bfloat16(), tokenizer)
    assert not model.info.weights_only
    np.testing.assert_allclose(model.trace(tiny.TEXT).attention("decoder"), full, atol=0.1)

"""Every hook point of a Hugging Face model can be read, replaced and differentiated.

The reference is always transformers' own network, run without any hook of ours.
"""

import copy

import numpy as np
import peft
import pytest
import torch

import viz_transformer as vt
from tests.models import tiny
from tests.steps.reader import tiny as native
from viz_transformer import nn
from viz_transformer.models.hf.layouts import LAYOUTS
from viz_transformer.models.hf.sublayer_hooks import NAMES, hooked_stacks, with_sublayer_hooks
from viz_transformer.models.recorder import Recorder

TEXT = "the cat sat on the mat"
BART = tiny.BART | {"scale_embedding": True}
MORE = {
    **dict.fromkeys(("xlm-roberta", "camembert"), tiny.FAMILIES["roberta"]),
    **dict.fromkeys(("mbart", "m2m_100", "pegasus", "marian"), ("roberta", "Seq2SeqLM", BART)),
    "electra": ("word_piece", "MaskedLM", tiny.BERT | {"embedding_size": 24}),
    "gpt_neox": ("byte_level", "CausalLM", tiny.BERT | {"rotary_pct": 1.0}),
    "mistral": tiny.FAMILIES["llama"],
    "mt5": tiny.FAMILIES["t5"],
}
FAMILIES = [family for family in LAYOUTS if family != "qwen2_5_vl_text"]
KINDS = ["bert", "distilbert", "gpt2", "gpt_neox", "llama", "mt5", "marian", "mbart"]


@pytest.fixture(autouse=True)
def more_families(monkeypatch):
    monkeypatch.setattr(tiny, "FAMILIES", tiny.FAMILIES | MORE)


def inputs_of(trace):
    inputs = {"input_ids": tiny.ids_of(trace.stack(trace.stacks[0]).keys)}
    if "cross" in trace.stacks:
        inputs["decoder_input_ids"] = tiny.ids_of(trace.stack("cross").queries)
    return inputs


def traced(model, **options):
    target = "one two" if "cross" in model.info.stacks else None
    return model.trace(TEXT, target=target, **options)


def logits_of(model, inputs, hook):
    with nn.using_hooks(nn.FilteredHook(NAMES - {"head_results"}, hook)):
        return with_sublayer_hooks(model.network)(**inputs, use_cache=False).logits


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_of_the_table_passes_its_check_and_computes_as_before(family):
    network, tokenizer = tiny.build(family)
    model = vt.wrap(network, tokenizer)
    trace = traced(model, capture=True)
    assert {stack.name for stack in hooked_stacks(model.network)} == {*trace.stacks} - {"cross"}
    side = "decoder" if "decoder" in trace.stacks else "encoder"
    expected = network(**inputs_of(trace)).logits[0].detach()
    np.testing.assert_allclose(trace.internals[side, None, "logits"], expected, atol=1e-4)
    assert {name for *_, name in trace.internals} >= {"embeddings", "feed_forward_hidden"}


def change_residual(network):
    network.model.layers[1].mlp.register_forward_hook(lambda module, args, output: output * 0.5)


def change_norm(network):
    network.model.norm.forward = lambda x: x


def change_activation(network):
    network.model.layers[1].mlp.act_fn = torch.nn.Tanh()


@pytest.mark.parametrize("change", [change_residual, change_norm, change_activation])
def test_a_model_that_differs_from_its_row_keeps_only_the_points_of_attention(change):
    network, tokenizer = tiny.build("llama")
    change(network)
    names = {name for *_, name in vt.wrap(network, tokenizer).trace(TEXT, capture=True).internals}
    assert {"q", "heads", "output"} <= names and names.isdisjoint(NAMES)


@pytest.mark.parametrize("family", ["bert", "llama", "t5"])
def test_half_precision_passes_the_check(family):
    network, tokenizer = tiny.build(family)
    assert hooked_stacks(vt.wrap(network.bfloat16(), tokenizer).network)


def test_an_ordinary_trace_or_ablation_runs_the_plain_network():
    model = vt.wrap(*tiny.build("gpt2"))
    recorder = Recorder(model.info.stacks, [("decoder", 0, 0)], {"q", "output"})
    with nn.using_hooks(recorder.record, recorder.ablate):
        assert with_sublayer_hooks(model.network) is model.network
    model.trace(TEXT, capture=True)
    assert not model.network.transformer.h[0].mlp._forward_pre_hooks


@pytest.mark.parametrize("family", [*KINDS[:3], *KINDS[4:]])
def test_patching_the_residual_stream_gives_the_other_texts_logits(family):
    model = vt.wrap(*tiny.build(family))
    clean = inputs_of(traced(model))
    last = list(clean)[-1]
    corrupt = clean | {last: clean[last].flip(1)}
    kept = {}
    expected = logits_of(model, clean, kept.setdefault)
    side = "decoder" if "decoder" in model.info.stacks else "encoder"
    cuts = [p for p in kept if p.name == "after_attention" and p.stack in (side, "cross")]
    assert cuts and not torch.allclose(logits_of(model, corrupt, lambda _, x: x), expected)
    for cut in [*cuts, (side, None, "embeddings")]:
        patched = logits_of(model, corrupt, lambda p, x, cut=cut: kept[p] if p == cut else x)
        torch.testing.assert_close(patched, expected)


@pytest.mark.parametrize("family", KINDS)
def test_the_gradient_at_each_point_predicts_what_replacing_it_does(family):
    network, tokenizer = tiny.build(family)
    model = vt.wrap(network.double(), tokenizer)
    inputs, kept = inputs_of(traced(model)), {}

    def keep(point, tensor):  # a sinusoidal table has no gradient of its own
        return kept.setdefault(point, tensor if tensor.requires_grad else tensor.requires_grad_())

    score = logits_of(model, inputs, keep).square().mean()
    gradients = torch.autograd.grad(score, list(kept.values()))
    for at, gradient in zip(kept, gradients, strict=True):
        step = 1e-3 * gradient / gradient.norm()
        with torch.no_grad():
            up, down = (
                logits_of(model, inputs, lambda p, x, d=d, at=at: x + d if p == at else x)
                for d in (step, -step)
            )
        slope = (up.square().mean() - down.square().mean()) / 2e-3
        assert float(slope) == pytest.approx(float(gradient.norm()), rel=0.02), at


@pytest.mark.parametrize(
    ("family", "stack", "path"),
    [
        ("llama", "decoder", "model.layers.1.self_attn.o_proj"),
        ("gpt2", "decoder", "transformer.h.1.attn.c_proj"),
        ("bart", "cross", "model.decoder.layers.1.encoder_attn.out_proj"),
        ("native", "decoder", "decoder.layers.1.self_attention.w_o"),
    ],
)
def test_a_heads_result_is_its_output_times_its_rows_of_w_o(family, stack, path):
    model = native("language_model") if family == "native" else vt.wrap(*tiny.build(family))
    trace = traced(model, capture={"heads", "head_results", "attention_output"})
    w_o = model.network.get_submodule(path)
    z, results = (trace.internals[stack, 1, name] for name in ("heads", "head_results"))
    matrix = (w_o.weight if family == "gpt2" else w_o.weight.T).detach().numpy()
    np.testing.assert_allclose(results, z @ matrix.reshape(len(z), z.shape[2], -1), atol=1e-5)
    total = results.sum(0) + (0 if w_o.bias is None else w_o.bias.detach().numpy())
    np.testing.assert_allclose(trace.internals[stack, 1, "attention_output"], total, atol=1e-5)
    assert (stack, 1, "head_results") not in traced(model, capture=True).internals

    def without_head_1(point, results):
        return results.index_fill(1, torch.tensor(1), 0) if point[:2] == (stack, 1) else results

    hooks = [nn.FilteredHook({"head_results"}, without_head_1)]
    found = [traced(model, capture="logits", observers=hooks)]
    found.append(traced(model, capture="logits", ablate=[(stack, 1, 1)]))
    np.testing.assert_allclose(*(t.internals["decoder", None, "logits"] for t in found), atol=1e-4)


def test_hooks_reach_generation_and_adapter_layers():
    network, tokenizer = tiny.build("llama")
    config = peft.LoraConfig(target_modules="all-linear", init_lora_weights=False)
    adapted = peft.get_peft_model(network, config).eval()
    model = vt.wrap(adapted, tokenizer)
    cut = copy.deepcopy(adapted).merge_and_unload()
    for layer in cut.model.layers:
        layer.mlp.down_proj.weight.data.zero_()
    inputs = tokenizer(TEXT, return_tensors="pt")
    expected = cut.generate(**inputs, max_new_tokens=5)[0, inputs.input_ids.size(1) :].tolist()
    with nn.using_hooks(nn.FilteredHook({"feed_forward_output"}, lambda _, x: x * 0)):
        assert list(model.decode(TEXT, beams=1, max_new_tokens=5).greedy.ids) == expected
    assert list(model.decode(TEXT, beams=1, max_new_tokens=5).greedy.ids) != expected

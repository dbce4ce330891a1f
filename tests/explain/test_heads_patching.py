"""However a sweep saves work, it must equal one plain `run_with_hooks` call for each cell."""

import itertools

import numpy as np
import pytest
import torch

import viz_transformer as vt
from tests.models import tiny
from viz_transformer.models import sweep
from viz_transformer.models.smaller import prune, quantise

OVER = ("heads", "residual", "attention", "mlp")
IOI = "<|endoftext|>When John and Mary went to the shops, {} gave the bag to"
CATS = "the cat sat on the mat", "the cat sat in the mat"
MASKED = "the cat sat on [MASK] mat", "the cat sat in [MASK] mat"
TEACHER = "我昨天遇见了他。", "我今天遇见了他。"


def traces(model, result):
    contrast = result.contrast
    target = [token.id for token in contrast.output[: contrast.decision + 1]] or None
    readings = filter(None, [contrast.clean, contrast.corrupt])
    return [model.trace(each.text, pair=each.pair, target=target) for each in readings]


@torch.no_grad()
def difference(model, trace, contrast, hooks=()):
    logits = model.run_with_hooks(trace, hooks)[0, contrast.decision]
    against = logits[contrast.against.number] if contrast.against else 0
    return (logits[contrast.answer.number] - against).item()


def replacing(index, value):
    def hook(point, tensor):
        tensor = tensor.clone()
        tensor[:, index] = value
        return tensor

    return hook


def naive_patching(model, result):
    (clean, corrupt), stack = traces(model, result), result.stack
    names = {"heads": "heads", "attention": "attention_output", "mlp": "feed_forward_output"}
    scores = np.zeros_like(result.scores)
    low, high = (difference(model, each, result.contrast) for each in (corrupt, clean))
    for layer in range(len(scores)):
        entering = (stack, layer - 1, "output") if layer else (stack, None, "input")
        point, kept = (stack, layer, names[result.over]) if result.over in names else entering, {}
        difference(model, clean, result.contrast, [(point, kept.setdefault)])
        assert kept[point].size(1) == scores.shape[1]
        for index, value in enumerate(kept[point][0]):
            hooks = [(point, replacing(index, value))]
            patched = difference(model, corrupt, result.contrast, hooks)
            scores[layer, index] = (patched - low) / (high - low)
    return scores, high, low


def assert_equals_naive(model, texts, overs=OVER, stacks=None, tolerance=2e-4, **options):
    for over, stack in itertools.product(overs, stacks or model.info.stacks):
        if stack == "cross" and over in ("residual", "mlp"):
            continue
        result = model.patch(*texts, over=over, stack=stack, **options)
        scores, high, low = naive_patching(model, result)
        assert result.clean_difference == pytest.approx(high, abs=tolerance)
        assert result.corrupt_difference == pytest.approx(low, abs=tolerance)
        assert result.scores.dtype == np.float32
        # In logits, since a small gap between the texts magnifies the rounding of a share.
        gap = high - low
        np.testing.assert_allclose(result.scores * gap, scores * gap, atol=tolerance)
        assert stack == "decoder" or np.abs(scores).max() > 1e-3


@pytest.mark.parametrize(
    ("family", "head", "texts", "overs"),
    [
        ("gpt2", None, CATS, OVER),
        ("llama", None, CATS, ["heads", "mlp"]),
        ("qwen2", None, CATS, ["heads"]),  # a sliding window, so no prefix is skipped
        ("gpt2", None, ("the cat sat", "one cat sat"), ["heads"]),
        ("gpt2", "SequenceClassification", CATS, ["heads"]),  # it takes no batches
        ("bert", None, MASKED, OVER),
        ("albert", None, MASKED, ["heads", "residual"]),  # one module is every layer
        ("modernbert", "SequenceClassification", CATS, ["heads", "residual"]),
        ("bert", "TokenClassification", CATS, ["heads"]),
        ("bert", "QuestionAnswering", [(text, "one two three") for text in CATS], ["heads"]),
        ("bart", "SequenceClassification", CATS, ["heads"]),
        ("t5", None, ("the cat", "the mat"), OVER),
        ("bart", None, ("the cat", "the mat"), ["heads"]),
    ],
)
def test_patching_equals_a_naive_loop(family, head, texts, overs):
    model = vt.wrap(*tiny.build(family, head))
    assert_equals_naive(model, texts, overs, **{"decision": 1} if model.task.is_seq2seq else {})


def test_our_language_model_in_several_batches(monkeypatch):
    monkeypatch.setattr(sweep, "BATCH_TOKENS", 12)
    assert_equals_naive(vt.load("shakespeare"), ("my lord", "my lady"), ["heads", "residual"])


def test_our_translator_pruned(translator, tmp_path):
    model = prune(translator, [("cross", 1, 2), ("encoder", 0, 0)], tmp_path / "pruned")
    assert_equals_naive(
        model, TEACHER, ["heads"], ["cross", "encoder"], against="today", answer="yesterday"
    )
    assert_equals_naive(model, TEACHER, ["attention"], ["cross"])
    assert model.patch(*TEACHER).scores[1, 2] == 0


def test_int8(tmp_path):
    model = quantise(vt.wrap(*tiny.build("gpt2")), tmp_path / "int8")
    assert_equals_naive(model, CATS, ["heads"])


def test_a_sweep_leaves_the_network_alone():
    model = vt.wrap(*tiny.build("gpt2"))

    def state():
        modules = model.network.modules()
        return [(id(m), list(m._forward_hooks), "forward" in vars(m)) for m in modules]

    def stop(done, total):
        assert 0 < done < total == 8
        assert state() == before
        raise KeyboardInterrupt

    before = state()
    with pytest.raises(KeyboardInterrupt):
        model.patch(*CATS, progress=stop)
    model.contributions(CATS[0])
    assert state() == before
    assert all(p.grad is None and p.requires_grad for p in model.network.parameters())


@pytest.mark.parametrize("replacement", ["zero", "mean"])
@pytest.mark.parametrize("family", ["llama", "t5"])
def test_ablation_equals_a_naive_loop(family, replacement):
    model, texts = vt.wrap(*tiny.build(family)), ["one two three", "the dogs"]
    result = model.ablate_heads(CATS[0], replacement=replacement, reference=texts)
    (trace,), stack = traces(model, result), result.stack
    kept = [model.trace(text, capture="heads").internals for text in texts]
    intact = difference(model, trace, result.contrast)
    assert result.logit_difference == pytest.approx(intact, abs=1e-4)
    for (layer, head), score in np.ndenumerate(result.scores):
        point = (stack, layer, "heads")
        mean = torch.tensor(np.concatenate([each[point][head] for each in kept]).mean(0))
        hook = replacing(head, mean if replacement == "mean" else 0)
        after = difference(model, trace, result.contrast, [(point, hook)])
        assert score == pytest.approx(intact - after, abs=1e-4)


def test_gpt2_gives_transformerlens_figures(hub_model):
    """From TransformerLens 4.3, by (layer, head)."""
    model, names = hub_model("openai-community/gpt2"), {"answer": " Mary", "against": " John"}
    clean, corrupt = IOI.format("John"), IOI.format("Mary")
    direct = model.contributions(clean, **names).heads
    for head, value in {(9, 9): 1.96, (9, 6): 1.63, (10, 0): 0.64, (10, 7): -1.43}.items():
        assert direct[head] == pytest.approx(value, abs=0.005)
    shares = model.patch(clean, corrupt, **names).scores
    for head, value in {(8, 10): 0.188, (9, 9): 0.158, (8, 6): 0.152, (10, 7): -0.356}.items():
        assert shares[head] == pytest.approx(value, abs=0.0005)
    plain = (text.removeprefix("<|endoftext|>") for text in (clean, corrupt))
    np.testing.assert_allclose(model.patch(*plain, start_token=True).scores, shares, atol=1e-5)

"""What must hold for every variant of the network."""

import threading
from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from viz_transformer import nn
from viz_transformer.nn.attention import attention, fused_attention

SMALL = nn.Config(vocab_size=30, layers=2, d_model=24, heads=3, d_ff=32, max_length=16, classes=4)
VARIANTS = {
    "paper": {},
    "pre-norm, RMSNorm": {"pre_norm": True, "norm": "rms"},
    "wide heads": {"heads": 5, "head_width": 14},
    **{name: {"positions": name} for name in ("learned", "rotary", "alibi", "none")},
}


@pytest.fixture(params=VARIANTS.values(), ids=VARIANTS)
def build(request):
    torch.manual_seed(0)
    return lambda kind: nn.build(replace(SMALL, architecture=kind, **request.param)).eval()


@pytest.fixture(params=["fused", "written out"])
def either_attention(request):
    with (
        nullcontext() if request.param == "fused" else nn.using_hooks(lambda point, tensor: tensor)
    ):
        yield


def ids(length):
    return torch.randint(1, 30, (2, length))


def padded(tokens):
    return torch.nn.functional.pad(tokens, (0, 3))


def test_later_tokens_change_nothing(build, either_attention):
    source, target = ids(6), ids(7)
    edited = torch.cat([target[:, :4], target[:, 4:] % 29 + 1], dim=1)
    translator, language_model = build("encoder_decoder"), build("language_model")
    for run in (lambda tokens: translator(source, tokens), language_model):
        assert_close(run(edited)[:, :4], run(target)[:, :4])
        assert not torch.allclose(run(edited)[:, 4], run(target)[:, 4])


def test_padding_changes_nothing(build, either_attention):
    source, target = ids(6), ids(4)
    translator, classifier, tagger = map(build, ("encoder_decoder", "classifier", "tagger"))
    assert_close(translator(padded(source), padded(target))[:, :4], translator(source, target))
    assert_close(classifier(padded(source)), classifier(source))
    assert_close(tagger(padded(source))[:, :6], tagger(source))
    assert (classifier(source).shape, tagger(source).shape) == ((2, 4), (2, 6, 4))


def test_cached_equals_uncached(build, either_attention):
    source, target = padded(ids(5)), ids(7)
    pieces = target.split([3, 1, 2, 1], dim=1)
    translator, cache = build("encoder_decoder"), nn.KeyValueCache()
    memory, mask = translator.encode(source), translator.source_mask(source)
    steps = [translator.decode(piece, memory, mask, cache) for piece in pieces]
    assert_close(torch.cat(steps, dim=1), translator(source, target))
    model, cache = build("language_model"), nn.KeyValueCache()
    assert_close(torch.cat([model(piece, cache) for piece in pieces], dim=1), model(target))


def test_observing_changes_nothing(build):
    model, source, target = build("encoder_decoder"), padded(ids(5)), ids(4)
    with nn.using_hooks(lambda point, tensor: tensor):
        observed = model(source, target)
    assert_close(observed, model(source, target))


@pytest.mark.parametrize("function", [attention, fused_attention])
def test_a_fully_masked_row_gives_zeros_and_no_nan(function):
    q, k, v = (torch.randn(1, 2, 3, 4, requires_grad=True) for _ in range(3))
    mask = torch.ones(3, 3, dtype=torch.bool)
    mask[1] = False
    result = function(q, k, v, mask)
    result.sum().backward()
    assert result[:, :, 1].eq(0).all()
    assert all(tensor.isfinite().all() for tensor in (result, q.grad, k.grad, v.grad))


def test_an_observer_sees_only_its_own_thread():
    model, seen = nn.build(replace(SMALL, architecture="tagger")), []
    with nn.using_hooks(lambda point, tensor: seen.append(point) or tensor):
        other = threading.Thread(target=model, args=(ids(3),))
        other.start()
        other.join()
        assert seen == []
        model(ids(3))
    assert nn.HookName("encoder", 1, "weights") in seen


@pytest.mark.parametrize(("preset", "millions"), [("base", 63), ("bert-base", 109)])
def test_presets_have_their_published_size(preset, millions):
    with torch.device("meta"):
        model = nn.build(nn.PRESETS[preset])
    assert sum(p.numel() for p in model.parameters()) // 1_000_000 == millions


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"heads": 5}, "do not divide"),
        ({"norm": "batch"}, "norm must be one of"),
        ({"layers": 0}, "layers must be at least 1"),
        ({"positions": "rotary", "head_width": 7}, "must be even"),
    ],
)
def test_an_impossible_config_names_its_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        replace(SMALL, **change)

import pytest
import torch
from transformers.pytorch_utils import Conv1D

from viz_transformer.models import fast_linear

IS_X86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def onednn_calls(call):
    """As torch's own profiler saw them."""
    fast_linear.has_onednn()  # its probe is a call too
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        call()
    return sum(event.name == "mkldnn::_linear_pointwise" for event in profile.events())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@torch.no_grad()
def test_the_copy_computes_the_same_and_leaves_the_original_alone(dtype):
    torch.manual_seed(0)
    layers = [torch.nn.Linear(500, 600), Conv1D(700, 600), torch.nn.Linear(700, 400, bias=False)]
    network = torch.nn.Sequential(*layers, torch.nn.Linear(400, 3)).to(dtype)
    fast = fast_linear.with_fast_linear(network)
    x = torch.randn(5, 4, 500, dtype=dtype)
    layers[0].weight.mul_(2)  # no weight was copied, so none can go stale
    for rows in (x, x[:, -1:], x[:1, 0]):
        torch.testing.assert_close(fast(rows), network(rows), atol=1e-5, rtol=1e-5)
    large_layers = 3 if IS_X86 and dtype == torch.float32 else 0
    assert onednn_calls(lambda: fast(x)) == large_layers
    assert onednn_calls(lambda: network(x)) == 0


@pytest.mark.skipif(not IS_X86, reason="oneDNN is used on x86 only")
def test_decoding_uses_onednn(translator):
    assert onednn_calls(lambda: translator.decode("你好。", max_new_tokens=2)) >= 2


@pytest.mark.parametrize("change", ["removed", "other arguments", "other meaning"])
def test_without_the_private_operator_torch_multiplies(monkeypatch, request, change):
    operators = {
        "removed": torch.ops.no_such_library,
        "other arguments": type("mkldnn", (), {"_linear_pointwise": torch.ops.aten.linear}),
        "other meaning": type("mkldnn", (), {"_linear_pointwise": lambda x, *others: x}),
    }
    monkeypatch.setattr(torch.ops, "mkldnn", operators[change])
    fast_linear.has_onednn.cache_clear()
    request.addfinalizer(fast_linear.has_onednn.cache_clear)
    x, weight = torch.randn(2, 500), torch.randn(600, 500)
    torch.testing.assert_close(fast_linear.linear(x, weight), x @ weight.T)


def test_many_rows_are_rounded_up_and_cut_back():
    x, weight, bias = torch.randn(7, 153, 40), torch.randn(30, 40), torch.randn(30)
    expected = x @ weight.T + bias
    torch.testing.assert_close(fast_linear.linear(x, weight, bias), expected, atol=1e-4, rtol=1e-4)

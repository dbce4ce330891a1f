import pytest
import torch
from transformers.pytorch_utils import Conv1D

from viz_transformer.models.fast_linear import with_fast_products


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_twin_computes_the_same_and_leaves_the_original_alone(dtype):
    torch.manual_seed(0)
    layers = [torch.nn.Linear(500, 600), Conv1D(700, 600), torch.nn.Linear(700, 400, bias=False)]
    network = torch.nn.Sequential(*layers, torch.nn.Linear(400, 3)).to(dtype)
    twin = with_fast_products(network)
    x = torch.randn(5, 4, 500, dtype=dtype)
    with torch.no_grad():
        layers[0].weight.mul_(2)  # the twin holds no copy that could go stale
        for rows in (x, x[:, -1:], x[:1, 0]):
            torch.testing.assert_close(twin(rows), network(rows), atol=1e-5, rtol=1e-5)
    assert not any("forward" in vars(module) for module in network.modules())

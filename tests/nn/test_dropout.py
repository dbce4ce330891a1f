import pytest
import torch

from viz_transformer.nn.dropout import Dropout


@pytest.mark.parametrize("p", [0.0, 0.1, 0.5, 0.9])
def test_each_place_is_dropped_at_the_rate_and_on_its_own(p):
    torch.manual_seed(0)
    out = Dropout(p)(torch.ones(50_001, 4))  # a row is cut from one draw
    dropped = (out == 0).float()
    assert out.max() == pytest.approx(1 / (1 - p))
    assert dropped.mean(0).tolist() == pytest.approx([p] * 4, abs=0.01)
    assert (dropped[:, 0] * dropped[:, 1]).mean() == pytest.approx(p * p, abs=0.01)


def test_the_gradient_passes_only_where_an_entry_was_kept():
    x = torch.ones(3, 7, requires_grad=True)
    out = Dropout(0.5)(x)
    out.sum().backward()
    assert torch.equal(x.grad, out)


def test_nothing_is_dropped_outside_training():
    x = torch.randn(5, 5)
    assert torch.equal(Dropout(0.5).eval()(x), x)

import runpy
import sys

import numpy as np
import pytest
import torch

import viz_transformer as vt
from viz_transformer.models.experiments import lengths, profiling
from viz_transformer.models.experiments.lengths import METHODS, Cost, Inputs, Limits, measure
from viz_transformer.models.experiments.profiling import peak_bytes
from viz_transformer.nn import masks
from viz_transformer.ui.pages.efficiency.lengths import against_full
from viz_transformer.views.builders.efficiency import cost_curves, pattern_matrix

CPU = torch.device("cpu")
PATIENT = {"call_seconds": 1e9, "total_seconds": 1e9}


@pytest.fixture(autouse=True)
def few_calls(monkeypatch):
    monkeypatch.setattr(lengths, "MIN_SECONDS", 0)


def test_the_ledger_counts_what_is_alive_and_neither_views_nor_inputs():
    given = torch.ones(1000)

    def call():
        for _ in range(5):
            (given + 1).view(10, 100).mul_(2)
        return torch.cat([given * 2, given[:500]])

    assert peak_bytes(call, CPU) == 4 * (1000 + 1500)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("length", [1, 21])
def test_the_pattern_times_v_is_the_output(method, length):
    inputs = Inputs.random(length, span=6, global_tokens=2, heads=1)
    picture = pattern_matrix(inputs, method)
    shown = picture.values if picture.mask is None else picture.values * picture.mask
    output = inputs.attend(method)[0, 0]
    np.testing.assert_allclose(shown @ inputs.v[0, 0].numpy(), output, atol=1e-5)


def test_only_pairs_without_weight_are_hatched_and_negative_weights_show():
    inputs = Inputs.random(40, span=8, global_tokens=2, heads=1)
    full, fused, window, hashed, low_rank = (pattern_matrix(inputs, name) for name in METHODS)
    assert full.mask.all() and fused.mask.all() and low_rank.mask is None
    np.testing.assert_array_equal(window.mask, masks.window_and_global_mask(40, 4, 2))
    assert low_rank.scale.low <= low_rank.values.min() < 0
    assert "not 1" in str(low_rank.notes[-1])
    queries, keys = pattern_matrix(inputs, "hashed", by_bucket=True).mask.nonzero()
    assert len(queries) == hashed.mask.sum() and set(queries // 4 - keys // 4) == {0, 1}


def test_what_would_not_fit_is_skipped_and_the_rest_goes_on():
    limits = Limits(bytes=20_000_000, **PATIENT)
    costs = list(measure([256, 512, 1024, 2048], 16, limits, "cpu"))
    full = [cost for cost in costs if cost.method == "full"]
    assert [cost.skipped for cost in full] == [None, None, "memory"]
    skipped = Inputs.random(1024, 16)
    assert full[-1].bytes == peak_bytes(lambda: skipped.attend("full"), CPU)
    assert max(cost.bytes for cost in costs if not cost.skipped) < limits.bytes
    drawn = cost_curves(costs, "")["memory"].curves
    assert list(drawn[0].x) == [256, 512] and drawn[-1].x[-1] == 2048


@pytest.mark.parametrize(
    ("limit", "reason"), [("call_seconds", "time"), ("total_seconds", "total")]
)
def test_time_limits(limit, reason):
    costs = list(measure([128, 256], 16, Limits(**PATIENT | {limit: -1}), "cpu"))
    assert [(cost.length, cost.skipped) for cost in costs] == [(128, reason)] * len(METHODS)


def test_a_huge_length_is_never_tried():
    assert {cost.skipped for cost in measure([10**9], device="cpu")} == {"memory"}


def test_a_senseless_shape_is_refused():
    with pytest.raises(vt.InputError, match="at least 2"):
        list(measure([64], span=0))


def test_a_loss_is_said_as_plainly_as_a_gain():
    def said(*window):
        costs = [Cost("full", 64 << i, 1.0, 0) for i in range(len(window))]
        costs += [Cost("window", 64 << i, seconds, 0) for i, seconds in enumerate(window)]
        return " ".join(map(str, against_full("window", costs)))

    assert (
        said(3, 2, 0.25) == "Slower at n = 64, 128: up to 3.0× the time. 4.0× as fast at n = 256."
    )
    assert said(0.5, 2) == "Slower at n = 128: up to 2.0× the time."
    assert said(1.05) == "About as fast at n = 64."


def test_memory_is_counted_without_the_private_dispatch_mode(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch.utils._python_dispatch", None)
    without = runpy.run_path(profiling.__file__)
    assert without["Mode"] is torch.overrides.TorchFunctionMode
    x = torch.ones(1000)
    assert without["peak_bytes"](lambda: (x + 1).exp().view(10, -1), x.device) == 8000

import numpy as np
import pytest

import viz_transformer as vt
from viz_transformer.nn import masks
from viz_transformer.ui.pages.masks.paint import with_strokes


@pytest.mark.parametrize("length", [1, 2, 7])
@pytest.mark.parametrize("n", [1, 3, 20])
def test_each_pattern_follows_its_rule(length, n):
    rules = [
        (masks.prefix_mask(length, n), lambda q, k: k <= q or k < n),
        (masks.window_mask(length, n), lambda q, k: abs(q - k) <= n),
        (masks.window_and_global_mask(length, 1, n), lambda q, k: abs(q - k) <= 1 or min(q, k) < n),
        (masks.block_mask(length, n), lambda q, k: q // n == k // n),
    ]
    for mask, rule in rules:
        assert mask.tolist() == [[rule(q, k) for k in range(length)] for q in range(length)]


def test_a_stroke_takes_the_opposite_of_its_first_cell():
    blank = np.ones((2, 4), bool)
    assert with_strokes(blank, "1.2-0.1").tolist() == [[1, 0, 0, 1], [1, 0, 0, 1]]
    assert with_strokes(blank, "1.2-0.1_0.2-0.3_1.0").tolist() == [[1, 0, 1, 1], [0, 0, 0, 1]]
    assert blank.all()


@pytest.mark.parametrize(
    "strokes", ["2.0", "0.0-0.4", "x", "0.0_", "-1.0", "_".join(["0.0"] * 501)]
)
def test_a_stroke_that_does_not_fit_is_refused(strokes):
    with pytest.raises(vt.InputError) as raised:
        with_strokes(np.ones((2, 4), bool), strokes)
    assert raised.value.field == "strokes"

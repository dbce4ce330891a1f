from collections import Counter

import pytest
import torch

from tests.decoding.toy import Toy

ODDS = [0.05, 0.5, 0.3, 0.15]


def first_draw(**settings):
    return Toy(lambda ids: ODDS).decode("x", beams=1, max_new_tokens=1, **settings).draws[0]


@pytest.mark.parametrize(
    ("settings", "after"),
    [
        ({"seed": 0}, [0.5, 0.3, 0.15, 0.05]),
        ({"top_k": 1}, [1, 0, 0, 0]),
        ({"top_k": 99}, [0.5, 0.3, 0.15, 0.05]),
        ({"top_p": 0.7}, [0.625, 0.375, 0, 0]),
        ({"top_p": 0.01}, [1, 0, 0, 0]),
        ({"temperature": 0.5, "top_k": 2}, [25 / 34, 9 / 34, 0, 0]),
    ],
)
def test_the_distribution_before_and_after_the_cut(settings, after):
    draw = first_draw(**settings)
    assert [odds.before for odds in draw.probabilities] == pytest.approx([0.5, 0.3, 0.15, 0.05])
    assert [odds.after for odds in draw.probabilities] == pytest.approx(after)
    assert draw.n_kept == sum(share > 0 for share in after)


def test_tokens_are_drawn_as_often_as_the_record_says():
    counts = Counter(first_draw(top_p=0.7, seed=seed).token for seed in range(1000))
    assert counts.keys() == {1, 2}
    assert counts[1] / 1000 == pytest.approx(0.625, abs=0.05)


def test_the_seed_alone_decides_and_global_chance_is_left_alone():
    model = Toy.random(0, size=20)
    state = torch.get_rng_state()
    samples = [model.decode("x", seed=seed).sample.text for seed in (1, 2, 1)]
    assert samples[0] == samples[2] != samples[1]
    assert torch.equal(state, torch.get_rng_state())
    assert model.predict(["x"], seed=1) == samples[:1]


def test_sampling_changes_neither_search():
    model = Toy.random(1, size=8)
    plain, sampled = model.decode("x"), model.decode("x", temperature=2.0, top_k=3)
    assert plain.sample is None
    assert (plain.greedy, plain.beams) == (sampled.greedy, sampled.beams)

import itertools
import math

import pytest

import viz_transformer as vt
from tests.decoding.toy import END, Toy, garden_path
from viz_transformer.decoding.beam import BeamSearch
from viz_transformer.decoding.loop import DecodingLoop
from viz_transformer.decoding.rules import banned_ngram_tokens
from viz_transformer.decoding.settings import Settings


def beam_of(model, width, **settings):
    """The Beam class itself, which has no upper width and no short cut for width 1."""
    search = BeamSearch(model.generator.rules((1,), Settings(**settings)), width)
    DecodingLoop(model.backend.stepper([(1,)]), [[search]]).finish()
    return search.best()


def every_text(model, limit):
    for length in range(1, limit + 1):
        for ids in itertools.product(range(model.backend.vocab_size), repeat=length):
            if END not in ids[:-1] and (ids[-1] == END or length == limit):
                yield ids, sum(math.log(model.probabilities(ids[:i])[t]) for i, t in enumerate(ids))


@pytest.mark.parametrize("penalty", [-1.0, 0.0, 0.6, 1.0, 2.0])
@pytest.mark.parametrize("seed", range(4))
def test_a_wide_beam_equals_exhaustive_search(seed, penalty):
    model = Toy.random(seed)
    scores = {ids: total / len(ids) ** penalty for ids, total in every_text(model, 4)}
    found = beam_of(model, 200, max_new_tokens=4, length_penalty=penalty)
    assert [each.ids for each in found] == sorted(scores, key=scores.get, reverse=True)
    assert {each.ids: each.score(penalty) for each in found} == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("penalty", [-1.0, 0.0, 1.0, 3.0])
def test_width_one_equals_greedy(penalty):
    for seed in range(30):
        model = Toy.random(seed, size=6)
        result = model.decode("x", beams=1, length_penalty=penalty)
        assert result.beams == (result.greedy,)
        assert [list(each.ids) for each in beam_of(model, 1, length_penalty=penalty)] == [
            result.greedy.ids
        ]


def test_the_record_of_a_search_worked_by_hand():
    result = garden_path().decode("x", beams=2)
    assert (result.greedy.text, result.beams[0].text) == ("aa$", "ba$")
    assert result.beams[0].probabilities == pytest.approx([0.4, 0.9, 0.9])
    assert result.beams[0].score == pytest.approx(math.log(0.324) / 3)
    second = [
        (each.ids, round(math.exp(each.log_prob), 3), each.fate)
        for each in result.tree.steps["beam"][1]
    ]
    assert second == [
        ((2, 1), 0.36, "kept"),
        ((1, 1), 0.2, "kept"),
        ((1, 2), 0.175, "pruned"),
        ((1, END), 0.125, "pruned"),  # it ends, but is not among the best two
    ]
    assert (result.rows, result.rows_computed) == ({"greedy": 3, "beam": 5}, 5)


def test_every_candidate_continues_a_kept_one():
    for seed in range(10):
        for steps in Toy.random(seed, size=8).decode("x", beams=3, seed=0).tree.steps.values():
            kept = {()}
            for step in steps:
                assert {each.ids[:-1] for each in step} <= kept
                kept = {each.ids for each in step if each.fate == "kept"}


def test_output_that_hits_the_limit_says_so():
    cut, whole = (garden_path().decode("x", max_new_tokens=n).greedy for n in (2, 3))
    assert (cut.text, cut.ended, whole.text, whole.ended) == ("aa", False, "aa$", True)


def test_a_forced_prefix_keeps_its_probability():
    model = garden_path()
    for prefix in ("b", [2]):
        result = model.decode("x", prefix=prefix, seed=3)
        assert result.greedy == model.decode("x").beams[0]
        assert all(each.ids[0] == 2 for each in (*result.beams, result.sample))


def test_no_ngram_repeats_unless_the_prefix_forces_it():
    model = Toy(lambda ids: [0.01, 0.7, 0.29])
    assert model.decode("x", max_new_tokens=5).greedy.text == "aaaaa"
    assert model.decode("x", no_repeat_ngram=2).greedy.text == "aaba$"
    assert model.decode("x", no_repeat_ngram=1, prefix="aaa").greedy.text == "aaab$"


def test_repeats():
    assert banned_ngram_tokens((1, 2, 3, 1, 2), 3) == [3]
    assert banned_ngram_tokens((1, 2, 1), 1) == [1, 2, 1]
    assert banned_ngram_tokens((1, 1), 2) == [1]
    assert (
        banned_ngram_tokens((1,), 3)
        == banned_ngram_tokens((1, 1), 3)
        == banned_ngram_tokens((), 1)
        == []
    )


def test_a_search_with_no_allowed_token_left_stops():
    result = Toy(lambda ids: [0.0, 0.7, 0.3]).decode("x", no_repeat_ngram=1)
    assert (result.greedy.text, result.greedy.ended) == ("ab", False)
    assert {beam.text for beam in result.beams} == {"ab", "ba"}


def test_a_search_can_be_watched_step_by_step():
    contest = garden_path().begin_decoding("x", Settings(beams=2))
    seen = []
    while not contest.loop.done:
        contest.loop.step()
        seen.append(contest.result())
    assert [(each.beams[0].text, each.done) for each in seen] == [
        ("a", False),
        ("ba", False),
        ("ba$", True),
    ]
    assert seen[-1] == garden_path().decode("x", beams=2)


@pytest.mark.parametrize(
    ("setting", "value", "says"),
    [
        ("beams", 0, "Beam width must be a whole number from 1 to 10, not 0"),
        ("beams", 11, "from 1 to 10"),
        ("beams", 2.5, "whole number"),
        ("beams", "4", "not '4'"),
        ("beams", None, "not None"),
        ("length_penalty", math.nan, "from -5 to 5"),
        ("max_new_tokens", 0, "from 1 to 512"),
        ("max_new_tokens", 10**400, "from 1 to 512"),
        ("no_repeat_ngram", -1, "from 0 to 10"),
        ("temperature", 0, "from 0.01 to 10"),
        ("top_p", 1.5, "from 0.01 to 1"),
        ("top_k", -1, "whole number"),
        ("seed", -1, "whole number"),
        ("prefix", [3], "ids are 0 to 2"),
        ("prefix", "a" * 101, "101 tokens"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_setting_out_of_range_is_named(setting, value, says):
    with pytest.raises(vt.InputError, match=says) as raised:
        garden_path().decode("x", **{setting: value})
    assert raised.value.field == setting
    assert raised.value.message.render("zh") != str(raised.value)

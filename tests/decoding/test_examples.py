"""Each case on the page shows what its label says."""

from viz_transformer.decoding.comparison import reference_scores, verdict
from viz_transformer.ui.pages.decoding.examples import EXAMPLES


def decoded(translator, case, **settings):
    """(the result, greedy's chrF, the winning beam's)"""
    example = EXAMPLES[case]
    result = translator.decode(example.text, **settings)
    outputs = (result.greedy, result.beams[0])
    return result, *(reference_scores(output.text, example.reference).chrf for output in outputs)


def test_beam_search_finds_a_likelier_and_better_translation(translator):
    result, greedy, beam = decoded(translator, "beam_wins")
    assert verdict(result) == "likelier"
    assert beam > greedy + 10
    assert "born" in result.greedy.text and "born" not in result.beams[0].text


def test_they_agree(translator):
    result, greedy, _ = decoded(translator, "agree")
    assert verdict(result) == "agree"
    assert greedy > 90


def test_the_length_penalty_changes_the_winner(translator):
    result, *_ = decoded(translator, "length")
    without, *_ = decoded(translator, "length", length_penalty=0)
    assert verdict(result) == "length"
    assert len(without.beams[0].ids) < len(result.beams[0].ids)


def test_beam_search_scores_higher_but_translates_worse(translator):
    result, greedy, beam = decoded(translator, "worse")
    assert result.beams[0].score > result.greedy.score
    assert beam < greedy - 10
    assert "increased" in result.greedy.text and "grew up" in result.beams[0].text

import pytest
import sacrebleu

from tests.decoding.toy import Toy, garden_path
from viz_transformer.decoding.comparison import differing_tokens, explain, reference_scores, verdict


def test_beam_search_finds_the_likelier_text():
    result = garden_path().decode("x", beams=2)
    assert str(explain(result)) == (
        "They diverge at step 1, where greedy takes “a” (p 0.50) and the winning beam “b” "
        "(p 0.40); beam search wins because its path catches up by step 2 and is more probable as "
        "a whole (total log p −1.13 against −1.71)."
    )
    assert differing_tokens(result.greedy, result.beams[0]).count(True) == 1
    assert differing_tokens(result.beams[0], result.greedy) == [True, False, False]


def test_the_length_penalty_decides():
    model = Toy.from_table({"": [0.5, 0.45, 0.05]}, otherwise=[0.9, 0.06, 0.04])
    assert verdict(model.decode("x", length_penalty=0)) == "agree"
    sentence = str(explain(model.decode("x", length_penalty=1)))
    assert "only through the length penalty: its length is 2 tokens and greedy's is 1" in sentence


def test_greedy_wins_when_the_beam_prunes_its_path():
    table = {"": [0, 0.51, 0.49, 0], "a": [0, 0.35, 0.33, 0.32], "b": [0, 0.55, 0.45, 0]}
    model = Toy.from_table(table | {"aa": [1.0, 0, 0, 0]}, otherwise=[0.4, 0.3, 0.2, 0.1])
    result = model.decode("x", beams=2, length_penalty=0)
    assert (result.greedy.text, result.beams[0].text) == ("aa$", "ba$")
    assert "greedy wins (score −1.72 against −2.23)" in str(explain(result))
    assert "at step 2, where the beam pruned it" in str(explain(result))


def test_greedy_wins_when_the_beam_stops_early():
    table = {"aaa": [1.0, 0]}
    result = Toy.from_table(table, [0.4, 0.6], early_stopping=True).decode("x", beams=2)
    assert (result.greedy.text, result.beams[0].text) == ("aaa$", "a$")
    assert "had enough finished hypotheses after step 2" in str(explain(result))


def test_every_outcome_has_a_true_sentence_in_both_languages():
    seen = set()
    for seed in range(300):
        result = Toy.random(seed, size=10).decode("x", beams=2, length_penalty=seed % 3)
        seen.add(verdict(result))
        english = str(explain(result))
        assert ("greedy wins" in english) == (result.greedy.score > result.beams[0].score)
        assert ("agree" in english) == (result.greedy.ids == result.beams[0].ids)
        assert "None" not in english + explain(result).render("zh")
    assert seen >= {"agree", "likelier", "length", "pruned"}


def test_quality_is_sacrebleus():
    text, reference = "I like the cat.", "I like cats."
    assert reference_scores(text, reference) == (
        sacrebleu.CHRF().sentence_score(text, [reference]).score,
        sacrebleu.BLEU(effective_order=True).sentence_score(text, [reference]).score,
    )
    assert reference_scores("我喜欢猫。", "我喜欢猫。") == pytest.approx((100, 100))
    assert 30 < reference_scores("我很喜欢这只猫。", "我很喜欢那只猫。").bleu < 100


def test_only_what_follows_the_parting_is_marked():
    model = Toy(lambda ids: [0.9, 0.05, 0.03, 0.02])
    longer, shorter = (model.decode("x", prefix=text).greedy for text in ("abcaba", "aba"))
    assert differing_tokens(longer, shorter) == [False, False, True, True, True, False, False]
    assert differing_tokens(shorter, longer) == [False] * 4
    assert differing_tokens(longer, longer) == [False] * 7

import pytest

import viz_transformer as vt
from viz_transformer.data.augmentation import augment
from viz_transformer.tasks.classification import classification_metrics
from viz_transformer.tasks.iob import entity_spans
from viz_transformer.tasks.seq2seq import translation_metrics
from viz_transformer.training.examples import Labelled, Pair, Passage, Splits, Tagged
from viz_transformer.training.settings import Settings
from viz_transformer.training.splitting import hold_out, without_overlap


def test_held_out_rows_share_no_text_with_training():
    spellings = ["Row {}", "row  {}.", "ＲＯＷ {}！"]
    rows = [Labelled(spelling.format(n), str(n)) for n in range(50) for spelling in spellings]
    data = hold_out(rows)
    assert (len(data.train), len(data.dev)) == (135, 15)
    assert not {row.label for row in data.train} & {row.label for row in data.dev}
    assert hold_out(rows) == data


def test_a_given_split_loses_what_is_trained_on():
    data = Splits([Pair("Hi.", "1")], [Pair("hi", "2"), Pair("Bye.", "3")])
    assert without_overlap(data).dev == [Pair("Bye.", "3")]


def test_a_book_holds_out_its_last_tenth():
    assert hold_out([Passage("a" * 90 + "b" * 10)]) == Splits(
        [Passage("a" * 90)], [Passage("b" * 10)]
    )


def test_one_text_cannot_be_split():
    with pytest.raises(vt.InputError, match="at least 2 different texts"):
        hold_out([Pair("a", "b"), Pair("A", "c")])


def test_chinese_words_join_without_spaces():
    assert Tagged(("我", "在", "IBM", "工作"), ("O",) * 4).text == "我在IBM工作"
    assert Tagged(("I", "like", "New", "York"), ("O",) * 4).text == "I like New York"


def test_some_texts_lose_their_punctuation_and_no_target_does():
    changed = augment([Pair("好吗？", "OK?")] * 1000, Settings(unpunctuated=0.15))
    assert {pair.target for pair in changed} == {"OK?"}
    assert 110 < sum(pair.text == "好吗" for pair in changed) < 190


def test_swapped_entities_keep_their_type():
    rows = [
        Tagged(("Ann", "Lee", "saw", "Rome"), ("B-PER", "I-PER", "O", "B-LOC")),
        Tagged(("in", "New", "York", "Bo"), ("O", "B-LOC", "I-LOC", "B-PER")),
    ]

    def names(examples):
        return {(e.words[a:b], kind) for e in examples for a, b, kind in entity_spans(e.tags)}

    changed = augment(rows, Settings(entity_swaps=20))
    assert len(changed) == 42
    assert len(set(changed)) > 4
    assert names(changed) == names(rows)


def test_macro_f1_by_hand():
    found = classification_metrics([*"aaab"], [*"aabc"])
    assert found == pytest.approx({"accuracy": 50, "macro_f1": 80 / 3})


def test_chinese_bleu_counts_characters():
    found = translation_metrics(["我很喜欢这只猫。"], ["我很喜欢这只狗。"])
    assert found["bleu"] == pytest.approx(100 * (7 / 8 * 5 / 7 * 4 / 6 * 3 / 5) ** 0.25)
    assert found["exact_match"] == 0


def test_perfect_short_answers_get_full_marks():
    found = translation_metrics(["51413", "yes"], ["51413", "yes"])
    assert found == pytest.approx({"bleu": 100, "chrf": 100, "exact_match": 100})

"""Which two logits are compared, what is refused, and how a result is saved."""

import csv
from functools import cache

import pytest

import viz_transformer as vt
from tests.explain.test_heads_patching import CATS, MASKED, TEACHER
from tests.models import tiny
from tests.refusals import refused
from viz_transformer.explain.contrast import find_contrast
from viz_transformer.explain.contrast_texts import missing_start_token, suggest_corruption


@cache
def model_of(name, head=None, **changes):
    return vt.wrap(*tiny.build(name, head, **changes)) if name in tiny.FAMILIES else vt.load(name)


def labels(contrast):
    return contrast.answer.label, contrast.against and contrast.against.label


def test_by_default_the_answer_stands_against_the_next_or_the_corrupt_texts():
    model = model_of("shakespeare")
    first, second, *_ = (each.text for each in model.trace("my lor").answer.outcomes)
    assert labels(find_contrast(model, "my lor")) == (first, second)
    assert labels(find_contrast(model, "my lor", against=first)) == (second, first)
    assert labels(find_contrast(model, "my lor", "my lov")) == ("d", "e")
    assert labels(find_contrast(model, "my lord", answer=" ", against="\n")) == ("␣", "↵")


def test_a_translator_is_explained_where_the_outputs_part(translator):
    contrast = find_contrast(translator, *TEACHER)
    assert labels(contrast) == ("yesterday", "today")
    assert contrast.decisions[contrast.decision] == "yesterday"
    assert len(contrast.corrupt.decoder_tokens) == contrast.decision + 1
    named = find_contrast(translator, TEACHER[0], answer="him", against="her")
    assert named.decisions[named.decision] == "him" and labels(named) == ("him", "her")


def test_a_tagger_is_explained_at_its_first_entity():
    contrast = find_contrast(model_of("ner-zh"), "后来他在北京工作。")
    assert contrast.decisions[contrast.decision] == "北" and contrast.answer.label == "B-LOC"


def test_a_logit_without_a_rival_stands_alone():
    for changes in ({"num_labels": 1}, {"problem_type": "multi_label_classification"}):
        assert (
            find_contrast(model_of("bert", "SequenceClassification", **changes), "a").against
            is None
        )


def test_a_span_is_named_by_words_of_the_passage():
    model, text = model_of("bert", "QuestionAnswering"), ("two cats", "one two three")
    contrast = find_contrast(model, text, answer="two", against="three", decision=1)
    assert [contrast.clean.tokens[i].second for i in contrast.options] == [True, True]
    assert labels(contrast) == ("two", "three")
    assert refused(find_contrast, model, text, answer="cats").field == "answer"
    assert "passage" in str(refused(model.contributions, text, answer=1))


def test_a_word_of_several_tokens_is_measured_by_its_first_and_says_so():
    contrast = find_contrast(model_of("shakespeare"), "my ", answer="lord", against="dear")
    assert labels(contrast) == ("l", "d") and "Only the first" in str(contrast.notes[0])


def test_a_start_token_is_added_only_where_there_is_none():
    assert [missing_start_token(model_of(n)) for n in ("llama", "bert", "shakespeare")] == [""] * 3
    for text in ("the cat", "</s>the cat"):
        tokens = find_contrast(model_of("gpt2"), text, start_token=True).clean.tokens
        assert [token.label for token in tokens] == ["</s>", "the", "cat"]


def test_texts_of_different_lengths_are_shown_where_they_part():
    error = refused(model_of("bert").patch, MASKED[0], "the cat sat one two [MASK] mat")
    assert error.field == "corrupt"
    for said in (
        "has 8",
        "one 9",
        "position 4",
        "cat sat [on] [MASK] mat",
        "sat [one | two] [MASK]",
    ):
        assert said in str(error)


@pytest.mark.parametrize(
    ("name", "texts", "options", "field"),
    [
        ("gpt2", (CATS[0], CATS[0]), {}, "corrupt"),
        ("gpt2", (CATS[0], ""), {}, "corrupt"),
        ("gpt2", (CATS[0], None), {}, "corrupt"),
        ("gpt2", (CATS[0], "cat " * 2000), {}, "corrupt"),
        ("gpt2", CATS, {"over": "layers"}, "over"),
        ("gpt2", CATS, {"stack": "cross"}, "stack"),
        ("gpt2", CATS, {"answer": ""}, "answer"),
        ("gpt2", CATS, {"answer": 10**6}, "answer"),
        ("gpt2", CATS, {"answer": 1.5}, "answer"),
        ("gpt2", CATS, {"answer": " cat", "against": " cat sat"}, "against"),
        ("gpt2", CATS, {"decision": 1}, "decision"),
        ("bert", CATS, {}, "text"),
        ("bert", ("the [MASK] sat", "the cat [MASK]"), {}, "corrupt"),
        ("bert", MASKED, {"answer": "🐈"}, "answer"),
        ("bert", MASKED, {"answer": " "}, "answer"),
        ("bloom", CATS, {}, "ablate"),
        ("intent-zh", ("今天会下雨吗", "明天会下雨吗"), {"against": "rain"}, "against"),
    ],
)
def test_a_mistake_is_named(name, texts, options, field):
    assert refused(model_of(name).patch, *texts, **options).field == field


@pytest.mark.parametrize(("name", "text"), [("zh-en", TEACHER[0]), ("bert", MASKED[0])])
def test_a_suggested_corruption_can_be_patched(name, text):
    model = model_of(name)
    assert model.patch(text, suggest_corruption(model, text)).scores.any()
    assert suggest_corruption(model_of("gpt2"), "the") is None


def test_results_save_their_numbers_and_pictures(translator, tmp_path):
    def rows(result):
        with result.save(tmp_path / "result.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    parts, stream = (
        translator.contributions(TEACHER[0]),
        translator.patch(*TEACHER, over="residual"),
    )
    total = sum(float(row["contribution"]) for row in rows(parts))
    assert total == pytest.approx(parts.logit_difference, abs=1e-3)
    changed = next(row for row in rows(stream) if row["clean_token"] != row["corrupt_token"])
    assert float(changed["share_restored"]) == pytest.approx(1, abs=1e-3)
    assert len(rows(ablation := translator.ablate_heads(TEACHER[0]))) == 16
    assert "激活修补" in stream.save(tmp_path / "a.svg", lang="zh").read_text("utf-8")
    assert parts.save(tmp_path / "b.svg", figure="decoder").stat().st_size
    assert "Mean ablation" in ablation._repr_html_()

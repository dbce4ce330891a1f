"""Families and inputs on which a plain reading would be wrong without a word."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from sacrebleu import sentence_bleu

import viz_transformer as vt
from tests.models import tiny
from tests.refusals import refused
from viz_transformer.cli import main
from viz_transformer.decoding.comparison import reference_scores
from viz_transformer.nn.hooks import NAMES
from viz_transformer.tasks.seq2seq import translation_metrics

TEXTS = ["the cat", tiny.TEXT, "one two three four", "the dogs sat on the mat", "seven"]
ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 3, "long_factor": [4.0, 8.0, 16.0]}
OTHERS = {
    "xlnet": ("word_piece", "", {"d_model": 24, "n_layer": 2, "n_head": 4, "d_inner": 32}),
    "convbert": ("word_piece", "", tiny.BERT | {"embedding_size": 24}),
    "gemma3_text": ("byte_fallback", "", tiny.LLAMA | {"head_dim": 6}),
    "phi3": ("byte_fallback", "CausalLM", tiny.LLAMA | {"rope_parameters": ROPE}),
}
CLASSIFIERS = [family for family in tiny.FAMILIES if family != "marian"]
WRITERS = [family for family, (_, head, _) in tiny.FAMILIES.items() if head != "MaskedLM"]


@pytest.fixture(autouse=True)
def more_families(monkeypatch):
    monkeypatch.setattr(tiny, "FAMILIES", tiny.FAMILIES | OTHERS)


@torch.no_grad()
def logits_alone(network, tokenizer, text):
    return network(**tokenizer(text, return_tensors="pt")).logits[0]


@pytest.mark.parametrize("family", [*CLASSIFIERS, "xlnet", "convbert"])
def test_a_batch_classifies_each_text_as_transformers_does_alone(family):
    network, tokenizer = tiny.build(family, "SequenceClassification")
    for text, answer in zip(TEXTS, vt.wrap(network, tokenizer).answers(TEXTS), strict=True):
        expected = logits_alone(network, tokenizer, text).softmax(-1)
        assert answer.choices == (expected.argmax(),)
        assert answer.outcomes[0].probability == pytest.approx(float(expected.max()), abs=1e-4)


@pytest.mark.parametrize("family", WRITERS)
def test_a_batch_writes_for_each_text_what_it_gets_alone(family, tmp_path):
    model = vt.wrap(*tiny.build(family, folder=tmp_path))
    alone = [model.predict(text, max_new_tokens=3)[0] for text in TEXTS]
    assert model.predict(TEXTS, max_new_tokens=3) == alone


def evaluated(folder, capsys, labels):
    rows = "".join(f'"{text}",{label}\n' for text, label in zip(TEXTS, labels, strict=True))
    (folder / "rows.csv").write_text(f"text,label\n{rows}", encoding="utf-8")
    status = main(
        ["evaluate", "--model", str(folder), "--data", str(folder / "rows.csv"), "--json"]
    )
    printed = capsys.readouterr()
    return printed.err if status else json.loads(printed.out)


@pytest.mark.parametrize("family", ["bert", "xlnet"])
def test_evaluate_matches_labels_by_case_or_index_and_says_so(family, tmp_path, capsys):
    names, right = {0: "NEGATIVE", 1: "POSITIVE"}, [0, 1, 1, 0, 1]
    network, tokenizer = tiny.save(tmp_path, family, "SequenceClassification", id2label=names)
    logits = torch.stack([logits_alone(network, tokenizer, text) for text in TEXTS])
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(right)).item()
    for labels in (right, [names[index].lower() for index in right]):
        found = evaluated(tmp_path, capsys, labels)
        assert found["loss"] == pytest.approx(loss, abs=1e-4)
        assert found["accuracy"] == pytest.approx(100 * np.mean(logits.argmax(1).numpy() == right))
        assert f"{labels[1]} → POSITIVE" in found["notes"][0]
    for labels in ([1, 2, 2, 1, 2], ["good", "bad", "bad", "good", "bad"]):
        assert "None of the file's labels" in evaluated(tmp_path, capsys, labels)


@pytest.mark.parametrize("both_ways", [True, False])
def test_a_body_that_looks_ahead_is_no_language_model(tmp_path, both_ways):
    tiny.save(tmp_path, "gemma3_text", use_bidirectional_attention=both_ways)
    trace = vt.load(tmp_path, device="cpu").trace(tiny.TEXT)
    assert trace.stacks == ("encoder" if both_ways else "decoder",)
    assert (trace.answer is None) == both_ways


def test_longrope_is_followed_across_its_switch():
    network, tokenizer = tiny.build("phi3", original_max_position_embeddings=12, eos_token_id=None)
    model = vt.wrap(network, tokenizer)
    prompt = tokenizer("the cat")["input_ids"]
    written = model.decode("the cat", beams=2, max_new_tokens=12).beams[0]
    assert len(prompt) < 12 < len(prompt) + len(written.ids) - 2
    for step, (token, p) in enumerate(zip(written.ids, written.probabilities, strict=True)):
        with torch.no_grad():
            logits = network(torch.tensor([[*prompt, *written.ids[:step]]])).logits[0, -1]
        assert p == pytest.approx(float(logits.softmax(-1)[token]), rel=1e-3)
    alone = [model.predict(text, max_new_tokens=4)[0] for text in TEXTS]
    assert model.predict(TEXTS, max_new_tokens=4) == alone


@pytest.mark.parametrize("attention", ["block_sparse", "original_full"])
def test_bigbird_says_when_it_runs_with_other_attention_than_its_own(attention):
    trace = vt.wrap(*tiny.build("big_bird", attention_type=attention)).trace(tiny.TEXT)
    assert any("block-sparse" in str(note) for note in trace.notes) == (attention == "block_sparse")


def test_a_table_is_not_taken_for_its_column_names(translator):
    table = pd.DataFrame({"text": ["你好。", "谢谢。"]}, index=[7, 3])
    for model in (translator, vt.load("intent-zh", device="cpu")):
        assert model.predict(table["text"]) == model.predict(["你好。", "谢谢。"])
        for wrong in (table, table.to_dict()):
            assert refused(model.predict, wrong).message.key == "errors.table_of_texts"


def test_a_misspelt_capture_is_refused_and_every_true_one_is_known(translator):
    with pytest.raises(vt.InputError, match=r"“querys”.* q, k, v"):
        translator.trace("你好。", capture={"q", "querys"})
    for model in (translator, vt.load("intent-zh", device="cpu")):
        assert {name for *_, name in model.trace("你好。", capture=True).internals} <= set(NAMES)


def test_japanese_is_scored_by_character():
    written, wanted = "わたしはねこがとてもすきです", "わたしはねこがとてもすきでした"
    expected = sentence_bleu(" ".join(written), [" ".join(wanted)], tokenize="none").score
    assert translation_metrics([written], [wanted])["bleu"] == pytest.approx(expected)
    assert reference_scores(written, wanted).bleu == pytest.approx(expected)
    assert expected > 80

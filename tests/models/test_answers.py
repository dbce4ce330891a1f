"""A model answers with its own trained head, or not at all."""

import math

import pytest
import safetensors.torch
import torch
import transformers

import viz_transformer as vt
from tests.models import tiny
from viz_transformer.tasks.iob import entity_spans
from viz_transformer.tasks.tagging import word_entities
from viz_transformer.trace import Token

TEXTS = [tiny.TEXT, "the cat", "one two three dogs"]


def probabilities(outcomes):
    return pytest.approx([outcome.probability for outcome in outcomes], abs=1e-5)


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2", "llama", "bart", "t5"])
def test_classes(family, tmp_path):
    network, tokenizer = tiny.save(tmp_path, family, "SequenceClassification", num_labels=3)
    model = vt.load(tmp_path)
    expected = network(**tokenizer(tiny.TEXT, return_tensors="pt")).logits[0].softmax(-1)
    answer = model.trace(tiny.TEXT).answer
    assert expected.sort(descending=True).values.tolist() == probabilities(answer.outcomes)
    assert answer.text == f"LABEL_{expected.argmax()}"
    for text, batched in zip(TEXTS, model.answers(TEXTS), strict=True):
        alone = [outcome.probability for outcome in model.trace(text).answer.outcomes]
        assert alone == probabilities(batched.outcomes)


def test_labels_that_do_not_exclude_each_other_get_a_sigmoid_each():
    kind = "multi_label_classification"
    network, tokenizer = tiny.build("bert", "SequenceClassification", problem_type=kind)
    expected = network(**tokenizer(tiny.TEXT, return_tensors="pt")).logits[0].sigmoid()
    outcomes = vt.load(network, tokenizer).trace(tiny.TEXT).answer.outcomes
    assert sorted(expected.tolist(), reverse=True) == probabilities(outcomes)


def test_a_regression_is_a_number_and_not_a_probability():
    changes = {"num_labels": 1, "problem_type": "regression"}
    network, tokenizer = tiny.build("bert", "SequenceClassification", **changes)
    expected = network(**tokenizer(tiny.TEXT, return_tensors="pt")).logits.item()
    answer = vt.load(network, tokenizer).trace(tiny.TEXT).answer
    assert (float(answer.text), answer.outcomes) == (pytest.approx(expected, rel=1e-3), ())


@pytest.mark.parametrize("family", ["bert", "roberta", "albert", "deberta-v2"])
def test_mask_candidates(family):
    network, tokenizer = tiny.build(family)
    text = "the [MASK] sat on the [MASK]"
    inputs = tokenizer(text.replace("[MASK]", tokenizer.mask_token), return_tensors="pt")
    logits = network(**inputs).logits[inputs["input_ids"] == tokenizer.mask_token_id]
    model = vt.load(network, tokenizer)
    for capture in (False, True):
        outcomes = model.trace(text, capture=capture).answer.outcomes
        assert logits.softmax(-1).topk(5).values.flatten().tolist() == probabilities(outcomes)
    assert len({outcome.tag for outcome in outcomes}) == 2
    assert model.trace("the cat").answer is None


def test_next_tokens():
    network, tokenizer = tiny.build("llama")
    best = network(**tokenizer(tiny.TEXT, return_tensors="pt")).logits[0, -1].softmax(-1).topk(5)
    answer = vt.load(network, tokenizer).trace(tiny.TEXT).answer
    assert best.values.tolist() == probabilities(answer.outcomes)
    assert answer.choices == (best.indices[0],)


def test_the_answer_span_is_the_best_one_inside_the_passage():
    network, tokenizer = tiny.build("bert", "QuestionAnswering")
    question, passage = "the cat", "one two three four five"
    output = network(**tokenizer(question, passage, return_tensors="pt"))
    starts, ends = output.start_logits[0, 4:9], output.end_logits[0, 4:9]
    _, start, end = max((starts[i] + ends[j], i, j) for i in range(5) for j in range(i, 5))
    model = vt.load(network, tokenizer)
    expected = " ".join(passage.split()[start : end + 1])
    assert model.trace(question, pair=passage).answer.text == expected
    assert model.predict([(question, passage), (question, "six")]) == [expected, "six"]
    with pytest.raises(vt.InputError, match="passage"):
        model.trace(question)


def test_an_entity_takes_each_words_first_tag():
    tokens = [Token(0, "[CLS]", special=True), Token(1, "Cu", "Cu")]
    tokens += [Token(2, "rie", "rie", continues=True), Token(3, "left", " left")]
    found = word_entities(tokens, ["B-LOC", "B-PER", "B-ORG", "O"], [0.1, 0.9, 0.2, 0.5])
    assert [(each.text, each.tag, each.probability) for each in found] == [("Curie", "PER", 0.9)]
    assert entity_spans(["S-PER", "B-LOC", "E-LOC"]) == [(0, 1, "PER"), (1, 3, "LOC")]


def without_weights(folder, prefix):
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    kept = {name: tensor for name, tensor in weights.items() if not name.startswith(prefix)}
    safetensors.torch.save_file(kept, folder / "model.safetensors", {"format": "pt"})


@pytest.mark.parametrize("missing", ["classifier", "bert.pooler"])
def test_a_head_that_is_not_in_the_files_gives_no_answer(missing, tmp_path):
    tiny.save(tmp_path, "bert", "SequenceClassification")
    without_weights(tmp_path, missing)
    model = vt.load(tmp_path)
    trace = model.trace(tiny.TEXT)
    assert (model.info.task, trace.answer) == ("encoding", None)
    assert "appears to be untrained" in str(trace.notes[0])
    with pytest.raises(vt.InputError, match="no trained task head"):
        model.predict([tiny.TEXT])


def test_a_body_that_is_not_all_in_the_files_is_refused(tmp_path):
    tiny.save(tmp_path, "bert")
    without_weights(tmp_path, "bert.encoder.layer.1.attention.self.key")
    with pytest.raises(vt.InputError, match="lack 2 of its weights"):
        vt.load(tmp_path)


@pytest.mark.parametrize(
    ("family", "head"),
    [
        ("bert", "SequenceClassification"),
        ("bert", "TokenClassification"),
        ("bert", "MaskedLM"),
    ],
)
def test_a_new_head_on_a_trained_body_answers_only_after_training(family, head, tmp_path):
    _, tokenizer = tiny.save(tmp_path, family, "Nothing")
    network = getattr(transformers, f"AutoModelFor{head}").from_pretrained(tmp_path)
    text = "the [MASK] sat"
    assert vt.load(network, tokenizer).trace(text).answer is None
    optimizer = torch.optim.AdamW(network.parameters())
    network(**tokenizer(text, return_tensors="pt")).logits.exp().sum().backward()
    optimizer.step()
    assert vt.load(network, tokenizer).trace(text).answer is not None


def test_a_ranker_whose_bias_never_moved_still_answers(tmp_path):
    _, tokenizer = tiny.save(tmp_path, "bert", "Nothing")
    network = transformers.BertForSequenceClassification.from_pretrained(tmp_path, num_labels=1)
    assert vt.load(network, tokenizer).trace(tiny.TEXT).answer is None
    network.classifier.weight.data *= 5
    assert vt.load(network, tokenizer).trace(tiny.TEXT).answer is not None


@pytest.mark.parametrize("family", ["bert", "llama", "t5"])
def test_a_bare_body_has_attention_and_no_answer(family):
    trace = vt.load(*tiny.build(family, "Nothing")).trace(tiny.TEXT)
    assert trace.answer is None
    assert math.isclose(trace.attention(trace.stacks[-1])[0, 0, -1].sum(), 1, abs_tol=1e-5)


def test_a_wholly_random_model_says_so():
    network, tokenizer = tiny.build("bert", "SequenceClassification")
    trace = vt.load(type(network)(network.config), tokenizer).trace(tiny.TEXT)
    assert "untrained" in str(trace.notes[0])


@pytest.mark.parametrize(("family", "limit"), [("bert", 64), ("roberta", 62)])
def test_the_longest_input_runs_and_one_more_token_is_refused(family, limit):
    model = vt.load(*tiny.build(family))
    assert len(model.trace("." * (limit - 2)).keys("encoder")) == limit
    with pytest.raises(vt.InputError, match=f"at most {limit}"):
        model.trace("." * (limit - 1))

"""The logit lens, against each family's own final norm and head in plain transformers."""

import copy
import csv

import numpy as np
import pytest
import torch

import viz_transformer as vt
from tests.models import tiny
from tests.steps.reader import tiny as tiny_native
from viz_transformer.explain import lens as lens_module
from viz_transformer.explain import lens_states
from viz_transformer.views.builders.explain.lens import pictures

TARGET = "the dogs are playing"


def opened(family, head=None, **changes):
    network, tokenizer = tiny.build(family, head, **changes)
    return vt.wrap(copy.deepcopy(network), tokenizer), network, tokenizer


def through_head(network, state):
    """(1, position, d_model) → (position, option), written out for each class."""
    n = network
    match type(n).__name__:
        case "GPT2LMHeadModel":
            return n.lm_head(n.transformer.ln_f(state))[0]
        case "LlamaForCausalLM":
            return n.lm_head(n.model.norm(state))[0]
        case "BertForMaskedLM":
            return n.cls(state)[0]
        case "T5ForConditionalGeneration":
            return n.lm_head(n.decoder.final_layer_norm(state) * n.config.d_model**-0.5)[0]
        case "BartForConditionalGeneration":
            return (n.lm_head(state) + n.final_logits_bias)[0]
        case "BertForSequenceClassification":
            return n.classifier(n.bert.pooler(state))
        case "BertForTokenClassification":
            return n.classifier(state)[0]
        case "GPT2ForSequenceClassification":
            return n.score(n.transformer.ln_f(state))[:, -1]
        case "BartForSequenceClassification":
            return n.classification_head(state[:, -1])
        case "ModernBertForSequenceClassification":
            return n.classifier(n.head(n.model.final_norm(state).mean(dim=1)))


@torch.no_grad()
def expected_logits(network, inputs):
    """(depth, position, option). The last of transformers' states has had the final norm."""
    output = network(**inputs, output_hidden_states=True)
    states = output.get("decoder_hidden_states") or output.hidden_states
    last = output.logits.reshape(-1, output.logits.size(-1))
    return torch.stack([*(through_head(network, state) for state in states[:-1]), last])


def check(lens, logits):
    probabilities = logits.softmax(-1)
    top = probabilities.topk(lens.ids.shape[-1])
    np.testing.assert_allclose(lens.probabilities, top.values, atol=1e-4)
    assert (lens.ids[..., 0] == top.indices[..., 0].numpy()).all()
    column, option = probabilities[:, lens.chosen.position], lens.chosen.option
    np.testing.assert_allclose(lens.chosen.probabilities, column[:, option], atol=1e-4)
    assert lens.chosen.ranks.tolist() == [
        row.argsort(descending=True).tolist().index(option) + 1 for row in column
    ]


@pytest.mark.parametrize(
    ("family", "head", "changes"),
    [
        ("gpt2", None, {}),
        ("llama", None, {}),
        ("bert", None, {}),
        ("t5", None, {}),
        ("bart", None, {}),
        ("bert", "SequenceClassification", {"num_labels": 7}),
        ("bert", "TokenClassification", {"num_labels": 3}),
        ("gpt2", "SequenceClassification", {}),
        ("bart", "SequenceClassification", {}),
        ("modernbert", "SequenceClassification", {"classifier_pooling": "mean"}),
    ],
)
def test_it_is_the_final_norm_and_head_after_each_layer(family, head, changes):
    model, network, tokenizer = opened(family, head, **changes)
    inputs, target = dict(tokenizer(tiny.TEXT, return_tensors="pt")), None
    if model.task.is_seq2seq:
        inputs["labels"], target = tokenizer(TARGET, return_tensors="pt").input_ids, TARGET
    check(model.lens(tiny.TEXT, target=target, token=1), expected_logits(network, inputs))


def test_a_span_has_a_start_and_an_end_among_the_passages_tokens():
    model, network, tokenizer = opened("bert", "QuestionAnswering")
    inputs = tokenizer("the cat", TARGET, return_tensors="pt")
    with torch.no_grad():
        states = torch.cat(network(**inputs, output_hidden_states=True).hidden_states)
        logits = network.qa_outputs(states).transpose(1, 2)
    logits[..., [index != 1 for index in inputs.sequence_ids()]] = -torch.inf
    lens = model.lens("the cat", pair=TARGET, position=1, token="dogs")
    check(lens, logits)
    assert (lens.inputs, lens.chosen.token.label) == (["start", "end"], "dogs")


def test_a_long_text_is_scored_in_parts_and_keeps_no_attention_weights(monkeypatch):
    model, network, tokenizer = opened("gpt2")
    text, sizes, reports = " ".join([tiny.TEXT] * 5), [], []
    monkeypatch.setattr(lens_module, "MAX_LOGITS", 10_000)
    model.network.lm_head.register_forward_hook(lambda _, __, logits: sizes.append(logits.numel()))
    lens = model.lens(text, progress=lambda *done: reports.append(done))
    check(lens, expected_logits(network, tokenizer(text, return_tensors="pt")))
    assert max(sizes) <= 10_000
    assert reports[:2] == [(0, len(lens.inputs)), (10, len(lens.inputs))]
    tables = [p for name, p in pictures(lens).items() if name.startswith("lens")]
    assert sorted(at for p in tables for at in p.columns.positions) == list(lens.positions)
    assert len(tables) > 1 and tables[0].columns.positions[-1] == len(lens.inputs) - 1
    weights = lens_states.StateRecorder({"decoder": (12, 2)}).weights_of("decoder", (2, 9, 9))
    assert weights.untyped_storage().nbytes() == 4 * 2 * 9 * 9


@pytest.mark.parametrize("architecture", ["language_model", "encoder_decoder", "classifier"])
def test_our_models_end_in_their_own_answer(architecture):
    model = tiny_native(architecture, pre_norm=True)
    lens, answer = model.lens("bad cafe"), model.trace("bad cafe").answer
    first = lens.top(-1, -1 if architecture == "language_model" else 0)[0]
    assert first.probability == pytest.approx(answer.outcomes[0].probability, abs=1e-5)
    assert lens.chosen.ranks[-1] == 1 and len(lens.ids) == 3


def test_a_translation_appears_layer_by_layer(translator, tmp_path):
    lens = translator.lens("我昨天在车站遇见了我的老师。", position=1, token="saw")
    assert [lens.top(depth, 1)[0].text for depth in range(5)] == ["'m", "'m", "was", "met", "met"]
    assert (lens.chosen.token.text, lens.final.token.text) == (" saw", " met")
    with lens.save(tmp_path / "lens.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["position"] == "1"]
    ranks = [int(row["rank"]) for row in rows if row["id"] == str(lens.chosen.option)]
    assert ranks == lens.chosen.ranks.tolist()
    assert lens.save(tmp_path / "rank.svg", figure="rank", lang="zh").stat().st_size
    assert "<iframe" in lens._repr_html_()


def test_a_word_of_several_tokens_is_followed_by_its_first_and_says_so(translator):
    lens = translator.lens("我喜欢猫。", token="xylophones")
    assert " xylophones".startswith(lens.chosen.token.text)
    assert "this is the first" in str(pictures(lens)["rank"].notes[0])


@pytest.mark.parametrize(
    "wrong", [{"position": 99}, {"position": 0.5}, {"token": -1}, {"token": "🐈"}, {"token": 1.5}]
)
def test_a_wrong_position_or_token_is_refused(translator, wrong):
    with pytest.raises(vt.InputError) as caught:
        translator.lens("我喜欢猫。", **wrong)
    assert caught.value.field in wrong


@pytest.mark.parametrize(
    ("family", "head", "changes"),
    [
        ("bloom", None, {}),
        ("bert", "Nothing", {}),
        ("bert", "SequenceClassification", {"problem_type": "regression"}),
    ],
)
def test_a_model_without_a_lens_says_so(family, head, changes):
    with pytest.raises(vt.InputError, match="no logit lens"):
        opened(family, head, **changes)[0].lens(tiny.TEXT)


@pytest.mark.slow
def test_gpt2_has_every_position_of_the_eiffel_tower(hub_model):
    import transformers

    name, text = "openai-community/gpt2", "The Eiffel Tower is located in the city of"
    lens = hub_model(name).lens(text, token="London")
    inputs = transformers.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt")
    check(lens, expected_logits(transformers.AutoModelForCausalLM.from_pretrained(name), inputs))
    assert pictures(lens)["lens"].columns.labels[:5] == ["The", "E", "-iff", "-el", "Tower"]
    assert (lens.final.token.text, lens.chosen.token.text) == (" Paris", " London")

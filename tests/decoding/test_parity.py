"""Token for token, and score for score, against transformers' generate()."""

import pytest
import torch
import transformers as hf

import viz_transformer as vt
from tests.decoding.peers import (
    END,
    FAMILIES,
    PAD,
    START,
    assert_equals_generate,
    generated,
    tiny_pair,
)

TEXTS = ["a b c", "p o n m l k j", "d"]
SETTINGS = [
    {"beams": 4},
    {"beams": 2, "length_penalty": 0.0},
    {"beams": 5, "length_penalty": 2.0, "no_repeat_ngram": 2},
    {"beams": 10, "length_penalty": -0.5},
]
CHECKPOINT_SETTINGS = [
    {"bad_words_ids": [[PAD], [7, 8]], "forced_eos_token_id": END, "renormalize_logits": True},
    {"forced_bos_token_id": START, "min_length": 9, "no_repeat_ngram_size": 3},
    {"early_stopping": True, "length_penalty": 2.0},
    {"early_stopping": "never"},
    {"repetition_penalty": 1.6, "min_new_tokens": 4},
    {"eos_token_id": [END, 9, 12]},
    {"eos_token_id": None, "forced_eos_token_id": None},
    {"suppress_tokens": [6, 10], "begin_suppress_tokens": list(range(7, 15))},
    {"sequence_bias": [[[8], 2.0], [[8, 9], -3.0]], "encoder_no_repeat_ngram_size": 1},
    {"exponential_decay_length_penalty": (3, 1.3), "encoder_repetition_penalty": 1.5},
]


@pytest.mark.parametrize("family", FAMILIES)
def test_tiny_models(family):
    outputs = set()
    for seed, text in enumerate(TEXTS):
        network, model = tiny_pair(family, seed)
        for settings in SETTINGS:
            result = assert_equals_generate(network, model, text, max_new_tokens=14, **settings)
            outputs |= {tuple(beam.ids) for beam in result.beams}
    assert len(outputs) > 20


@pytest.mark.parametrize("family", ["marian", "bart", "llama"])
def test_one_hypothesis_ends_long_before_the_others(family):
    gaps = []
    for seed, push in enumerate([1.0, 2.0, 3.0, 4.0] * 2):
        network, model = tiny_pair(family, seed, sequence_bias=[[[END], push]])
        result = assert_equals_generate(
            network, model, "a b c", 6, max_new_tokens=24, length_penalty=0.7
        )
        lengths = [len(beam.ids) for beam in result.beams]
        gaps.append(max(lengths) - min(lengths))
    assert max(gaps) >= 10


@pytest.mark.parametrize("family", ["bart", "llama"])
@pytest.mark.parametrize("own", CHECKPOINT_SETTINGS, ids=lambda own: next(iter(own)))
def test_a_checkpoints_own_settings_are_honoured_and_shown(family, own):
    for seed, text in enumerate(TEXTS[:2]):
        result = assert_equals_generate(*tiny_pair(family, seed, **own), text, max_new_tokens=12)
    notes = " ".join(map(str, result.notes))
    assert all(name in notes for name in own if not name.endswith("eos_token_id"))


def test_the_users_setting_replaces_the_checkpoints():
    network, model = tiny_pair("bart", no_repeat_ngram_size=1, length_penalty=2.0)
    assert model.decode("a b").settings.length_penalty == 2.0
    assert_equals_generate(
        network, model, "a b", max_new_tokens=12, no_repeat_ngram=0, length_penalty=1.0
    )


def test_an_end_forced_at_the_limit_counts_as_cut():
    _, model = tiny_pair("marian", min_length=50)
    greedy = model.decode("a b", max_new_tokens=5).greedy
    assert (greedy.ids[-1], greedy.ended) == (END, False)


@pytest.mark.parametrize("family", ["bart", "llama"])
def test_a_prefix_equals_constrained_generation(family):
    network, model = tiny_pair(family)
    ids, prefix = (
        model.processor.tokenizer("a b c")["input_ids"],
        model.processor.tokenizer("k l")["input_ids"],
    )
    read = 1 if family == "bart" else len(ids)

    def allowed(_, row):
        return prefix[len(row) - read :][:1] or list(range(model.backend.vocab_size))

    rows, scores = generated(
        network, ids, num_beams=3, max_new_tokens=10, prefix_allowed_tokens_fn=allowed
    )
    beams = model.decode("a b c", 3, max_new_tokens=10, prefix="k l").beams
    assert [beam.ids for beam in beams] == rows
    assert [beam.score for beam in beams] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("family", ["marian", "llama"])
@pytest.mark.parametrize("penalty", [1.0, 1.5])
def test_sampling_draws_what_generate_draws_from_the_same_seed(family, penalty):
    network, model = tiny_pair(family, repetition_penalty=penalty)
    settings = {"temperature": 1.7, "top_k": 12, "top_p": 0.9, "max_new_tokens": 15}
    for seed in range(4):
        torch.manual_seed(seed)
        ids = model.processor.tokenizer("a b")["input_ids"]
        rows, _ = generated(network, ids, num_beams=1, do_sample=True, **settings)
        assert [model.decode("a b", seed=seed, **settings).sample.ids] == rows


@pytest.mark.parametrize("family", FAMILIES)
def test_predict_pads_without_changing_a_result(family):
    _, model = tiny_pair(family, min_new_tokens=3)
    for beams in (1, 3):
        alone = [model.decode(text, beams, max_new_tokens=10).beams[0].text for text in TEXTS]
        assert model.predict(TEXTS, beams, max_new_tokens=10) == alone


@pytest.mark.parametrize("family", ["marian", "t5"])
def test_trace_writes_as_greedy_does_and_ablation_acts_on_it(family):
    _, model = tiny_pair(family, min_new_tokens=4)

    def written(text, **options):
        return [token.id for token in model.trace(text, **options).stack("cross").predicted]

    texts = ["a b c", "p o n", "h h e", "f k d"]
    assert [written(text) for text in texts] == [model.decode(text).greedy.ids for text in texts]
    blind = [("cross", layer, head) for layer in range(2) for head in range(4)]
    assert len({tuple(written(text)) for text in texts}) > 1
    assert len({tuple(written(text, ablate=blind)) for text in texts}) == 1


def test_a_chat_model_reads_its_template():
    network, model = tiny_pair("llama")
    model.processor.tokenizer.chat_template = "<s><user>{{ messages[0].content }}<bot>"
    model = vt.wrap(network, model.processor.tokenizer)
    turn = [{"role": "user", "content": "a b"}]
    ids = model.processor.tokenizer.apply_chat_template(turn, add_generation_prompt=True)[
        "input_ids"
    ]
    result = assert_equals_generate(network, model, "a b", ids=ids, max_new_tokens=8)
    assert "chat template" in str(result.notes[0])
    assert model.decode(result.text, max_new_tokens=8) == result
    keys = model.trace(result.text, target=result.greedy.ids).stack("decoder").keys
    assert [token.id for token in keys] == ids + result.greedy.ids


def test_a_prompt_leaves_only_so_many_positions():
    _, model = tiny_pair("gpt2", eos_token_id=None)
    result = model.decode("a " * 124 + "b", max_new_tokens=50)
    assert len(result.greedy.ids) == 3
    assert "only 3 more tokens" in str(result.notes[-1])
    with pytest.raises(vt.InputError, match="leaves none to generate in"):
        model.decode("a " * 127 + "b")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("google-t5/t5-small", "translate English to German: Thank you, that was a great help."),
        ("openai-community/gpt2", "The best way to learn a language is"),
    ],
)
def test_real_models(hub_model, name, text):
    model = hub_model(name)
    loader = hf.AutoModelForSeq2SeqLM if "t5" in name else hf.AutoModelForCausalLM
    network = loader.from_pretrained(name)
    assert_equals_generate(network, model, text, max_new_tokens=14)
    assert_equals_generate(
        network, model, text, 3, max_new_tokens=10, length_penalty=0.0, no_repeat_ngram=2
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M-Instruct", "facebook/bart-large-cnn"])
def test_real_models_with_a_template_or_settings_of_their_own(hub_model, name):
    model, text, ids = hub_model(name), "The cat sat on the mat all day. Why is it so tired?", None
    loader = hf.AutoModelForSeq2SeqLM if "bart" in name else hf.AutoModelForCausalLM
    if "Instruct" in name:
        turn = [{"role": "user", "content": text}]
        ids = model.processor.tokenizer.apply_chat_template(turn, add_generation_prompt=True)[
            "input_ids"
        ]
    network = loader.from_pretrained(name, dtype=torch.float32)
    assert_equals_generate(network, model, text, ids=ids, max_new_tokens=24)

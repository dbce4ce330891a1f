"""Composite, wrapped and old models: each is shown rightly, or refused in our own words."""

from copy import deepcopy

import numpy as np
import peft
import pytest
import torch
import transformers

import viz_transformer as vt
from tests.models import tiny
from tests.refusals import refused
from viz_transformer.models.hf.read_folder import check_family

TEXTS = ["the cat", "one two three four"]
EYES = tiny.SIZES | {"intermediate_size": 8, "image_size": 8, "patch_size": 4}
TEXT_PART = tiny.LLAMA | {"vocab_size": 320, "head_dim": 6}
SECTIONS = {"rope_parameters": {"rope_type": "default", "mrope_section": [1, 1, 1]}}
QWEN_EYES = {"depth": 1, "hidden_size": 8, "num_heads": 2, "out_hidden_size": 24}
REFORMER = {
    "hidden_size": 24,
    "attn_layers": ["local", "lsh"],
    "axial_pos_shape": [8, 8],
    "axial_pos_embds_dim": [12, 12],
    "local_attn_chunk_length": 16,
    "lsh_attn_chunk_length": 16,
    "is_decoder": True,
}
HALF = tiny.BERT | {"model_type": "bert", "vocab_size": len(tiny.word_piece_tokenizer())}
HALVES = {"encoder": HALF, "decoder": HALF | {"is_decoder": True, "add_cross_attention": True}}
STARTS = {"decoder_start_token_id": 2, "eos_token_id": 3, "pad_token_id": 0}
GENERATORS = {
    "gemma3": ("byte_level", "CausalLM", {"text_config": TEXT_PART, "vision_config": EYES}),
    "llava": ("byte_level", "MultimodalLM", {"text_config": TEXT_PART, "vision_config": EYES}),
    "qwen2_5_vl": (
        "byte_level",
        "MultimodalLM",
        {"text_config": TEXT_PART | SECTIONS, "vision_config": QWEN_EYES},
    ),
    "encoder-decoder": ("word_piece", "Seq2SeqLM", HALVES | STARTS),
    "openai-gpt": ("byte_level", "CausalLM", tiny.SIZES),
    "reformer": ("byte_level", "CausalLM", REFORMER),
    "mpt": ("byte_level", "CausalLM", tiny.SIZES | {"max_seq_len": 16}),
}
XLNET = ("word_piece", "CausalLM", {"d_model": 24, "n_layer": 2, "n_head": 4, "d_inner": 32})


@pytest.fixture(autouse=True)
def more_families(monkeypatch):
    monkeypatch.setattr(tiny, "FAMILIES", tiny.FAMILIES | deepcopy(GENERATORS) | {"xlnet": XLNET})


def inputs_of(tokenizer, text):
    return {"input_ids": tokenizer(text, return_tensors="pt").input_ids}


@pytest.mark.parametrize("family", GENERATORS)
def test_attention_and_generation_are_those_of_transformers(family, tmp_path):
    network, tokenizer = tiny.save(tmp_path, family)
    model, inputs = vt.load(tmp_path, device="cpu"), inputs_of(tokenizer, "the cat")
    trace = model.trace("the cat")
    for stack, expected in tiny.eager_attention(network, inputs, trace).items():
        np.testing.assert_allclose(trace.attention(stack), expected, atol=1e-5)
    decoding = model.decode("the cat", beams=2, max_new_tokens=4)
    for beams, ours in ((1, decoding.greedy), (2, decoding.beams[0])):
        theirs = network.generate(**inputs, num_beams=beams, max_new_tokens=4, use_cache=False)
        assert list(ours.ids) == theirs[0, -len(ours.ids) :].tolist()
    alone = [model.predict(text, max_new_tokens=3)[0] for text in TEXTS]
    assert model.predict(TEXTS, max_new_tokens=3) == alone


@pytest.mark.parametrize("family", ["reformer", "mpt"])
def test_the_length_limit_is_found_under_its_other_names(family):
    model = vt.wrap(*tiny.build(family))
    assert len(model.trace("," * 16).keys("decoder")) == 16
    assert refused(model.trace, "," * 17).message.key == "errors.too_long"
    assert len(model.decode("," * 12, beams=1).greedy.ids) <= 4


def test_xlnet_attends_in_both_directions_so_it_is_an_encoder():
    model = vt.wrap(*tiny.build("xlnet"))
    assert model.trace(tiny.TEXT).stacks == ("encoder",)
    assert refused(model.decode, tiny.TEXT).message.key == "decoding.cannot_write"


def test_a_template_that_expects_a_list_of_parts_gets_the_text():
    network, tokenizer = tiny.build("llava")
    tokenizer.chat_template = "<s>{% for part in messages[0].content %}{{ part.text }}{% endfor %}:"
    model = vt.wrap(network, tokenizer)
    assert model.prompt("the cat") == "<s>the cat:"
    assert "text alone" in str(model.info.notes[0])


@pytest.mark.parametrize(
    "family",
    [
        *("blip", "blip-2", "siglip", "vision-encoder-decoder", "paligemma", "florence2"),
        *("kosmos-2", "clap", "musicgen", "vilt", "wav2vec2"),
    ],
)
def test_what_needs_more_than_text_is_refused_by_its_config(family):
    assert refused(check_family, "it", {"model_type": family}).message.key == "hub.not_text"


@pytest.mark.parametrize(
    "family", ["funnel", "layoutlmv3", "seamless_m4t", "mllama", "qwen3_vl_text"]
)
def test_what_can_run_on_text_is_not_refused(family):
    assert check_family("it", {"model_type": family}) is None


def test_halves_with_two_vocabularies_are_refused_by_their_config():
    described = HALVES | {"model_type": "encoder-decoder", "decoder": {"model_type": "gpt2"}}
    assert refused(check_family, "it", described).message.key == "hub.two_vocabularies"


def test_such_a_model_in_memory_is_refused_too():
    config = transformers.SiglipConfig(text_config=tiny.BERT, vision_config=EYES)
    error = refused(vt.wrap, transformers.SiglipModel(config), tiny.word_piece_tokenizer())
    assert error.message.key == "hub.not_text"


def with_lora(network):
    targets = ["q_proj", "v_proj", "o_proj", "embed_tokens"]
    config = peft.LoraConfig(task_type="CAUSAL_LM", target_modules=targets, init_lora_weights=False)
    return peft.get_peft_model(network, config).eval()


def with_compiled_parts(network):
    network.model.layers[0] = torch.compile(network.model.layers[0])
    network.forward = torch.compile(network.forward)
    return network


@pytest.mark.parametrize(
    "wrapper",
    [with_lora, torch.compile, with_compiled_parts, lambda n: torch.compile(with_lora(n))],
)
def test_peft_and_compiled_models_load(wrapper):
    network, tokenizer = tiny.build("llama")
    wrapped = wrapper(network)
    model = vt.load(wrapped, tokenizer)
    trace, inputs = model.trace(tiny.TEXT), inputs_of(tokenizer, tiny.TEXT)
    with torch.compiler.set_stance("force_eager"):
        expected = tiny.eager_attention(wrapped, inputs, trace)["decoder"]
        generated = wrapped.generate(**inputs, max_new_tokens=3)[0, -3:].tolist()
    assert not model.info.weights_only
    np.testing.assert_allclose(trace.attention("decoder"), expected, atol=1e-5)
    assert list(model.decode(tiny.TEXT, beams=1, max_new_tokens=3).greedy.ids) == generated


def test_virtual_tokens_are_refused():
    network, tokenizer = tiny.build("llama")
    config = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    error = refused(vt.load, peft.get_peft_model(network, config), tokenizer)
    assert error.message.key == "hub.prompt_learning"


def test_eager_attention_is_not_started_on_a_prompt_that_would_fill_the_memory():
    model = vt.wrap(*tiny.build("bloom"))
    model.max_trace_bytes = 100_000
    assert model.predict([tiny.TEXT] * 9, max_new_tokens=1)
    for call in (model.decode, model.predict):
        assert refused(call, "," * 60).message.key == "hub.prompt_too_large"

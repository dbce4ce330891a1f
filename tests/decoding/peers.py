"""Tiny random Hugging Face models, and what their own generate() writes."""

import pytest
import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from viz_transformer.models.loading import wrap

WORDS = ["<pad>", "<s>", "</s>", "<unk>", "<user>", "<bot>", *(f"▁{c}" for c in "abcdefghijklmnop")]
PAD, START, END = range(3)
SPECIAL = {
    "vocab_size": len(WORDS),
    "pad_token_id": PAD,
    "bos_token_id": START,
    "eos_token_id": END,
}
SEQ2SEQ = {
    "d_model": 32,
    "max_position_embeddings": 128,
    "init_std": 0.3,
    **{f"{side}_layers": 2 for side in ("encoder", "decoder")},
    **{f"{side}_attention_heads": 4 for side in ("encoder", "decoder")},
    **{f"{side}_ffn_dim": 64 for side in ("encoder", "decoder")},
}
DECODER = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
DECODER |= {"max_position_embeddings": 128, "initializer_range": 0.3}
GROUPED = DECODER | {"intermediate_size": 64, "num_key_value_heads": 2}
T5 = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
FAMILIES = {
    "marian": SEQ2SEQ | {"decoder_start_token_id": PAD, "forced_eos_token_id": END},
    "bart": SEQ2SEQ | {"decoder_start_token_id": END, "forced_eos_token_id": END},
    "t5": T5 | {"decoder_start_token_id": PAD, "initializer_factor": 3.0},
    "llama": GROUPED,
    "mistral": GROUPED | {"sliding_window": 4},
    "gpt2": DECODER,
    "bloom": DECODER,  # gives weights only, and takes no positions
}


def tiny_pair(family, seed=0, **generation):
    """(the transformers model, ours around it)"""
    torch.manual_seed(seed)
    config = hf.AutoConfig.for_model(family, **SPECIAL, **FAMILIES[family])
    loader = hf.AutoModelForSeq2SeqLM if config.is_encoder_decoder else hf.AutoModelForCausalLM
    network = loader.from_config(config).eval()
    for name, value in generation.items():
        setattr(network.generation_config, name, value)
    backend = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "<unk>"))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    names = dict(zip(["pad_token", "bos_token", "eos_token", "unk_token"], WORDS, strict=False))
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=backend, extra_special_tokens=WORDS[4:6], **names
    )
    return network, wrap(network, tokenizer)


def generated(network, ids, **settings):
    """Each returned sequence's new tokens up to its end, and the beams' scores."""
    prompt = torch.tensor([ids])
    output = network.generate(
        prompt,
        attention_mask=torch.ones_like(prompt),
        num_return_sequences=settings["num_beams"],
        return_dict_in_generate=True,
        output_scores=True,
        **{"do_sample": False} | settings,
    )
    rows = output.sequences[:, 1 if network.config.is_encoder_decoder else len(ids) :].tolist()
    if settings["num_beams"] == 1:
        return rows, None
    lengths = (output.beam_indices >= 0).sum(1)
    rows = [row[:length] for row, length in zip(rows, lengths, strict=True)]
    return rows, output.sequences_scores.tolist()


def assert_equals_generate(network, model, text, beams=4, ids=None, **settings):
    result = model.decode(text, beams, **settings)
    ids = ids or model.processor.tokenizer(text)["input_ids"]
    if "no_repeat_ngram" in settings:
        settings["no_repeat_ngram_size"] = settings.pop("no_repeat_ngram")
    rows, scores = generated(network, ids, num_beams=beams, **settings)
    assert [beam.ids for beam in result.beams] == rows
    assert [beam.score for beam in result.beams] == pytest.approx(scores, abs=1e-4)
    settings.pop("length_penalty", None)
    assert [result.greedy.ids] == generated(network, ids, num_beams=1, **settings)[0]
    return result

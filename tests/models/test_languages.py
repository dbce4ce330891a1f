"""Multilingual translators, against transformers' own way of setting their languages."""

from dataclasses import replace

import pytest
import torch
import transformers

import viz_transformer as vt
from tests.models import tiny
from tests.refusals import refused
from tests.ui.test_router import ask, everything, text_of
from viz_transformer.training.examples import Splits
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState

LETTERS = ["▁", *"abcdefghijklmnopqrstuvwxyz"]
TEXT = "le chat"


def multilingual(family):
    """(network, tokenizer, two codes that are not its default)"""
    if family == "nllb":
        pieces = ["<s>", "<pad>", "</s>", "<unk>", *LETTERS]
        tokenizer = transformers.NllbTokenizer({p: i for i, p in enumerate(pieces)}, merges=[])
    else:
        kind = transformers.MBart50Tokenizer if family == "mbart50" else transformers.MBartTokenizer
        tokenizer = kind([(piece, -1.0) for piece in ["<s>", "<pad>", "</s>", "<unk>", *LETTERS]])
    settings = tiny.BART | {"vocab_size": len(tokenizer), "forced_eos_token_id": None}
    config = transformers.AutoConfig.for_model(
        "m2m_100" if family == "nllb" else "mbart", **settings
    )
    torch.manual_seed(0)
    network = transformers.AutoModelForSeq2SeqLM.from_config(config).eval()
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    return (
        network,
        tokenizer,
        *(("fra_Latn", "zho_Hans") if family == "nllb" else ("fr_XX", "zh_CN")),
    )


@pytest.mark.parametrize("family", ["nllb", "mbart50", "mbart"])
def test_both_languages_reach_the_network_and_are_stated(family):
    network, tokenizer, source, target = multilingual(family)
    plain, default = vt.wrap(network, tokenizer), tokenizer.src_lang
    model = plain.in_language(source, target)
    trace, written = model.trace(TEXT), model.decode(TEXT, beams=1, max_new_tokens=5).greedy
    assert tokenizer.src_lang == default
    assert f"Read as {source}, and translated into {target}." in map(str, trace.notes)
    assert f"Read as {default}. No target" in " ".join(map(str, plain.trace(TEXT).notes))

    tokenizer.src_lang = source
    inputs = tokenizer(TEXT, return_tensors="pt")
    assert tiny.ids_of(trace.stack("encoder").keys).tolist() == inputs["input_ids"].tolist()
    setting = "decoder_start_token_id" if family == "mbart" else "forced_bos_token_id"
    tag = {setting: tokenizer.convert_tokens_to_ids(target)}
    assert list(written.ids) == network.generate(**inputs, **tag, max_new_tokens=5)[0, 1:].tolist()
    assert target in model.trace(TEXT, target="a cat").queries("cross")[:2]


def test_a_wrong_code_is_refused_with_the_likely_ones(translator):
    model = vt.wrap(*multilingual("nllb")[:2])
    error = refused(model.in_language, "fra")
    assert error.field == "source_language" and "fra_Latn" in str(error)
    assert refused(translator.in_language, "", "fra_Latn").message.key == "media.no_languages"


def test_the_bar_chooses_both_languages(tmp_path):
    for part in multilingual("nllb")[:2]:
        part.save_pretrained(tmp_path)
    asked = {"model": str(tmp_path), "text": TEXT, "source_language": "fra_Latn"}
    reply = ask(ServerState(Access(public=False)), **asked, target_language="zho_Hans")
    menus = {block.get("name"): block for block in everything(reply)}
    assert (menus["source_language"]["value"], menus["target_language"]["value"]) == (
        "fra_Latn",
        "zho_Hans",
    )
    picture = menus["attention"]["picture"]
    assert (picture["columns"]["labels"][0], picture["rows"]["labels"][0]) == (
        "fra_Latn",
        "zho_Hans",
    )
    assert ".in_language('fra_Latn', 'zho_Hans')" in text_of(reply)


@pytest.mark.parametrize("family", ["nllb", "mbart50", "mbart"])
def test_fine_tuning_tags_both_sides_and_saves_the_languages(family, tmp_path):
    network, tokenizer, source, target = multilingual(family)
    network.save_pretrained(base := tmp_path / "base"), tokenizer.save_pretrained(base)
    pairs = [vt.Pair(TEXT, "a cat")]
    data, settings = Splits(pairs, pairs), vt.Settings(str(base), label_smoothing=0)
    assert refused(vt.Trainer, data, settings).field == "source_language"

    trainer = vt.Trainer(data, replace(settings, source_language=source, target_language=target))
    tokenizer.src_lang, tokenizer.tgt_lang = source, target
    encoded = tokenizer(TEXT, text_target="a cat", return_tensors="pt")
    loss, _ = trainer.losses(trainer.rows.rows)
    assert loss.item() == pytest.approx(network(**encoded).loss.item(), rel=1e-5)
    trainer.learner.save(tmp_path / "tuned")
    assert vt.load(tmp_path / "tuned").info.translates == (source, target)


def test_a_model_without_languages_is_not_trained_with_them():
    data = Splits([vt.Pair(TEXT, "a cat")], [])
    settings = vt.Settings("tiny", source_language="fra_Latn")
    assert refused(vt.Trainer, data, settings).field == "source_language"

"""Tiny Hugging Face models, made here, so that no test waits for a download."""

import pytest
import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

import viz_transformer as vt
from tests.training.samples import examples, trained, trainer
from viz_transformer.training.batches import batch_logits, collate, encode
from viz_transformer.training.evaluation import Evaluator
from viz_transformer.training.examples import Labelled, Pair, Splits, Tagged
from viz_transformer.training.loop import Trainer
from viz_transformer.training.settings import Settings
from viz_transformer.training.splitting import hold_out

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *"abcdefgh", *(f"##{c}" for c in "abcdefgh")]
FOR_TASK = {
    "classification": ("bert", hf.AutoModelForSequenceClassification),
    "tagging": ("bert", hf.AutoModelForTokenClassification),
    "language_model": ("gpt2", hf.AutoModelForCausalLM),
    "translation": ("t5", hf.AutoModelForSeq2SeqLM),
}


def word_pieces(template):
    core = Tokenizer(models.WordPiece({p: i for i, p in enumerate(PIECES)}, unk_token="[UNK]"))
    core.pre_tokenizer, core.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
    specials = [("[CLS]", 2), ("[SEP]", 3)]
    core.post_processor = processors.TemplateProcessing(template, special_tokens=specials)
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token="[PAD]",
        unk_token="[UNK]",
        eos_token="[SEP]",
        cls_token="[CLS]",
    )


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    torch.manual_seed(0)
    common = {"vocab_size": len(PIECES), "pad_token_id": 0, "eos_token_id": 3, "bos_token_id": 2}
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, **common}
    shape["initializer_range"] = 0.2  # at the usual 0.02, so narrow a model passes little on
    t5 = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2, **common}
    made = {
        "bert": (
            hf.BertForMaskedLM(hf.BertConfig(intermediate_size=64, **shape)),
            "[CLS] $A [SEP]",
        ),
        "gpt2": (hf.GPT2LMHeadModel(hf.GPT2Config(n_positions=32, **shape)), "$A"),
        "t5": (
            hf.T5ForConditionalGeneration(hf.T5Config(decoder_start_token_id=0, **t5)),
            "$A [SEP]",
        ),
    }
    folders = {name: str(tmp_path_factory.mktemp(name)) for name in made}
    for name, (network, template) in made.items():
        network.save_pretrained(folders[name])
        word_pieces(template).save_pretrained(folders[name])
    return folders


@pytest.mark.parametrize("lora", [False, True])
@pytest.mark.parametrize("task", FOR_TASK)
def test_a_tuned_model_improves_and_opens_in_plain_transformers(task, lora, bases, tmp_path):
    family, loader = FOR_TASK[task]
    rate = 1e-2 if lora else 3e-3
    made = trainer(task, model=bases[family], lora=lora, learning_rate=rate, steps=40)
    assert made.learner.untrained_head == (family == "bert")
    before = made.evaluate(10)
    assert made.learner.model().trace("a b c").stacks
    made.advance(40)
    assert made.evaluate(10).loss < 0.9 * before.loss
    made.learner.save(tmp_path)

    plain, report = loader.from_pretrained(tmp_path, output_loading_info=True)
    assert not report["missing_keys"] and not report["unexpected_keys"]
    dev = hold_out(examples(task)).dev
    row = encode(made.learner, dev).rows[0]
    batch = collate(made.learner, [row])
    targets = {"labels": batch.labels} if task == "translation" else {}
    theirs = plain(batch.inputs, **targets).logits
    torch.testing.assert_close(
        batch_logits(made.learner, batch).view_as(theirs), theirs, atol=1e-4, rtol=0
    )
    loaded = Evaluator(vt.load(tmp_path, device="cpu"), dev).score(10)
    assert loaded.loss == pytest.approx(made.evaluate(10).loss, abs=1e-4)


def test_lora_trains_only_adapters_and_the_head_and_resumes(bases, tmp_path):
    settings = {"model": bases["bert"], "lora": True, "steps": 8}
    first = trainer("classification", **settings)
    assert all("lora_" in name or "classifier" in name for name in first.learner.trainable())
    first.advance(3)
    first.learner.model().predict(["a b"])
    first.save_state(tmp_path / "state.pt")
    resumed = trainer("classification", **settings)
    resumed.load_state(tmp_path / "state.pt")
    resumed.advance(5)
    unbroken = trained("classification", **settings).learner.network.state_dict()
    torch.testing.assert_close(resumed.learner.network.state_dict(), unbroken, atol=0, rtol=0)


@pytest.mark.parametrize("lora", [False, True])
def test_unknown_characters_get_tokens_and_are_written(bases, tmp_path, lora):
    pairs = [Pair("猫", "喵"), Pair("狗", "汪")]
    settings = Settings(model=bases["t5"], lora=lora, steps=80, learning_rate=2e-2)
    made = Trainer(Splits(pairs * 4, pairs), settings, "cpu")
    assert "vocabulary: 4" in str(made.notes[0])
    made.advance(80)
    made.learner.save(tmp_path)
    assert vt.load(tmp_path, device="cpu").predict(["猫", "狗"]) == ["喵", "汪"]


def test_a_head_is_kept_only_for_its_own_labels(bases, tmp_path):
    first = trained("classification", model=bases["bert"], steps=5)
    first.learner.save(tmp_path)
    again = trainer("classification", model=str(tmp_path))
    assert not again.learner.untrained_head
    assert again.evaluate() == first.evaluate()

    rows = [Labelled("a", "yes"), Labelled("b", "no")]
    other = Trainer(Splits(rows, rows), Settings(model=str(tmp_path)), "cpu").learner
    assert other.untrained_head
    assert not torch.equal(other.network.classifier.weight, first.learner.network.classifier.weight)


def test_a_words_first_piece_carries_its_tag(bases):
    learner = trainer("tagging", model=bases["bert"]).learner
    example = Tagged(("abc", "de", "f", "gh"), ("B-PER", "I-PER", "O", "B-LOC"))
    labels = encode(learner, [example]).rows[0].labels
    tags = [learner.task.labels[number] if number >= 0 else "-" for number in labels]
    assert tags == ["-", "B-PER", "-", "-", "I-PER", "-", "O", "B-LOC", "-", "-"]


@pytest.mark.parametrize(
    ("family", "task"),
    [("bert", "language_model"), ("bert", "translation"), ("t5", "language_model")],
)
def test_a_model_that_cannot_do_the_task_is_refused(bases, family, task):
    with pytest.raises(vt.InputError, match="cannot be used for"):
        trainer(task, model=bases[family])

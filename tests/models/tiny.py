"""Tiny random Hugging Face models, with real tokenizers of each kind, that need no download."""

import io
import json

import sentencepiece
import torch
import transformers
from tokenizers import (
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

CORPUS = [
    "the cat sat on the mat",
    "The dogs are playing in the garden, aren't they?",
    "one two three four five six seven",
    "我喜欢狗。",
    "שלום עולם",
] * 3
TEXT = "The cats sat in the garden, playing."
ROBERTA_TOKENS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


def word_piece_tokenizer():
    words = sorted({word for line in CORPUS for word in line.lower().replace(",", "").split()})
    letters = sorted(set("".join(CORPUS).lower() + ".") - {" "})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *words]
    pieces = dict.fromkeys(pieces + [f"##{letter}" for letter in letters])
    return transformers.BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)})


def byte_level_tokenizer(wrapped=False):
    """GPT-2's kind, or RoBERTa's if `wrapped` in <s> and </s>. It learns no Chinese."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=320,
        special_tokens=ROBERTA_TOKENS,
        initial_alphabet=alphabet,
        show_progress=False,
    )
    backend.train_from_iterator(CORPUS[:3], trainer)
    names = {"eos_token": "</s>"}
    if wrapped:
        backend.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
        names |= {"pad_token": "<pad>", "sep_token": "</s>", "mask_token": "<mask>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **names)


def byte_fallback_tokenizer():
    """Llama 2's kind: ▁ for a space, and <0xE7> for the bytes of whatever it doesn't know."""
    letters = sorted(set("".join(CORPUS[:3]) + ".▁") - {" "})
    pieces = [*ROBERTA_TOKENS, *(f"<0x{byte:02X}>" for byte in range(256)), *letters, "▁t", "at"]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    model = models.BPE(vocabulary, [("▁", "t"), ("a", "t")], unk_token="<unk>", byte_fallback=True)
    backend = Tokenizer(model)
    backend.normalizer = normalizers.Sequence([])
    backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    backend.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback()])
    backend.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    names = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **names)


def marian_tokenizer(folder):
    """SentencePiece itself, which gives no offsets."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*CORPUS, TEXT]),
        model_writer=model,
        vocab_size=70,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
    )
    learnt = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *map(learnt.id_to_piece, range(3, len(learnt)))]
    (folder / "pieces.spm").write_bytes(model.getvalue())
    vocabulary = json.dumps({piece: index for index, piece in enumerate(pieces)})
    (folder / "pieces.json").write_text(vocabulary, encoding="utf-8")
    spm = str(folder / "pieces.spm")
    return transformers.MarianTokenizer(spm, spm, str(folder / "pieces.json"))


SIZES = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 4}
BERT = SIZES | {"intermediate_size": 32, "max_position_embeddings": 64}
IDS = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
LLAMA = BERT | IDS | {"num_key_value_heads": 2}
BART = IDS | {
    "d_model": 24,
    "encoder_layers": 2,
    "decoder_layers": 3,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 32,
    "decoder_ffn_dim": 32,
    "max_position_embeddings": 64,
    "decoder_start_token_id": 2,
}
T5 = IDS | {"d_model": 24, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 4}
WINDOW = {"sliding_window": 3, "layer_types": ["sliding_attention", "full_attention"]}

# family → (tokenizer, usual head, settings)
FAMILIES = {
    "bert": ("word_piece", "MaskedLM", BERT),
    "distilbert": ("word_piece", "MaskedLM", SIZES | {"hidden_dim": 32}),
    "albert": ("word_piece", "MaskedLM", BERT | {"embedding_size": 8, "num_hidden_layers": 3}),
    "electra": ("word_piece", "MaskedLM", BERT | {"embedding_size": 8}),
    "roberta": ("roberta", "MaskedLM", BERT | IDS),
    "modernbert": ("roberta", "MaskedLM", BERT | IDS | {"local_attention": 4}),
    "gpt2": ("byte_level", "CausalLM", SIZES | {"scale_attn_by_inverse_layer_idx": True}),
    "llama": ("byte_fallback", "CausalLM", LLAMA),
    "qwen2": ("byte_level", "CausalLM", LLAMA | WINDOW | {"use_sliding_window": True}),
    "qwen3": ("byte_level", "CausalLM", LLAMA | {"head_dim": 10}),
    "t5": ("roberta", "Seq2SeqLM", T5 | {"decoder_start_token_id": 1}),
    "bart": ("roberta", "Seq2SeqLM", BART),
    "marian": ("marian", "Seq2SeqLM", BART | {"decoder_start_token_id": 1}),
    # These give only their weights.
    "deberta-v2": ("word_piece", "MaskedLM", BERT),
    "mpnet": ("roberta", "MaskedLM", BERT),
    "longformer": ("roberta", "MaskedLM", BERT | IDS | {"attention_window": 4}),
    "big_bird": ("word_piece", "MaskedLM", BERT),
    "bloom": ("byte_level", "CausalLM", SIZES),
    "gemma2": ("byte_fallback", "CausalLM", LLAMA | {"head_dim": 6, "attn_logit_softcapping": 0.5}),
}
WEIGHTS_ONLY = ("deberta-v2", "mpnet", "longformer", "big_bird", "bloom", "gemma2")
WATCHED = tuple(family for family in FAMILIES if family not in WEIGHTS_ONLY)


def tokenizer_of(kind, folder=None):
    return {
        "word_piece": word_piece_tokenizer,
        "byte_level": byte_level_tokenizer,
        "roberta": lambda: byte_level_tokenizer(wrapped=True),
        "byte_fallback": byte_fallback_tokenizer,
        "marian": lambda: marian_tokenizer(folder),
    }[kind]()


def build(family, head=None, folder=None, **changes):
    """(network, tokenizer). Large random weights make attention sharp, so that errors show."""
    kind, usual, settings = FAMILIES[family]
    tokenizer = tokenizer_of(kind, folder)
    settings = settings | {"vocab_size": len(tokenizer)} | changes
    config = transformers.AutoConfig.for_model(family, **settings)
    loader = getattr(transformers, f"AutoModelFor{head or usual}", transformers.AutoModel)
    torch.manual_seed(0)
    network = loader.from_config(config, attn_implementation="eager")
    with torch.no_grad():
        for parameter in network.parameters():
            if parameter.requires_grad:
                parameter.add_(0.2 * torch.randn_like(parameter))
    return network.eval(), tokenizer


def save(folder, family, head=None, **changes):
    folder.mkdir(parents=True, exist_ok=True)
    network, tokenizer = build(family, head, folder, **changes)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return network, tokenizer


def ids_of(tokens):
    return torch.tensor([[token.id for token in tokens]])


@torch.no_grad()
def eager_attention(network, inputs, trace):
    """stack → (layer, head, query, key), from transformers alone."""
    if "cross" in trace.stacks:
        written = ids_of(trace.stack("cross").queries)
        output = network(**inputs, decoder_input_ids=written, output_attentions=True)
        return {name: torch.cat(output[f"{name}_attentions"]).numpy() for name in trace.stacks}
    return {
        trace.stacks[0]: torch.cat(network(**inputs, output_attentions=True).attentions).numpy()
    }

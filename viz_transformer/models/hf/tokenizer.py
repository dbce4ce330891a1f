"""A transformers tokenizer, giving readable tokens."""

import json
import re
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from transformers import PreTrainedTokenizerBase

from viz_transformer.errors import InputError
from viz_transformer.formatting import visible
from viz_transformer.models.hf import token_labels
from viz_transformer.models.hf.languages import Languages, using_languages
from viz_transformer.tasks.tokenization import Encoding, PairToken, TextProcessor
from viz_transformer.trace import Token

PIECE_DECODERS = {"ByteLevel": token_labels.byte_level, "WordPiece": token_labels.word_piece}
# BERT's tokenizer puts spaces around Chinese characters and punctuation, and cannot take them back.
SPACE_BEFORE_UNSPACED = re.compile("^ (?=[\u3000-\u9fff\uff00-\uffef.,!?;:])")


def piece_decoder(tokenizer: Any) -> token_labels.PieceDecoder:
    if not tokenizer.is_fast:
        if hasattr(tokenizer, "wordpiece_tokenizer"):
            return token_labels.word_piece
        in_bytes = hasattr(tokenizer, "byte_decoder") or type(tokenizer).__name__ == "ByT5Tokenizer"
        return token_labels.byte_level if in_bytes else token_labels.sentence_piece
    decoder = tokenizer.backend_tokenizer.decoder
    declared = json.loads(decoder.__getstate__()) if decoder else {"type": ""}
    kinds = [step["type"] for step in declared.get("decoders", [declared])]
    suffix = getattr(tokenizer.backend_tokenizer.model, "end_of_word_suffix", None)
    if "ByteLevel" in kinds and suffix:
        return token_labels.byte_level_words
    return next(
        (PIECE_DECODERS[kind] for kind in kinds if kind in PIECE_DECODERS),
        token_labels.sentence_piece,
    )


class HfTokenizer(TextProcessor):
    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self.tokenizer: Any = tokenizer
        self.pad_id = self.tokenizer.pad_token_id or 0
        self.lock = threading.Lock()  # a call switches the tokenizer between source and target
        self.languages: Languages | None = None  # in place of a multilingual tokenizer's own
        self.decode_piece = piece_decoder(tokenizer)
        added = self.tokenizer.added_tokens_decoder
        self.added = {index: token.content for index, token in added.items()}
        marked = {index for index, token in added.items() if token.special}
        # GPT-2's "unknown" token is its end of text: it knows every byte.
        unknown = self.tokenizer.unk_token_id
        self.unknown = None if unknown == self.tokenizer.eos_token_id else unknown
        # [MASK] stands for a word of the text, and should not vanish with the special tokens.
        ordinary = {self.unknown, self.tokenizer.mask_token_id}
        self.special = (marked | set(self.tokenizer.all_special_ids)) - ordinary

    def tokenize(self, text: str, pair: str | None = None) -> list[Token]:
        """The tokens of the network's input. Their texts add up to `text`, a space and `pair`."""
        encoding = self.encode(text=text, text_pair=pair)
        tokens = self.typed_tokens(encoding, [text, pair] if pair else [text])
        types = encoding.get("token_type_ids") or [0] * len(tokens)
        if not pair and not any(types):  # XLNet and Funnel give <cls> a type of its own
            return tokens
        typed = [i for i, added in enumerate(encoding["special_tokens_mask"]) if not added]
        count = len(self.encode(text=pair, add_special_tokens=False)["input_ids"]) if pair else 0
        first = typed[-count] if count else len(tokens)
        if count:
            tokens[first] = replace(tokens[first], text=f" {tokens[first].text}", continues=False)
        return [
            PairToken(**vars(token), second=index >= first, type_id=types[index])
            for index, token in enumerate(tokens)
        ]

    def target_tokens(self, text: str, with_special_tokens: bool) -> list[Token]:
        encoding = self.encode(text_target=text, add_special_tokens=with_special_tokens)
        if self.tokenizer.is_fast:
            return self.typed_tokens(encoding, [text])
        return self.tokens_of_ids(encoding["input_ids"])

    def encode_batch(
        self, texts: Sequence[str], pairs: Sequence[str] = (), with_offsets: bool = False
    ) -> list[Encoding]:
        if with_offsets and not pairs:
            return [word_encoding(self.tokenize(text)) for text in texts]
        if pairs and self.tokenizer.sep_token is None:
            raise InputError("training.no_separator", "model")
        found = self.encode(with_offsets, text=list(texts), text_pair=list(pairs) or None)
        types = found.get("token_type_ids") or [()] * len(texts)
        return [
            Encoding(
                text,
                np.array(found["input_ids"][i], np.int64),
                found["offset_mapping"][i] if with_offsets else (),
                found["special_tokens_mask"][i],
                np.array(types[i], np.int64) if any(types[i]) else None,
            )
            for i, text in enumerate(pairs or texts)
        ]

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        return self.encode(text_target=list(texts))["input_ids"]

    def encode(self, with_offsets: bool = False, **arguments: Any) -> Any:
        if with_offsets:
            if not self.tokenizer.is_fast:
                raise InputError("training.no_offsets", "model")
            arguments["return_offsets_mapping"] = True
        with self.lock, using_languages(self.tokenizer, self.languages):
            return self.tokenizer(**arguments, return_special_tokens_mask=True, verbose=False)

    def tokens_of_ids(self, ids: Sequence[int], names: Sequence[str] = ()) -> list[Token]:
        """Tokens whose texts add up to what the ids spell, without the special ones."""
        names = names or self.names(ids)
        labels = token_labels.label_pieces(
            [self.bytes_of(i, name) for i, name in zip(ids, names, strict=True)]
        )
        tokens = []
        for token_id, name, piece in zip(ids, names, labels, strict=True):
            if token_id in self.special:
                tokens.append(Token(token_id, visible(name), special=True))
                continue
            text = piece.text
            if self.decode_piece is token_labels.word_piece:
                text = SPACE_BEFORE_UNSPACED.sub("", text)
            unknown = token_id == self.unknown
            tokens.append(Token(token_id, piece.label, text, False, unknown, piece.mid_character))
        return with_word_joins(tokens)

    def text(self, ids: Sequence[int]) -> str:
        return "".join(token.text for token in self.tokens_of_ids(ids))

    def names(self, ids: Sequence[int]) -> list[str]:
        """The pieces as the vocabulary writes them. A network may have spare rows beyond it."""
        with self.lock:
            size, name_of = len(self.tokenizer), self.tokenizer.convert_ids_to_tokens
            return [(index < size and name_of(index)) or f"<{index}>" for index in ids]

    def bytes_of(self, token_id: int, name: str) -> bytes:
        if token_id in self.special:
            return b""
        return name.encode() if name == self.added.get(token_id) else self.decode_piece(name)

    def typed_tokens(self, encoding: Any, texts: Sequence[str]) -> list[Token]:
        ids = encoding["input_ids"]
        if not self.tokenizer.is_fast:  # no offsets, but its pieces show what an unknown token was
            with self.lock:
                typed = iter([name for text in texts for name in self.tokenizer.tokenize(text)])
            both = zip(self.names(ids), encoding["special_tokens_mask"], strict=True)
            return self.tokens_of_ids(ids, [name if added else next(typed) for name, added in both])
        tokens, aligned = self.tokens_of_ids(ids), encoding.encodings[0]
        offsets, sequences = aligned.offsets, aligned.sequence_ids
        for sequence, text in enumerate(texts):
            indices = [index for index, owner in enumerate(sequences) if owner == sequence]
            taken = 0
            for index in indices:
                end = len(text) if index == indices[-1] else max(taken, offsets[index][1])
                tokens[index] = as_typed(tokens[index], text[taken:end])
                taken += len(tokens[index].text)
        return with_word_joins(tokens)


def as_typed(token: Token, typed: str) -> Token:
    """The label stays the vocabulary's piece, and the text becomes what the user typed there."""
    if token.text.isspace() and token.label == "␣":
        # The space that SentencePiece puts first claims the first character's offsets.
        return replace(token, text=typed[: len(typed) - len(typed.lstrip())])
    label = visible(typed.strip() or typed) if token.unknown and typed else token.label
    continues = not typed or (token.continues and not typed[0].isspace())
    return replace(token, label=label, text=typed, continues=continues)


def with_word_joins(tokens: Sequence[Token]) -> list[Token]:
    joined, before = [], ""
    for token in tokens:
        may_join = not token.continues and not token.special
        if may_join and token_labels.joins_word(before, token.text):
            token = replace(token, continues=True)
        joined.append(token)
        before = "" if token.special else token.text or before
    return joined


def word_encoding(tokens: Sequence[Token]) -> Encoding:
    """The offsets of a word's first subword span the whole word, and the others' are empty."""
    offsets: list[tuple[int, int]] = []
    first = end = 0
    for token in tokens:
        start, end = end, end + len(token.text)
        if token.continues and offsets:
            offsets[first] = (offsets[first][0], end)
            offsets.append((end, end))
        else:
            first = len(offsets)
            offsets.append((start, end))
    ids = np.array([token.id for token in tokens], np.int64)
    return Encoding("".join(token.text for token in tokens), ids, offsets)

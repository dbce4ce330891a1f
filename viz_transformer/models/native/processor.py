"""Our tokenizer with its normalization and its special tokens, as a model uses it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from viz_transformer.models.limits import check_text
from viz_transformer.models.native.checkpoint import TextSettings
from viz_transformer.models.native.normalization import NORMALIZERS
from viz_transformer.models.native.vocabulary import CLS, END, MASK, PAD, START, UNKNOWN, Vocabulary
from viz_transformer.tasks.tokenization import Encoding, PairToken, TextProcessor
from viz_transformer.trace import Token

STARTS_WITH_CLS = ("classifier", "span_extractor", "masked_lm")
TYPED_MASK = re.compile(f"( ?{re.escape(MASK)})")  # like any token, it takes the space before it


class NativeProcessor(TextProcessor):
    pad_id, unknown = PAD, UNKNOWN

    def __init__(self, vocabulary: Vocabulary, settings: TextSettings, architecture: str) -> None:
        self.vocabulary, self.settings = vocabulary, settings
        self.special = {PAD, START, END, CLS}
        self.before = [CLS] if architecture in STARTS_WITH_CLS else []
        self.after = [END] if architecture == "encoder_decoder" else []
        self.mask_id = vocabulary.mask_id if architecture == "masked_lm" else None

    def normalize(self, text: str) -> str:
        return NORMALIZERS[self.settings.source](text)

    def tokenize(self, text: str, pair: str | None = None) -> list[Token]:
        """A pair is [CLS] text </s> pair </s>, where BERT has [SEP] for </s>."""
        tokens = self.tokens_of_ids(self.before) + self.text_tokens(text, "text")
        if not pair:
            return tokens + self.tokens_of_ids(self.after)
        end, second = self.tokens_of_ids([END]), self.text_tokens(pair, "pair")
        second[0] = replace(second[0], text=f" {second[0].text.removeprefix(' ')}")
        return tokens + end + [PairToken(**vars(t), second=True, type_id=1) for t in second + end]

    def text_tokens(self, text: str, field: str) -> list[Token]:
        check_text(normalized := self.normalize(text), field)
        if self.mask_id is None:
            return self.vocabulary.tokens(normalized)
        tokens = []
        for index, part in enumerate(TYPED_MASK.split(normalized)):
            is_mask = index % 2 == 1  # split() gives the separators at the odd places
            tokens += [Token(self.mask_id, MASK, part)] if is_mask else self.vocabulary.tokens(part)
        return tokens

    def tokens_of_ids(self, ids: Sequence[int]) -> list[Token]:
        return self.vocabulary.tokens_of_ids(ids)

    def target_tokens(self, text: str, with_special_tokens: bool) -> list[Token]:
        tokens = self.vocabulary.tokens(NORMALIZERS[self.settings.target](text))
        return tokens + self.tokens_of_ids([END] if with_special_tokens else [])

    def prefix_ids(self, prefix: str) -> tuple[int, ...]:
        # A prefix is not a whole sentence, so it must not gain a full stop.
        kind = "chinese" if self.settings.target == "chinese_sentence" else self.settings.target
        return tuple(self.vocabulary.ids([NORMALIZERS[kind](prefix)])[0])

    def encode_batch(
        self, texts: Sequence[str], pairs: Sequence[str] = (), with_offsets: bool = False
    ) -> list[Encoding]:
        normalized = [self.normalize(text) for text in pairs or texts]
        starts, after = [self.before] * len(texts), [END] if pairs else self.after
        if pairs:
            firsts = self.vocabulary.ids([self.normalize(text) for text in texts])
            starts = [[*self.before, *ids, END] for ids in firsts]
        encodings, encoded = [], self.vocabulary.tokenizer.encode_batch(normalized)
        for text, start, tokens in zip(normalized, starts, encoded, strict=True):
            ids = np.array(start + tokens.ids + after, np.int64)
            offsets = [(0, 0)] * len(start) + tokens.offsets if with_offsets else ()
            types = (np.arange(len(ids)) >= len(start)).astype(np.int64) if pairs else None
            encodings.append(Encoding(text, ids, offsets, (ids == CLS) | (ids == END), types))
        return encodings

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        normalized = [NORMALIZERS[self.settings.target](text) for text in texts]
        return [[*ids, END] for ids in self.vocabulary.ids(normalized)]

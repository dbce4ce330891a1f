"""Our tokenizer with its normalization and its special tokens, as a model uses it."""

from collections.abc import Sequence

import numpy as np

from viz_transformer.models.limits import check_text
from viz_transformer.models.native.checkpoint import TextSettings
from viz_transformer.models.native.normalization import NORMALIZERS
from viz_transformer.models.native.vocabulary import CLS, END, PAD, Vocabulary
from viz_transformer.tasks.encoding import Encoding, TextProcessor
from viz_transformer.trace import Token

# architecture → the special tokens before and after its input
SPECIAL_IDS: dict[str, tuple[list[int], list[int]]] = {
    "classifier": ([CLS], []),
    "encoder_decoder": ([], [END]),
}


class NativeProcessor(TextProcessor):
    pad_id = PAD

    def __init__(self, vocabulary: Vocabulary, settings: TextSettings, architecture: str) -> None:
        self.vocabulary, self.settings = vocabulary, settings
        self.before, self.after = SPECIAL_IDS.get(architecture, ([], []))

    def normalize(self, text: str) -> str:
        return NORMALIZERS[self.settings.source](text)

    def tokenize(self, text: str, pair: str | None = None) -> list[Token]:
        check_text(normalized := self.normalize(text))
        tokens = self.vocabulary.tokens(normalized)
        return self.tokens_of_ids(self.before) + tokens + self.tokens_of_ids(self.after)

    def tokens_of_ids(self, ids: Sequence[int]) -> list[Token]:
        return self.vocabulary.tokens_of_ids(ids)

    def target_tokens(self, text: str, with_special_tokens: bool) -> list[Token]:
        tokens = self.vocabulary.tokens(NORMALIZERS[self.settings.target](text))
        return tokens + self.tokens_of_ids([END] if with_special_tokens else [])

    def prefix_ids(self, prefix: str) -> tuple[int, ...]:
        # A prefix is not a whole sentence, so it must not gain a full stop.
        kind = "chinese" if self.settings.target == "chinese_sentence" else self.settings.target
        return tuple(self.vocabulary.ids([NORMALIZERS[kind](prefix)])[0])

    def encode_batch(self, texts: Sequence[str], with_offsets: bool = False) -> list[Encoding]:
        normalized = [self.normalize(text) for text in texts]
        encoded = self.vocabulary.tokenizer.encode_batch(normalized)
        return [
            Encoding(
                text,
                np.array(self.before + tokens.ids + self.after, np.int64),
                tokens.offsets if with_offsets else (),
            )
            for text, tokens in zip(normalized, encoded, strict=True)
        ]

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        normalized = [NORMALIZERS[self.settings.target](text) for text in texts]
        return [[*ids, END] for ids in self.vocabulary.ids(normalized)]

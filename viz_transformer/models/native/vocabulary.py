"""The tokenizer of our own models: a token for each Chinese character, pieces for other words."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

from viz_transformer.formatting import visible
from viz_transformer.trace import Token

SPECIAL_TOKENS = ("<pad>", "<unk>", "<s>", "</s>", "[CLS]")
PAD, UNKNOWN, START, END, CLS = range(len(SPECIAL_TOKENS))
MASK = "[MASK]"  # only a masked language model's vocabulary has it

# Merges never cross these units: a run of letters, or any one character, with its leading space.
LETTER = r"[\p{Latin}\p{Greek}\p{Cyrillic}]"
UNIT = rf" ?{LETTER}+|'{LETTER}+| ?\S|\s"


class Vocabulary:
    """Works on normalized text, and adds no special token by itself."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        tokenizer.encode_special_tokens = True  # a typed "</s>" is text, not the end

    @classmethod
    def learn(
        cls, texts: Iterable[str], size: int, min_count: int = 2, with_mask: bool = False
    ) -> Self:
        """Every character of `texts`, then byte-pair merges up to `size`. Size 0: no merges."""
        tokenizer = Tokenizer(models.BPE(unk_token=SPECIAL_TOKENS[UNKNOWN], fuse_unk=False))
        tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(UNIT), "isolated")
        tokenizer.decoder = decoders.Fuse()
        trainer = trainers.BpeTrainer(
            vocab_size=size,
            min_frequency=min_count,
            special_tokens=[*SPECIAL_TOKENS, *[MASK] * with_mask],
            show_progress=False,
        )
        tokenizer.train_from_iterator(texts, trainer)
        return cls(tokenizer)

    def __len__(self) -> int:
        return self.tokenizer.get_vocab_size()

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(list(texts))]

    def text(self, ids: Sequence[int]) -> str:
        """What generated ids spell. An unknown token stays visible; other special ones go."""
        return "".join(token.text for token in self.tokens_of_ids(ids))

    def tokens(self, text: str) -> list[Token]:
        encoding = self.tokenizer.encode(text)
        return self.labelled(encoding.ids, [text[start:end] for start, end in encoding.offsets])

    def tokens_of_ids(self, ids: Sequence[int]) -> list[Token]:
        return self.labelled(ids, [self.tokenizer.id_to_token(token_id) or "" for token_id in ids])

    @property
    def mask_id(self) -> int | None:
        return self.tokenizer.token_to_id(MASK)

    def pieces(self) -> set[str]:
        return self.tokenizer.get_vocab().keys() - {*SPECIAL_TOKENS, MASK}

    @cached_property
    def spells(self) -> bool:
        return all(len(piece) == 1 for piece in self.pieces())

    def labelled(self, ids: Sequence[int], pieces: Sequence[str]) -> list[Token]:
        tokens: list[Token] = []
        for token_id, piece in zip(ids, pieces, strict=True):
            if token_id != UNKNOWN and token_id < len(SPECIAL_TOKENS):
                tokens.append(Token(token_id, piece, special=True))
                continue
            previous = tokens[-1].text[-1:] if tokens else ""
            token = Token(
                token_id,
                visible(piece),
                piece,
                unknown=token_id == UNKNOWN,
                continues=has_case(previous) and has_case(piece[:1]),
                spelt=self.spells,
            )
            tokens.append(token)
        return tokens


def has_case(character: str) -> bool:
    """True for the letters of alphabets, and false for Chinese characters and punctuation."""
    return character.lower() != character.upper()

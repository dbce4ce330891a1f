"""Word segmentation: which subword tokens make up one word."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

from viz_transformer.formatting import visible
from viz_transformer.trace import Token

CHINESE = re.compile("[\u3400-\u9fff\U00020000-\U0003134f]+")


def chinese_words(text: str) -> list[str]:
    import rjieba  # it reads its dictionary, which no launch should wait for

    return rjieba.cut(text)


def word_starts(tokens: Sequence[Token]) -> list[int]:
    """The positions at which a word begins: play -ing 喜 欢 猫 → [0, 2, 4]."""
    texts = ["\0" if token.special else token.text for token in tokens]
    # Chinese has no spaces, so the segmenter decides there, whatever the tokenizer said.
    inside_word: dict[int, bool] = {}
    for run in CHINESE.finditer("".join(texts)):
        cuts = set(accumulate(map(len, chinese_words(run.group())), initial=run.start()))
        inside_word |= {offset: offset not in cuts for offset in range(run.start(), run.end() + 1)}

    starts = []
    offsets = accumulate(map(len, texts), initial=0)
    for position, (token, offset) in enumerate(zip(tokens, offsets, strict=False)):
        # The later bytes of a split character have no text of their own.
        joins = inside_word.get(offset, token.continues) if texts[position] else token.continues
        if position == 0 or not joins:
            starts.append(position)
    return starts


def join_words(tokens: Sequence[Token], starts: Sequence[int]) -> tuple[Token, ...]:
    return tuple(join_tokens(tokens[a:b]) for a, b in pairwise([*starts, len(tokens)]))


def join_tokens(pieces: Sequence[Token]) -> Token:
    if len(pieces) == 1:
        return pieces[0]
    text = "".join(piece.text for piece in pieces)
    unknown = any(piece.unknown for piece in pieces)
    label = visible(text.strip() or text) or pieces[0].label
    return Token(pieces[0].id, label, text, unknown=unknown)

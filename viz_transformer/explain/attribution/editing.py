"""Removes a word from an input, to see what the model answers without it."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from viz_transformer.analysis.words import join_tokens, word_starts
from viz_transformer.errors import InputError
from viz_transformer.models.text import TextModel
from viz_transformer.trace import Token


class Edited(NamedTuple):
    text: str
    pair: str | None
    removed: tuple[str, ...] = ()  # the words, in the order in which they went


def removable_words(tokens: Sequence[Token], mask: str) -> list[range | None]:
    """For each token, the positions of its word, unless the input cannot do without that."""
    starts = [*word_starts(tokens), len(tokens)]
    typed = [i for i, token in enumerate(tokens) if token.text.strip() and not token.special]

    def word(position: int) -> range | None:
        number = bisect_right(starts, position)
        found, side = range(starts[number - 1], starts[number]), is_second(tokens[position])
        is_needed = any(tokens[i].special or tokens[i].label == mask for i in found)
        leaves_text = any(i not in found and is_second(tokens[i]) == side for i in typed)
        return found if leaves_text and not is_needed else None

    return [*map(word, range(len(tokens)))]


def is_second(token: Token) -> bool:
    return getattr(token, "second", False)


def without_words(model: TextModel, text: str, pair: str | None, at: Sequence[int]) -> Edited:
    """Each of `at` is a token's position in what the removals before it have left."""
    edited = Edited(text, pair)
    for position in at:
        prompt = model.prompt(edited.text) if model.task.generates else edited.text
        tokens = model.tokenize(prompt, edited.pair)
        words = removable_words(tokens, model.info.mask_token)
        if position >= len(words) or not (word := words[position]):
            raise InputError("attribution.cannot_remove", "without")
        kept = [token for i, token in enumerate(tokens) if i not in word]
        first, second = (
            "".join(token.text for token in kept if is_second(token) == side)
            for side in (False, True)
        )
        first = first if prompt[:1].isspace() else first.lstrip()  # after the first word has gone
        gone = join_tokens(tokens[word.start : word.stop]).label
        edited = Edited(first, second.strip() or None, (*edited.removed, gone))
    return edited

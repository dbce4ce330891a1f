"""From a tag for each token to whole entities."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from viz_transformer.trace import Outcome, Token

# Besides IOB2's two: a single-token entity (S, U), and the middle (M) and last token (E, L) of one.
BEGINNING, CONTINUING = ("B-", "S-", "U-"), ("I-", "M-", "E-", "L-")


def entity_spans(tags: Sequence[str]) -> list[tuple[int, int, str]]:
    """(start, end, type) for IOB2 tags: B-PER I-PER O B-LOC → (0, 2, PER), (3, 4, LOC).

    An I- tag that continues nothing begins an entity, as in the CoNLL evaluation.
    """
    spans: list[tuple[int, int, str]] = []
    for position, tag in enumerate(tags):
        if tag == "O":
            continue
        kind = tag[2:] if tag.startswith(BEGINNING + CONTINUING) else tag
        if not tag.startswith(BEGINNING) and spans and spans[-1][1:] == (position, kind):
            spans[-1] = (spans[-1][0], position + 1, kind)
        else:
            spans.append((position, position + 1, kind))
    return spans


def entities(
    tokens: Sequence[Token], tags: Sequence[str], probabilities: Sequence[float]
) -> list[Outcome]:
    """Each entity with the mean probability of its tokens' tags."""
    return [
        Outcome(
            "".join(token.text for token in tokens[start:end]).strip(),
            fmean(probabilities[start:end]),
            kind,
        )
        for start, end, kind in entity_spans(tags)
    ]


def word_entities(
    tokens: Sequence[Token], tags: Sequence[str], probabilities: Sequence[float]
) -> list[Outcome]:
    """For taggers that were trained on each word's first piece only, as BERT's are."""
    words: list[tuple[Token, str, float]] = []
    for token, tag, probability in zip(tokens, tags, probabilities, strict=True):
        if token.continues and words:
            word, first_tag, first_probability = words[-1]
            words[-1] = replace(word, text=word.text + token.text), first_tag, first_probability
        else:
            words.append((token, "O" if token.special else tag, probability))
    return entities(*zip(*words, strict=True))

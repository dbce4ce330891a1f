"""From a tag for each token to whole entities."""

from collections.abc import Sequence
from statistics import fmean

from viz_transformer.trace import Outcome, Token


def entity_spans(tags: Sequence[str]) -> list[tuple[int, int, str]]:
    """(start, end, type) for IOB2 tags: B-PER I-PER O B-LOC → (0, 2, PER), (3, 4, LOC).

    An I- tag that continues nothing begins an entity, as in the CoNLL evaluation.
    """
    spans: list[tuple[int, int, str]] = []
    for position, tag in enumerate(tags):
        if tag == "O":
            continue
        kind = tag[2:] if tag.startswith(("B-", "I-")) else tag
        if not tag.startswith("B-") and spans and spans[-1][1:] == (position, kind):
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

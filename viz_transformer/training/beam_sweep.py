"""What a wider beam buys in quality, and what it costs in time."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from viz_transformer.errors import InputError
from viz_transformer.training.examples import Pair
from viz_transformer.training.metrics import translation_metrics
from viz_transformer.training.scoring import Scorer, spread

PROMPTS = 32
CONTINUED_TOKENS = 16


@dataclass(frozen=True)
class BeamSweepPoint:
    beams: int
    seconds: float
    metrics: dict[str, float]


def try_widths(scorer: Scorer, widths: Sequence[int]) -> Iterator[BeamSweepPoint]:
    """A translator writes every target. A language model continues some of the text."""
    model: Any = scorer.learner.model()
    if model.info.task == "translation":
        pairs, settings = cast(list[Pair], scorer.made.examples), {}
    else:
        pairs, settings = continuations(scorer, model), {"max_new_tokens": CONTINUED_TOKENS}
    texts, wanted = [pair.text for pair in pairs], [pair.target for pair in pairs]
    model.predict(texts[:1], **settings)  # or the first width would pay for starting up
    for beams in widths:
        began = time.perf_counter()
        written = model.predict(texts, beams, **settings)
        seconds = time.perf_counter() - began
        found = translation_metrics(written, wanted)
        # So few tokens rarely hold whole right words in a row, which is what BLEU counts.
        yield BeamSweepPoint(beams, seconds, {"chrf": found["chrf"]} if settings else found)


def continuations(scorer: Scorer, model: Any) -> list[Pair]:
    """Stretches of the text, each with what really follows it."""
    pairs = []
    for row in spread(scorer.made.rows, PROMPTS):
        ids = [*row.inputs.tolist(), int(row.labels[-1])]
        cut = min(2 * CONTINUED_TOKENS, len(ids) // 2)
        prompt, following = ids[:cut], ids[cut : cut + CONTINUED_TOKENS]
        pairs.append(Pair(model.output_text(prompt), model.output_text(following)))
    if not (pairs := [pair for pair in pairs if pair.text.strip()]):
        raise InputError("training.nothing_to_score", "data")
    return pairs

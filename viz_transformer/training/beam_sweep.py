"""What a wider beam buys in quality, and what it costs in time."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.tasks.seq2seq import Pair, translation_metrics
from viz_transformer.tasks.tokenization import Row
from viz_transformer.training.batches import EncodedDataset
from viz_transformer.training.evaluation import evenly_spaced

PROMPTS = 32
CONTINUED_TOKENS = 16


@dataclass(frozen=True)
class BeamSweepPoint:
    beams: int
    seconds: float
    metrics: dict[str, float]


def beam_sweep(model: Any, data: EncodedDataset, widths: Sequence[int]) -> Iterator[BeamSweepPoint]:
    """For a language model, which continues some of the text. A translator has its `Report`."""
    is_chat, settings = model.task.needs_chat_template, {"max_new_tokens": CONTINUED_TOKENS}
    pairs = answers(model, data.examples) if is_chat else continuations(model, data.rows)
    texts, wanted = [pair.text for pair in pairs], [pair.target for pair in pairs]
    model.predict(texts[:1], **settings)  # or the first width would pay for starting up
    for beams in widths:
        began = time.perf_counter()
        outputs = model.predict(texts, beams, **settings)
        seconds = time.perf_counter() - began
        found = translation_metrics(outputs, wanted)
        # So few tokens rarely hold whole right words in a row, which is what BLEU counts.
        yield BeamSweepPoint(beams, seconds, {"chrf": found["chrf"]})


def answers(model: Any, chats: Sequence[Any]) -> list[Pair]:
    """Each conversation up to its last answer, in the template, and how that answer begins."""
    pairs = []
    for chat in evenly_spaced(chats, PROMPTS):
        ids = model.processor.prefix_ids(chat.contents[-1])[:CONTINUED_TOKENS]
        pairs.append(Pair(model.prompt(chat.messages[:-1]), model.generator.output_text(ids)))
    return pairs


def continuations(model: Model, rows: Sequence[Row]) -> list[Pair]:
    """Stretches of the text, each with what really follows it."""
    pairs = []
    for row in evenly_spaced(rows, PROMPTS):
        ids = [*row.inputs.tolist(), int(row.labels[-1])]
        cut = min(2 * CONTINUED_TOKENS, len(ids) // 2)
        prompt, following = ids[:cut], ids[cut : cut + CONTINUED_TOKENS]
        pairs.append(Pair(*map(model.generator.output_text, (prompt, following))))
    if not (pairs := [pair for pair in pairs if pair.text.strip()]):
        raise InputError("training.nothing_to_score", "data")
    return pairs

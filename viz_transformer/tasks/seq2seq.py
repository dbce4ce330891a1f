"""Sequence to sequence: a decoder generates text from an encoded text or clip."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from viz_transformer.tasks.base import Evaluation, Task
from viz_transformer.tasks.tokenization import EncodedExample, Row, TextProcessor
from viz_transformer.trace import Answer, Outcome, Token

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Pair:
    """A source text, and the target text to generate for it."""

    task: ClassVar[str] = "translation"
    text: str
    target: str


class Seq2Seq(Task):
    generates = is_seq2seq = scores_vocabulary = takes_target = True

    def answer(self, tokens: Sequence[Token], logits: Tensor, processor: TextProcessor) -> Answer:
        """Here `tokens` are the output's, and row i of `logits` predicts token i."""
        ids = [token.id for token in tokens]
        probabilities = logits.float().softmax(-1)[range(len(ids)), ids].tolist()
        outcomes = tuple(map(Outcome, [token.label for token in tokens], probabilities))
        text = "".join(token.text for token in tokens).strip()
        return Answer(self.model_task, text, outcomes, choices=tuple(ids))


class Transcription(Seq2Seq):
    """Speech recognition."""

    name = model_task = "transcription"

    def default_output_length(self, input_length: int) -> int:
        return sys.maxsize  # only the model's own limit applies


class Translation(Seq2Seq):
    """Any text-to-text task, such as summarising, is treated as translation."""

    name = model_task = Pair.task
    auto_class, auto_mapping = "Seq2SeqLM", "SEQ_TO_SEQ_CAUSAL_LM"
    architecture = "encoder_decoder"
    example_type = Pair
    main_metric = "bleu"
    is_scored_by_predict = can_rehearse = can_paraphrase = True

    def default_output_length(self, input_length: int) -> int:
        return 2 * input_length + 10

    def text_and_reference(self, example: Pair) -> tuple[str, str]:
        return example.text, example.target

    def encode(
        self, examples: Sequence[Pair], processor: TextProcessor, limit: int, overlapping: bool
    ) -> Iterator[EncodedExample]:
        sources = processor.encode_batch([pair.text for pair in examples])
        targets = processor.encode_targets([pair.target for pair in examples])
        for (text, ids, *_), target in zip(sources, targets, strict=True):
            # A truncated translation would teach the model to stop in mid-sentence.
            fits = max(len(ids), len(target)) <= limit
            yield EncodedExample(text, [Row(ids, np.array(target))] if fits else [])

    def metrics(self, evaluation: Evaluation) -> dict[str, float]:
        references = [pair.target for pair in evaluation.examples]
        return translation_metrics(evaluation.predictions, references)


def translation_metrics(outputs: Sequence[str], references: Sequence[str]) -> dict[str, float]:
    """In %."""
    from sacrebleu.metrics import BLEU, CHRF

    from viz_transformer.decoding.comparison import bleu_tokenizer

    # Without effective_order, perfect answers would score 0 when none has four words.
    bleu = BLEU(tokenize=bleu_tokenizer("".join(references)), force=True, effective_order=True)
    same = [a.split() == b.split() for a, b in zip(outputs, references, strict=True)]
    return {
        "bleu": corpus_score(bleu, outputs, references),
        "chrf": corpus_score(CHRF(), outputs, references),
        "exact_match": 100 * fmean(same),
    }


def corpus_score(metric: Any, outputs: Sequence[str], references: Sequence[str]) -> float:
    """sacreBLEU's own method would hold the n-grams of all references at once, 20 kB for each."""
    counts = sum(
        np.array(metric._extract_corpus_statistics([output], [[reference]])[0])
        for output, reference in zip(outputs, references, strict=True)
    )
    return metric._aggregate_and_compute([np.asarray(counts).tolist()]).score


def sentence_chrf(output: str, reference: str) -> float:
    from sacrebleu.metrics import CHRF

    return CHRF().sentence_score(output, [reference]).score

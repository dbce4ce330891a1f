"""`Prediction`, one row of a report, and how each task makes one from its logits or its output."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from viz_transformer.models.text import TextModel
from viz_transformer.tasks.base import f1
from viz_transformer.tasks.causal_lm import perplexity
from viz_transformer.tasks.iob import entity_spans
from viz_transformer.tasks.question_answering import Question, squad_metrics
from viz_transformer.tasks.seq2seq import Pair, sentence_chrf
from viz_transformer.tasks.tagging import Tagged, token_tags
from viz_transformer.tasks.tokenization import IdArray, Row
from viz_transformer.trace import Answer, Floats

NO_ENTITY = "O"
Fields = dict[str, Any]  # of a `Prediction`, but for its number


@dataclass(frozen=True, slots=True)
class Prediction:
    number: int  # of its example, from 1; running text numbers its windows
    text: str
    expected: str | float
    predicted: str | float
    pair: str = ""
    probability: float | None = None  # that the model gives to `predicted`
    score: float | None = None  # by the report's `measure`
    correct: bool | None = None  # None where answers are only better or worse
    prompt: str = ""  # the input that gave `predicted`, if that is not `text`
    cells: tuple[tuple[str, str], ...] = ()  # (expected, predicted) in the confusion matrix


def class_fields(labels: Sequence[str], example: Any, chances: Floats, chosen: int) -> Fields:
    expected, predicted = example.label, labels[chosen]
    return {
        **{"expected": expected, "predicted": predicted, "correct": expected == predicted},
        **{"probability": float(chances[chosen]), "cells": ((expected, predicted),)},
    }


def label_set_fields(labels: Sequence[str], example: Any, chances: Floats, ids: IdArray) -> Fields:
    """The probability is that of the whole set: yes for its labels, and no for all others."""
    wanted, found = set(example.labels), {labels[index] for index in ids}
    return {
        "expected": ", ".join(sorted(wanted)),
        "predicted": ", ".join(sorted(found)),
        "probability": float(np.maximum(chances, 1 - chances).prod()),
        **overlap_fields(wanted, found),
    }


def overlap_fields(wanted: set[Any], found: set[Any]) -> Fields:
    score = 100.0 if wanted == found else f1(len(wanted & found), len(found), len(wanted))
    return {"score": score, "correct": wanted == found}


def score_fields(example: Any, logits: Tensor) -> Fields:
    predicted = float(logits[0, 0])
    error = abs(predicted - example.score)
    return {"expected": example.score, "predicted": predicted, "score": error}


def entity_fields(model: TextModel, example: Tagged, logits: Tensor, ids: IdArray) -> Fields:
    """Entities match if they begin and end alike. Any other counts against "no entity".

    The probability is that of the least sure tag, since a product would only measure length.
    """
    encoding = model.processor.encode_batch([example.text], with_offsets=True)[0]
    tags = token_tags(example, encoding, model.processor)
    tagged = [position for position, tag in enumerate(tags) if tag is not None]
    read = [position for position in tagged if position < len(logits)]  # it may be truncated
    chosen = ids[read]
    wanted = entity_spans([tag for tag in tags if tag is not None])
    found = entity_spans([model.task.labels[index] for index in chosen])

    def listed(spans: Iterable[tuple[int, int, str]]) -> str:
        offsets = [encoding.offsets[position] for position in tagged]
        return ", ".join(
            f"{encoding.text[offsets[start][0] : offsets[end - 1][1]].strip()} ({kind})"
            for start, end, kind in spans
        )

    true, given = ({(start, end): kind for start, end, kind in each} for each in (wanted, found))
    log_probs = model.task.log_probabilities(logits).numpy()
    return {
        "expected": listed(wanted),
        "predicted": listed(found),
        "probability": float(np.exp(log_probs[read, chosen].min(initial=0))),
        "cells": tuple((true.get(s, NO_ENTITY), given.get(s, NO_ENTITY)) for s in true | given),
        **overlap_fields(set(wanted), set(found)),
    }


def window_answer(
    model: TextModel, example: Question, window: int, logits: Tensor
) -> tuple[float, Answer] | None:
    """From one window of the passage, with the score by which windows are compared.

    None if `predict` reads the passage whole, though training cuts it into windows.
    """
    task, limit = model.task, model.info.max_length
    tokens = model.processor.tokenize(example.text, example.passage)
    windows = task.windows(tokens, limit)
    if len(windows) > 1 and len(tokens) <= limit:
        return None
    tokens = windows[window]
    logits = task.decision_logits(logits.T[None, : len(tokens)].cpu(), [tokens])[0]
    return task.window_score(logits), task.answer(tokens, logits, model.processor)


def answer_fields(example: Question, answer: Answer) -> Fields:
    metrics = squad_metrics([answer.text], [example.answers])
    return {
        "expected": " | ".join(dict.fromkeys(example.answers)),
        "predicted": answer.text,
        "probability": answer.outcomes[0].probability,
        "score": metrics["answer_f1"],
        "correct": bool(metrics["exact_match"]),
    }


def translation_fields(example: Pair, output: str) -> Fields:
    score = sentence_chrf(output, example.target)
    return {"expected": example.target, "predicted": output, "score": score}


def token_fields(model: TextModel, row: Row, logits: Tensor) -> Fields:
    """For a window of text: its masked tokens, or else its surest mistake of a next token."""
    positions = np.flatnonzero(row.labels >= 0)
    wanted, logits = row.labels[positions], logits.float()
    totals, (best, best_ids) = logits.logsumexp(-1), logits.max(-1)
    loss = float((totals - logits[range(len(wanted)), wanted]).mean())
    chances, chosen = (best - totals).exp().numpy(force=True), best_ids.numpy(force=True)
    if model.task.continues_text:
        shown = [int(np.argmax(chances + (chosen != wanted)))]
        whole, read = np.append(row.inputs, wanted[-1]), row.inputs[: positions[shown[0]] + 1]
    else:
        shown = list(range(len(wanted)))
        whole, read = np.where(row.labels >= 0, row.labels, row.inputs), row.inputs

    def labels(ids: IdArray) -> str:
        return ", ".join(model.processor.tokens_of_ids([i])[0].label for i in ids[shown].tolist())

    return {
        **{"text": decoded(model, whole), "prompt": decoded(model, read)},
        **{"expected": labels(wanted), "predicted": labels(chosen)},
        **{"probability": float(chances[shown].prod()), "score": perplexity(loss)},
    }


def decoded(model: TextModel, ids: IdArray) -> str:
    """A chat template's special tokens are part of the text. The tokenizer adds any others."""
    tokens, is_chat = model.processor.tokens_of_ids(ids.tolist()), model.task.needs_chat_template
    mask_id = getattr(model.task, "mask_id", None)
    text = "".join(
        token.label if token.special and (is_chat or token.id == mask_id) else token.text
        for token in tokens
    )
    return text if model.task.continues_text else text.strip()

"""Chooses the head to show first, from the weights alone, so that it costs no run of the model.

benchmarks/default_head.py measures these rules against ablation and word alignments.
"""

from collections.abc import Sequence
from statistics import mode

import numpy as np

from viz_transformer.trace import Answer, Floats, Stack, Token, Trace

MAX_ROWS = 48  # of a longer text, evenly spaced rows stand for all
NEIGHBOURS = (-2, -1, 0, 1, 2)  # a head that mostly attends at one of these offsets is positional
MASKS = ("[mask]", "<mask>")
TINY = 1e-12


def choose_head(trace: Trace, name: str, rows: Sequence[int]) -> tuple[int, int]:
    """(layer, head) in a stack of text, given its `answer_rows`."""
    stack = trace.stack(name)
    if name == "cross":
        scores = alignment_scores(stack)
    elif rows:
        scores = answer_scores(stack, rows)
    else:
        scores = link_scores(stack)
    for removed_from, layer, head in trace.removed:
        if removed_from == name:
            scores[layer, head] = -1
    layer, head = divmod(int(scores.argmax()), scores.shape[1])
    return layer, head


def answer_rows(trace: Trace, name: str, answer: Answer | None) -> list[int]:
    """The queries that the answer is read from. In a translator no row stands out."""
    tokens = trace.stack(name).queries
    if answer is None or len(trace.stacks) > 1:
        return []
    match answer.task:
        case "language_model":
            return [len(tokens) - 1]
        case "classification":
            return [len(tokens) - 1 if name == "decoder" else 0]
        case "fill_mask":
            return [i for i, token in enumerate(tokens) if token.label.lower() in MASKS]
        case "question_answering":
            return list(answer.choices)
        case "tagging" if tags := [tag for tag in answer.choices if tag >= 0]:
            outside = mode(tags)  # the tag of most tokens is that of no entity
            return [i for i, tag in enumerate(answer.choices) if tag >= 0 and tag != outside]
    return []


def answer_scores(stack: Stack, rows: Sequence[int]) -> Floats:
    """High for a late head that, where the answer is read, attends sharply to another word."""
    rows = sampled(rows)
    keys = word_keys(stack)
    peaks = (cells(stack, rows, keys) * np.not_equal.outer(rows, keys)).max(axis=-1).mean(axis=-1)
    depth = np.arange(1, len(peaks) + 1)[:, None] / len(peaks)
    return peaks * (1 - positional_share(stack)) * depth


def link_scores(stack: Stack) -> Floats:
    """High for a head that links many different words, other than neighbours."""
    rows, keys = sampled(word_positions(stack.queries)), word_keys(stack)
    is_apart = np.abs(np.subtract.outer(rows, keys)) > 1
    peaks = (cells(stack, rows, keys) * is_apart).max(axis=-2).mean(axis=-1)
    return peaks * (1 - positional_share(stack))


def alignment_scores(stack: Stack) -> Floats:
    """High for a head that has the links between words on which the heads agree.

    A link counts as far as it holds both ways: it is its row's main key, and its key's main row.
    So a sink counts for little. The root favours a head with all links over one with a few.
    """
    rows = sampled(word_positions(stack.predicted or stack.queries))
    weights = cells(stack, rows, word_positions(stack.keys))
    mean = weights.mean(axis=(0, 1))
    both_ways = mean**2 / (mean.sum(axis=0) * mean.sum(axis=1, keepdims=True) + TINY)
    return np.tensordot(np.sqrt(weights), both_ways, 2)


def positional_share(stack: Stack) -> Floats:
    """(layer, head): the mean weight on the strongest of the diagonals near the main one."""
    diagonals = (stack.weights.diagonal(offset, -2, -1) for offset in NEIGHBOURS)
    return np.max([each.mean(axis=-1) for each in diagonals if each.size], axis=0)


def word_positions(tokens: Sequence[Token]) -> list[int]:
    """Without special tokens and punctuation, which are attention sinks, unless that is all."""
    words = [i for i, t in enumerate(tokens) if not t.special and any(map(str.isalnum, t.label))]
    return words or list(range(len(tokens)))


def word_keys(stack: Stack) -> list[int]:
    """Under a causal mask the first token is a sink too, whatever it is."""
    keys, is_causal = word_positions(stack.keys), not stack.mask[:, 0, 1:].any()
    return keys[1:] if is_causal and keys[0] == 0 and keys[1:] else keys


def sampled(rows: Sequence[int]) -> Sequence[int]:
    return rows[:: 1 + (len(rows) - 1) // MAX_ROWS]


def cells(stack: Stack, rows: Sequence[int], keys: Sequence[int]) -> Floats:
    return stack.weights.take(rows, axis=-2).take(keys, axis=-1)

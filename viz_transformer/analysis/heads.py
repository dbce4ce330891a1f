"""Head scores, which find previous-token, induction and other kinds of head from their weights."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viz_transformer.errors import InputError
from viz_transformer.trace import Floats, Head, Stack, Token, Trace

Pattern = NDArray[np.bool_]  # (query, key): the cells that a kind of head would attend to


class RankedHead(NamedTuple):
    stack: str
    layer: int
    head: int
    score: float


def diagonal(stack: Stack, offset: int) -> Pattern:
    return np.eye(len(stack.queries), k=offset, dtype=np.bool_)


def first_token(stack: Stack) -> Pattern:
    pattern = np.zeros(stack.mask.shape[1:], np.bool_)
    pattern[1:, 0] = True  # a decoder's first row has nothing else to attend to
    return pattern


def special_tokens(stack: Stack) -> Pattern:
    is_ordinary = np.array([not token.special for token in stack.queries])
    return is_ordinary[:, None] & np.array([token.special for token in stack.keys])


def duplicates(stack: Stack) -> Pattern:
    """In A B … A, the second A attends to the first."""
    ids = np.array([token.id for token in stack.keys])
    ordinary = np.array([not (token.special or token.unknown) for token in stack.keys])
    return np.tril((ids[:, None] == ids) & ordinary, -1)


def induction(stack: Stack) -> Pattern:
    """In A B … A, the second A attends to B, the token that followed it last time."""
    # The last column of `duplicates` is empty, so nothing wraps around. In A A, B would be itself.
    return np.tril(np.roll(duplicates(stack), 1, axis=1), -1)


PATTERNS: dict[str, Callable[[Stack], Pattern]] = {
    "previous": lambda stack: diagonal(stack, -1),
    "next": lambda stack: diagonal(stack, 1),
    "self": lambda stack: diagonal(stack, 0),
    "first": first_token,
    "special": special_tokens,
    "duplicate": duplicates,
    "induction": induction,
}
SCORES = (*PATTERNS, "entropy", "distance")
CROSS_SCORES = ("first", "special", "entropy")  # the others compare positions in one sequence
NEEDS_REPEATS = ("duplicate", "induction")
DOMINANT_SCORE = 0.5
SPARSE = 0.03  # up to this share of the cells, picking them out beats reading all


def text_score_names(stack_name: str) -> tuple[str, ...]:
    return CROSS_SCORES if stack_name == "cross" else SCORES


def is_text(trace: Trace, stack_name: str) -> bool:
    """Whether the keys are words, and not patches, audio frames or a detector's queries."""
    last = trace.stack(stack_name).keys[-1]
    return not (last.patch or last.seconds is not None or (trace.photo and "cross" in trace.stacks))


def score_names(trace: Trace, stack_name: str) -> tuple[str, ...]:
    if is_text(trace, stack_name):
        return text_score_names(stack_name)
    keys = trace.stack(stack_name).keys
    if stack_name == "cross":
        return ("entropy",)
    has_coordinates = keys[-1].patch or keys[-1].seconds is not None
    return (
        "self",
        *["special"] * keys[0].special,
        "entropy",
        *(["distance"] if has_coordinates else []),
    )


def distances(tokens: Sequence[Token]) -> Floats:
    """(query, key), in tokens, patches or seconds. [CLS] is no distance from any patch."""
    coordinates: list[Sequence[float]] = [(index,) for index in range(len(tokens))]
    if tokens[-1].patch:
        coordinates = [token.patch or (np.nan, np.nan) for token in tokens]
    elif tokens[-1].seconds is not None:
        coordinates = [(token.seconds or 0,) for token in tokens]
    points = np.array(coordinates, np.float32)
    return np.nan_to_num(np.linalg.norm(points[:, None] - points, axis=-1))


def head_scores(stack: Stack, score: str) -> Floats:
    """(layer, head). A pattern's score is its share of the weight, in the rows that have it."""
    return scores_and_rows(stack, score)[0]


def scores_and_rows(stack: Stack, score: str) -> tuple[Floats, int]:
    """`head_scores`, and the number of rows that they are a mean of."""
    if score == "entropy":
        tiny = np.finfo(np.float32).tiny
        return mean_over_rows(stack, lambda layer: -np.log(layer + tiny)), len(stack.queries)
    if score == "distance":
        apart = distances(stack.keys)
        return mean_over_rows(stack, lambda layer: apart), len(stack.queries)
    pattern = PATTERNS[score](stack)
    queries, keys = pattern.nonzero()
    if len(queries) < SPARSE * pattern.size:
        total = stack.weights[:, :, queries, keys].sum(axis=-1)
    else:
        total = np.einsum("lhqk,qk->lh", stack.weights, pattern.astype(np.float32))
    rows = int(pattern.any(axis=1).sum())
    return total / max(rows, 1), rows


def mean_over_rows(stack: Stack, value: Callable[[Floats], Floats]) -> Floats:
    """The expectation of `value` under each row's weights. A layer at a time, to save memory."""
    totals = [np.vecdot(layer, value(layer)).mean(axis=-1) for layer in stack.weights]
    return np.stack(totals)


def checked_scores(trace: Trace, stack_name: str, score: str) -> Floats:
    stack = trace.stack(*scored_stacks(trace, score, stack_name))
    if score in NEEDS_REPEATS and not duplicates(stack).any():
        raise InputError("errors.no_repeats", "sort", score=score)
    return head_scores(stack, score)


class MeanScores:
    """One score of one stack's heads over many inputs, as in Clark et al. (2019).

    Every query counts once, so a long input weighs more than a short one.
    """

    def __init__(self, score: str, shape: tuple[int, int]) -> None:
        self.score, self.total, self.rows = score, np.zeros(shape), 0

    def add(self, stack: Stack) -> Floats | None:
        """Returns this input's own scores, or None if no row of it has the pattern."""
        scores, rows = scores_and_rows(stack, self.score)
        self.total += rows * scores.astype(np.float64)
        self.rows += rows
        return scores if rows else None

    @property
    def mean(self) -> Floats:
        return (self.total / max(self.rows, 1)).astype(np.float32)


def rank_heads(
    traces: Trace | Iterable[Trace], score: str, stack: str | None = None
) -> list[RankedHead]:
    """Highest score first, over one stack or all to which the score applies.

    Of many traces of one model, only one is held at a time, so a generator may be of any length.
    """
    means: dict[str, MeanScores] = {}
    model = None
    for trace in traces if isinstance(traces, Iterable) else [traces]:
        if not isinstance(trace, Trace):
            raise InputError("report.not_a_trace", "traces", kind=type(trace).__name__)
        if model is None:
            model, removed = (trace.model, trace.shapes, trace.removed), trace.removed
            names = scored_stacks(trace, score, stack)
            means = {name: MeanScores(score, trace.shapes[name]) for name in names}
        elif model != (trace.model, trace.shapes, trace.removed):
            raise InputError("report.mixed_models", "traces", first=model[0], other=trace.model)
        for name, mean in means.items():
            mean.add(trace.stack(name))
    if model is None:
        raise InputError("report.no_traces", "traces")
    found = {name: m.mean for name, m in means.items() if m.rows or score not in NEEDS_REPEATS}
    if not found:
        raise InputError("errors.no_repeats", "sort", score=score)
    return ranked(found, removed)


def scored_stacks(trace: Trace, score: str, stack: str | None) -> list[str]:
    candidates = [stack] if stack else trace.stacks
    if names := [name for name in candidates if score in score_names(trace, name)]:
        return names
    possible = ", ".join(score_names(trace, candidates[0]))
    raise InputError("errors.no_such_score", "sort", score=score, scores=possible)


def ranked(by_stack: Mapping[str, Floats], removed: Sequence[Head]) -> list[RankedHead]:
    heads = [
        RankedHead(name, layer, head, float(value))
        for name, scores in by_stack.items()
        for (layer, head), value in np.ndenumerate(scores)
        if (name, layer, head) not in removed
    ]
    return sorted(heads, key=lambda head: -head.score)


def dominant_patterns(stack: Stack, stack_name: str) -> dict[tuple[int, int], str]:
    """The pattern of each (layer, head) that puts most of its weight on one."""
    names: Sequence[str] = [name for name in text_score_names(stack_name) if name in PATTERNS]
    scores = np.stack([head_scores(stack, name) for name in names])
    best = scores.argmax(axis=0)
    clear = np.argwhere(scores.max(axis=0) > DOMINANT_SCORE).tolist()
    return {(layer, head): names[best[layer, head]] for layer, head in clear}

"""The logit lens (nostalgebraist, 2020): what a model would predict if it stopped after a layer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.explain.lens_states import (
    HiddenStates,
    first_decision,
    log_probabilities,
    with_lens,
)
from viz_transformer.explain.result import Progress, Result
from viz_transformer.models import limits
from viz_transformer.models.base import Model
from viz_transformer.models.experiments.output_logits import window
from viz_transformer.models.experiments.rerun import with_fast_layers
from viz_transformer.models.text import TextModel
from viz_transformer.strings import Message
from viz_transformer.tasks.base import OUTCOMES_SHOWN
from viz_transformer.trace import CHARACTER_BYTES, Floats, Outcome, Token

MAX_LOGITS = 16_000_000  # at a time. All of GPT-2's for 1,024 tokens would take 2.7 GB
# The columns of the tasks that decide for the whole text, and not at each position
DECISIONS = {"classification": ("class",), "question_answering": ("start", "end")}


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One option at one position, through the layers."""

    position: int
    option: int  # its id
    token: Token
    ranks: NDArray[np.int64]  # (depth,); 1 is the most probable
    probabilities: Floats  # (depth,)
    notes: tuple[Message, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """The most probable options everywhere. Depth 0 is before layer 0, and depth 1 after it."""

    model: str
    task: str
    tokens: tuple[Token, ...]  # that head the columns
    positions: range  # of the columns that were computed: all, unless they were capped
    ids: NDArray[np.int64]  # (depth, column, option), the most probable first
    probabilities: Floats  # (depth, column, option)
    options: Sequence[Mapping[int, Token]]  # for each column, what its ids stand for
    notes: tuple[Message, ...]

    @property
    def inputs(self) -> list[str]:
        return [self.tokens[position].label for position in self.positions]

    def top(self, depth: int, position: int) -> list[Outcome]:
        """Both may count from the end: `top(-1, -1)` is the final prediction of the last token."""
        column = position if position < 0 else self.positions.index(position)
        labels = (self.options[column][option].label for option in self.ids[depth, column])
        return list(map(Outcome, labels, self.probabilities[depth, column].tolist()))

    @property
    def nbytes(self) -> int:
        return 100 * self.ids.size  # about, with the options' tokens

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model!r}, probabilities={self.probabilities.shape})"


@dataclass(frozen=True, eq=False, repr=False)
class Lens(Predictions, Result):
    kind = "lens"
    chosen: Trajectory
    final: Trajectory  # of the model's own prediction at the same position


def lens(
    any_model: Model,
    text: str,
    pair: str | None = None,
    target: str | None = None,
    position: int | None = None,
    token: str | int | None = None,
    progress: Progress | None = None,
) -> Lens:
    model = with_lens(any_model)
    hidden = HiddenStates.of_text(model, text, pair, target)
    if position is not None:  # before the long work
        checked_position(position, range(len(column_tokens(model, hidden))))
    return follow(model, hidden, predict(model, hidden, progress), position, token)


def predict(
    model: TextModel,
    hidden: HiddenStates,
    progress: Progress | None = None,
    max_positions: int | None = None,
) -> Predictions:
    """A few positions at a time. Those kept by `max_positions` lie around the answer's."""
    tokens, fast = column_tokens(model, hidden), with_fast_layers(model)
    positions = window(first_decision(model, hidden), max_positions or len(tokens), len(tokens))
    step = len(positions)
    if model.task.scores_vocabulary:
        step = max(1, MAX_LOGITS // (len(hidden.states) * model.backend.vocab_size))
    tops = []
    for done in range(0, len(positions), step):
        if progress:
            progress(done, len(positions))
        tops.append(most_probable(log_probabilities(fast, hidden, positions[done : done + step])))
    log_probs, ids = (torch.cat(parts, dim=1) for parts in zip(*tops, strict=True))
    options = [
        option_tokens(model, hidden, position, ids[:, column].unique().tolist())
        for column, position in enumerate(positions)
    ]
    name, task, probabilities = model.info.name, model.info.task, log_probs.exp().numpy()
    return Predictions(
        name, task, tokens, positions, ids.numpy(), probabilities, options, hidden.notes
    )


def most_probable(log_probs: Tensor) -> tuple[Tensor, Tensor]:
    possible = int(log_probs[0, 0].isfinite().sum())  # a span lies in the passage
    return log_probs.topk(min(OUTCOMES_SHOWN, possible))


def follow(
    model: TextModel,
    hidden: HiddenStates,
    found: Predictions,
    position: int | None = None,
    token: str | int | None = None,
) -> Lens:
    """Adds the trajectory of `token` at `position`. By default it is that of the answer."""
    if position is None:
        position = default_position(model, hidden, found)
    at = checked_position(position, found.positions)
    log_probs = log_probabilities(with_fast_layers(model), hidden, range(at, at + 1))[:, 0]

    def trajectory(option: int, notes: tuple[Message, ...] = ()) -> Trajectory:
        own = log_probs[:, option]
        ranks = 1 + (log_probs > own[:, None]).sum(dim=-1)
        named = option_tokens(model, hidden, at, [option])[option]
        return Trajectory(at, option, named, ranks.numpy(), own.exp().numpy(), notes)

    final = trajectory(int(found.ids[-1, found.positions.index(at), 0]))
    chosen = final if token is None else trajectory(*find(model, hidden, token, log_probs[-1]))
    return Lens(**vars(found), chosen=chosen, final=final)


def default_position(model: TextModel, hidden: HiddenStates, found: Predictions) -> int:
    """Where the answer is read. Among many, the one whose prediction takes the most layers."""
    if model.task.decision_positions(hidden.tokens):
        return first_decision(model, hidden)
    best, sureness = found.ids[..., 0], found.probabilities[-1, :, 0]
    return found.positions[int(((best != best[-1]).sum(axis=0) + sureness).argmax())]


def checked_position(position: int, positions: range) -> int:
    if not isinstance(position, Integral) or not (
        position in positions or -len(positions) <= position < 0
    ):
        raise InputError(
            "lens.no_such_position", "position", first=positions[0], last=positions[-1]
        )
    return positions[position] if position < 0 else int(position)


def column_tokens(model: TextModel, hidden: HiddenStates) -> tuple[Token, ...]:
    return tuple(Token(-1, name) for name in DECISIONS.get(model.info.task, ())) or hidden.tokens


def option_tokens(
    model: TextModel, hidden: HiddenStates, position: int, options: Iterable[int]
) -> dict[int, Token]:
    """An option is a label, a token of the vocabulary, or for a span a position."""
    if model.task.has_labels:
        return {option: Token(option, model.task.labels[option]) for option in options}
    if not model.task.scores_vocabulary:
        return {option: hidden.source[option] for option in options}
    # The tokens before it tell whether it continues a word, or a character.
    end = position + model.task.generates
    before = [token.id for token in hidden.tokens[max(0, end - CHARACTER_BYTES + 1) : end]]
    return {option: model.processor.tokens_of_ids([*before, option])[-1] for option in options}


def find(
    model: TextModel, hidden: HiddenStates, token: str | int, final: Tensor
) -> tuple[int, tuple[Message, ...]]:
    """The option that `token` names, with any note. Of several, the most probable in `final`."""
    spellings: list[Sequence[int]] = []
    if isinstance(token, Integral):
        spellings = [[int(token)]] if 0 <= int(token) < len(final) else []
    else:
        limits.check_is_str(token, "token")
        spellings = spellings_of(model, hidden, str(token)[:100], len(final))
    if not (possible := [ids for ids in spellings if final[ids[0]].isfinite()]):
        raise InputError("lens.no_such_option", "token", token=str(token)[:40])
    ids = min(possible, key=lambda ids: (len(ids), -final[ids[0]]))
    note = Message("lens.first_token", text=str(token).strip()[:40], count=len(ids))
    return ids[0], (note,) if len(ids) > 1 else ()


def spellings_of(
    model: TextModel, hidden: HiddenStates, text: str, options: int
) -> list[Sequence[int]]:
    if not model.task.scores_vocabulary:
        named = option_tokens(model, hidden, 0, range(options)).items()
        return [[i] for i, option in named if option.label.casefold() == text.strip().casefold()]
    if text.strip():
        limits.check_text(text, "token")
    # Whoever types "Paris" may mean " Paris", which is another token.
    texts = [text, f" {text}"] if text[:1].strip() else [text]
    every = [model.processor.prefix_ids(each) for each in texts]
    return [ids for ids in every if ids and max(ids) < options and is_known(model, ids)]


def is_known(model: TextModel, ids: Sequence[int]) -> bool:
    return not any(token.unknown for token in model.processor.tokens_of_ids(ids))

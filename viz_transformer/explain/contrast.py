"""`Contrast`: a text, and the two answers whose logit difference is to be explained.

Why "Mary" and not "John"? Their logits' difference is the log of how many times likelier the first
is. Unlike a probability, it ignores whatever raises both alike, such as expecting some name.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Integral

import torch
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.explain.contrast_options import Option, Options, Word, occurrences
from viz_transformer.explain.contrast_texts import (
    Input,
    Reading,
    check_comparable,
    greedy_output,
    read,
)
from viz_transformer.models.base import Model
from viz_transformer.models.experiments.rerun import with_fast_layers
from viz_transformer.models.text import TextModel, text_model
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Token

OUTSIDE = "O"  # the tag of a token that belongs to no entity


@dataclass(frozen=True, eq=False)
class Contrast:
    clean: Reading
    corrupt: Reading | None  # only patching needs it
    decision: int  # the row of logits: which output token, tag, [MASK], or end of a span
    decisions: Sequence[Text]  # a name for each that the answer has
    answer: Option
    against: Option | None  # None where a logit has no rival: a number, or a label's own sigmoid
    output: Sequence[Token]  # a translator's own, on which its decoder is teacher-forced
    notes: Sequence[Message]

    @property
    def options(self) -> list[int]:
        return [option.number for option in (self.answer, self.against) if option]

    def measure(self, logits: Tensor) -> Tensor:
        """(copy, decision, option) logits → (copy,) logit differences"""
        chosen = logits[:, self.decision, self.options].float()
        if not chosen.isfinite().all():  # a span can begin only in the passage
            raise InputError("heads.impossible_answer", "answer")
        return chosen[:, 0] - chosen[:, 1:].sum(-1)


@torch.inference_mode()
def find_contrast(
    any_model: Model,
    text: Input,
    corrupt: Input | None = None,
    answer: Word = None,
    against: Word = None,
    decision: int | None = None,
    start_token: bool = False,
) -> Contrast:
    """By default, the model's own answer against the one that `corrupt` favours, or the next."""
    model = text_model(any_model)
    model.check_has_answer()
    model.check_takes_hooks()
    readings = [read(model, text, start_token)]
    tokens = readings[0].tokens
    if model.task.decision_positions(tokens) == []:
        raise InputError("hub.needs_mask", "text", mask=model.info.mask_token)
    if corrupt is not None:
        readings.append(read(model, corrupt, start_token, "corrupt"))
        check_comparable(model, tokens, readings[1].tokens)
    shifted, output = greedy_output(model, tokens) if model.task.is_seq2seq else ([], [])

    @cache
    def probabilities() -> Tensor:
        """(text, decision, option). A contrast that is given in full never needs them."""
        fast = with_fast_layers(model)
        logits = [fast.logits([each.tokens], shifted or each.decoder_tokens) for each in readings]
        return model.task.log_probabilities(torch.cat(logits)).exp().cpu()

    decisions = decision_names(model, tokens, output)
    if decision is None:
        written = occurrences(output, answer) if isinstance(answer, str) else []
        decision = written[0] if written else 0
        if not written and len(decisions) > 1:
            decision = telling_decision(model, output or tokens, probabilities())
    if not isinstance(decision, Integral) or decision not in range(len(decisions)):
        raise InputError("heads.no_such_decision", "decision", last=len(decisions) - 1)
    own = output[decision] if output else None
    options = Options(model, tokens, own, lambda: probabilities()[:, decision])
    first, second = options.choose(answer, against)
    if output:  # the tokens after it cannot affect this one
        readings = [each._replace(decoder_tokens=shifted[: decision + 1]) for each in readings]
    notes = [*model.info.notes, *options.notes]
    if unknown := {t.label: None for each in readings for t in each.tokens if t.unknown}:
        notes.append(Message("notes.unknown_tokens", tokens=" ".join(unknown)))
    other = readings[1] if corrupt is not None else None
    return Contrast(readings[0], other, int(decision), decisions, first, second, output, notes)


def decision_names(
    model: TextModel, tokens: Sequence[Token], output: Sequence[Token]
) -> Sequence[Text]:
    task = model.info.task
    if output or task == "tagging":
        return [token.label for token in output or tokens]
    if task == "question_answering":
        return [Message("heads.span_start"), Message("heads.span_end")]
    masks = model.task.decision_positions(tokens) if task == "fill_mask" else None
    return [f"{model.info.mask_token} {n + 1}" for n in range(len(masks))] if masks else [""]


def telling_decision(model: TextModel, tokens: Sequence[Token], probabilities: Tensor) -> int:
    """The first that a corrupt text changes, or else moves most. Without one, the first entity."""
    count = probabilities.size(1)
    is_by_token = model.task.is_seq2seq or model.info.task == "tagging"
    usual = [i for i in range(count) if not (is_by_token and tokens[i].special)] or [0]
    choices = probabilities.argmax(-1).tolist()
    if len(choices) == 1:
        tags = model.task.labels
        return next((i for i in usual if tags and tags[choices[0][i]] != OUTSIDE), usual[0])
    moved = (probabilities[0] - probabilities[1]).abs().sum(-1).tolist()
    changed = (i for i in usual if choices[0][i] != choices[1][i])
    return next(changed, max(usual, key=moved.__getitem__))

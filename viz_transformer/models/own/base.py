"""What the four kinds of our own models share: reading text, and recording a forward pass."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from viz_transformer.errors import InputError
from viz_transformer.models.base import Info, Model
from viz_transformer.models.checkpoint import Checkpoint
from viz_transformer.models.cleaning import CLEANERS
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.vocabulary import PAD
from viz_transformer.nn import Observer, observing
from viz_transformer.strings import Message
from viz_transformer.trace import Answer, Stack, Task, Token, Trace

PREDICT_BATCH = 64


@dataclass(frozen=True)
class Run:
    stacks: dict[str, Stack]
    answer: Answer
    notes: tuple[Message, ...] = ()


class OwnModel(Model):
    task: ClassVar[Task]
    stack_names: ClassVar[tuple[str, ...]]
    before: ClassVar[tuple[int, ...]] = ()  # the special tokens around the text
    after: ClassVar[tuple[int, ...]] = ()

    def __init__(self, name: str, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.network, self.vocabulary = checkpoint.network, checkpoint.vocabulary
        config = self.network.config
        self.info = Info(
            name,
            self.task,
            dict.fromkeys(self.stack_names, (config.layers, config.heads)),
            config.max_length,
            sum(parameter.nbytes for parameter in self.network.parameters()),
        )

    @abstractmethod
    def run(
        self, tokens: list[Token], target: str | Sequence[int] | None, recorder: Recorder
    ) -> Run:
        """Answer, with `recorder.record` observing exactly one forward pass."""

    def trace(
        self,
        text: str,
        *,
        pair: str | None = None,
        target: str | Sequence[int] | None = None,
        ablate: Iterable[tuple[str, int, int]] = (),
        capture: bool | Collection[str] = False,
        observers: Sequence[Observer] = (),
    ) -> Trace:
        if pair:
            raise InputError("errors.no_pair", "pair", model=self.info.name)
        if target and "decoder" not in self.stack_names:
            raise InputError("errors.no_target", "target", model=self.info.name)
        tokens = self.read(text)
        recorder = Recorder(self.info.stacks, ablate, capture)
        changers = [*observers, recorder.switch_off] if recorder.ablated else observers
        with torch.inference_mode(), observing(*changers):
            run = self.run(tokens, target, recorder)
        notes = (*reading_notes(text, tokens, run.stacks.values()), *run.notes)
        return Trace(
            self.info.name,
            text,
            run.stacks,
            run.answer,
            recorder.ablated,
            notes,
            recorder.internals,
        )

    def read(self, text: str) -> list[Token]:
        """The tokens that the network gets for `text`, special ones included."""
        self.check_text(text)
        cleaned = CLEANERS[self.checkpoint.text.source](text)
        self.check_text(cleaned)
        special = self.vocabulary.tokens_of_ids
        tokens = special(self.before) + self.vocabulary.tokens(cleaned) + special(self.after)
        self.check_length(len(tokens))
        return tokens

    def batch(self, rows: Sequence[Sequence[Token]]) -> Tensor:
        """(batch, length) ids on the network's device, padded on the right."""
        ids = [torch.tensor([token.id for token in row]) for row in rows]
        padded = pad_sequence(ids, batch_first=True, padding_value=PAD)
        return padded.to(self.network.embedding.weight.device)


def reading_notes(text: str, tokens: Sequence[Token], stacks: Iterable[Stack]) -> list[Message]:
    notes = []
    read = "".join(token.text for token in tokens).strip()
    if read.split() != text.split():
        notes.append(Message("notes.read_as", text=read))
    unknown = {key.label: None for stack in stacks for key in stack.keys if key.unknown}
    if unknown:
        notes.append(Message("notes.unknown_tokens", tokens=" ".join(unknown)))
    return notes

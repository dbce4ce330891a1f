"""A small student learns from a teacher's probabilities (Hinton et al., 2015)."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from viz_transformer import nn
from viz_transformer.models.base import Model
from viz_transformer.models.native.base import OwnModel
from viz_transformer.training import losses
from viz_transformer.training.batches import IGNORED, Row, by_length
from viz_transformer.training.examples import Example, Splits
from viz_transformer.training.learners import as_learner
from viz_transformer.training.learners.base import Learner
from viz_transformer.training.learners.scratch import fitted_config, new_vocabulary, untrained
from viz_transformer.training.loop import Trainer
from viz_transformer.training.rows import make_rows
from viz_transformer.training.scoring import spread
from viz_transformer.training.settings import Settings

MOST_REMEMBERED = 100_000_000  # of the teacher's logits, 4 bytes each


def new_student(teacher: Model, data: Splits, settings: Settings) -> Learner:
    """Its outputs are the teacher's, one for one: the same classes, or the same tokens."""
    preset = nn.PRESETS[settings.model]
    if isinstance(teacher, OwnModel):
        vocabulary, text, shape = (
            teacher.vocabulary,
            teacher.checkpoint.text,
            teacher.network.config,
        )
        preset = replace(preset, positions=shape.positions, max_length=shape.max_length)
    else:
        vocabulary, text = new_vocabulary(data, settings)
        text = replace(text, labels=as_learner(teacher, "classification").labels)
    return untrained(fitted_config(preset, data, settings, vocabulary, text), vocabulary, text)


class Distiller(Trainer):
    """With a `weight` of 0, this is the same student, from the same first weights, trained alone.

    `answers` is how many training examples keep their answer. The others are mere text: the
    teacher answers them for its student, and a student alone has no use for them.
    """

    def __init__(
        self,
        teacher: Model,
        data: Splits,
        settings: Settings,
        temperature: float = 2.0,
        weight: float = 0.7,
        device: str = "auto",
        answers: int | None = None,
    ) -> None:
        given = spread(data.train, answers)
        read = data if weight else Splits(given, data.dev)
        super().__init__(read, settings, device, lambda: new_student(teacher, data, settings))
        self.teacher = as_learner(teacher, data.task)
        self.temperature, self.weight = temperature, weight
        mine = self.rows.rows
        # A Hugging Face teacher reads the same texts, but cuts them into tokens of its own.
        its = (
            mine
            if isinstance(teacher, OwnModel)
            else make_rows(self.teacher, self.rows.examples).rows
        )
        self.teachers_row = dict(zip(map(id, mine), its, strict=True))
        self.options = teacher.intermediates.logits
        self.remembered: dict[int, Tensor] = {}
        if len(given) < len(read.train):
            self.answer_all_but(set(given), teacher)

    def answer_all_but(self, given: set[Example], teacher: Model) -> None:
        """The teacher's best answer takes the place of the right one, which no student sees."""
        rows, examples = self.rows.rows, self.rows.examples
        unanswered = [index for index, example in enumerate(examples) if example not in given]
        if teacher.info.task == "translation":  # as in Kim and Rush (2016)
            written = teacher.predict([examples[index].text for index in unanswered])
            for index, ids in zip(unanswered, self.student.target_ids(written), strict=True):
                row = Row(rows[index].inputs, np.array(ids[: self.student.max_length]))
                rows[index] = self.teachers_row[id(row)] = row
            return
        for indices in by_length(rows, unanswered, self.plan.batch_size):
            asked = [rows[index] for index in indices]
            for row, logits in zip(asked, self.ask(asked), strict=True):
                np.copyto(row.labels, logits.argmax(-1).cpu().numpy(), where=row.labels != IGNORED)

    def ask_ahead(self, is_stopped: Callable[[], bool] = lambda: False) -> None:
        """The teacher's answers never change, so ask once if a row will come up several times."""
        rows, plan = self.rows.rows, self.plan
        fits = self.options * sum(len(row.labels) for row in rows) <= MOST_REMEMBERED
        if not (self.weight and fits and 2 * len(rows) <= plan.steps * plan.batch_size):
            return
        for indices in by_length(rows, range(len(rows)), plan.batch_size):
            if is_stopped():
                return
            asked = [rows[index] for index in indices]
            self.remembered.update(zip(map(id, asked), self.ask(asked), strict=True))

    @torch.no_grad()
    def ask(self, rows: Sequence[Row]) -> list[Tensor]:
        """(label, option) logits for each row."""
        if all(id(row) in self.remembered for row in rows):
            return [self.remembered[id(row)] for row in rows]
        batch = self.teacher.batch([self.teachers_row[id(row)] for row in rows])
        logits = self.teacher.logits(batch).to(self.device)
        return [each[: len(row.labels)] for row, each in zip(rows, logits, strict=True)]

    def objective(
        self, hard: Tensor, logits: Tensor, labels: Tensor, rows: Sequence[Row]
    ) -> Tensor:
        if not self.weight:
            return hard
        taught = pad_sequence(self.ask(rows), batch_first=True)
        taught = taught.repeat(len(logits) // len(taught), 1, 1)  # R-Drop reads each row twice
        soft = losses.distillation(logits, taught, labels, self.temperature)
        return (1 - self.weight) * hard + self.weight * soft

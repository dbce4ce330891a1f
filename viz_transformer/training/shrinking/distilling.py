"""Knowledge distillation: a student learns a teacher's probabilities (Hinton et al., 2015)."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from viz_transformer import nn
from viz_transformer.models.base import Model
from viz_transformer.models.native.model import NativeModel
from viz_transformer.nn import losses
from viz_transformer.tasks.tokenization import IGNORED, Row
from viz_transformer.training.batches import batch_logits, by_length, collate, encode
from viz_transformer.training.evaluation import evenly_spaced, model_for_task
from viz_transformer.training.examples import Example, Splits
from viz_transformer.training.learners.base import Learner
from viz_transformer.training.learners.native import new_vocabulary, untrained
from viz_transformer.training.loop import Trainer
from viz_transformer.training.settings import Settings

MAX_CACHED_LOGITS = 100_000_000  # 4 bytes each


def new_student(teacher: Model, data: Splits, settings: Settings) -> Learner:
    """Its outputs are the teacher's, one for one: the same classes, or the same tokens."""
    preset = nn.PRESETS[settings.model]
    if isinstance(teacher, NativeModel):
        vocabulary, text = teacher.checkpoint.vocabulary, teacher.checkpoint.text
        shape = teacher.network.config
        preset = replace(preset, positions=shape.positions, max_length=shape.max_length)
    else:
        vocabulary, text = new_vocabulary(data, settings)
        text = replace(text, labels=list(model_for_task(teacher, "classification").task.labels))
    return untrained(preset, data, settings, vocabulary, text)


class Distiller(Trainer):
    """With a `weight` of 0, this is the same student, from the same first weights, trained alone.

    `labelled` is how many training examples keep their label or target. The others get
    pseudo-labels, the teacher's predictions, and a student that trains alone has no use for them.
    """

    def __init__(
        self,
        teacher: Model,
        data: Splits,
        settings: Settings,
        temperature: float = 2.0,
        weight: float = 0.7,
        device: str = "auto",
        labelled: int | None = None,
    ) -> None:
        with_labels = evenly_spaced(data.train, labelled)
        used = data if weight else Splits(with_labels, data.dev)
        super().__init__(used, settings, device, lambda: new_student(teacher, data, settings))
        self.teacher = model_for_task(teacher, data.task)
        self.temperature, self.weight = temperature, weight
        rows = teacher_rows = self.rows.rows
        if not isinstance(teacher, NativeModel):  # the same texts, in tokens of its own
            teacher_rows = encode(self.teacher, self.rows.examples).rows
        self.teacher_row = dict(zip(map(id, rows), teacher_rows, strict=True))
        self.output_size = teacher.intermediates.logits
        self.cache: dict[int, Tensor] = {}
        if len(with_labels) < len(used.train):
            self.pseudo_label(set(with_labels), teacher)

    def pseudo_label(self, labelled: set[Example], teacher: Model) -> None:
        """For the other examples, the teacher's prediction replaces the label or target."""
        student, rows, examples = self.student, self.rows.rows, self.rows.examples
        unlabelled = [index for index, example in enumerate(examples) if example not in labelled]
        if teacher.task.is_seq2seq:  # sequence-level distillation (Kim and Rush, 2016)
            texts = teacher.predict([examples[index].text for index in unlabelled])
            for index, ids in zip(unlabelled, student.processor.encode_targets(texts), strict=True):
                row = Row(rows[index].inputs, np.array(ids[: student.backend.max_length]))
                rows[index] = self.teacher_row[id(row)] = row
            return
        for indices in by_length(rows, unlabelled, self.plan.batch_size):
            batch = [rows[index] for index in indices]
            for row, logits in zip(batch, self.teacher_logits(batch), strict=True):
                np.copyto(row.labels, logits.argmax(-1).cpu().numpy(), where=row.labels != IGNORED)

    def cache_teacher_logits(self, should_stop: Callable[[], bool] = lambda: False) -> None:
        """They never change, so compute them once if a row will come up several times."""
        rows, plan = self.rows.rows, self.plan
        fits = self.output_size * sum(len(row.labels) for row in rows) <= MAX_CACHED_LOGITS
        if not (self.weight and fits and 2 * len(rows) <= plan.steps * plan.batch_size):
            return
        for indices in by_length(rows, range(len(rows)), plan.batch_size):
            if should_stop():
                return
            batch = [rows[index] for index in indices]
            self.cache.update(zip(map(id, batch), self.teacher_logits(batch), strict=True))

    @torch.no_grad()
    def teacher_logits(self, rows: Sequence[Row]) -> list[Tensor]:
        """For each row, (position, class or token)."""
        if all(id(row) in self.cache for row in rows):
            return [self.cache[id(row)] for row in rows]
        batch = collate(self.teacher, [self.teacher_row[id(row)] for row in rows])
        logits = batch_logits(self.teacher, batch).to(self.device)
        return [each[: len(row.labels)] for row, each in zip(rows, logits, strict=True)]

    def objective(
        self, hard: Tensor, logits: Tensor, labels: Tensor, rows: Sequence[Row]
    ) -> Tensor:
        if not self.weight:
            return hard
        targets = pad_sequence(self.teacher_logits(rows), batch_first=True)
        targets = targets.repeat(len(logits) // len(targets), 1, 1)  # R-Drop reads each row twice
        soft = losses.distillation(logits, targets, labels, self.temperature)
        return (1 - self.weight) * hard + self.weight * soft

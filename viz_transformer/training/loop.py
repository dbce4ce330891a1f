"""The training loop. Whoever drives it decides when to evaluate, save and stop."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from viz_transformer.data.augmentation import augment
from viz_transformer.errors import InputError
from viz_transformer.models.devices import pick_device
from viz_transformer.strings import Message
from viz_transformer.training import losses
from viz_transformer.training.batches import BatchSampler, Row, label_count, micro_batches
from viz_transformer.training.examples import Splits
from viz_transformer.training.learners import make_learner
from viz_transformer.training.learners.base import Learner
from viz_transformer.training.precision import mixed_precision
from viz_transformer.training.rehearsal import Rehearsal, can_rehearse
from viz_transformer.training.resume_state import read_state, write_state
from viz_transformer.training.rows import make_rows
from viz_transformer.training.scoring import Scorer, Scores
from viz_transformer.training.settings import FEW_EXAMPLES, Settings, completed, make_plan

# A CPU gains no speed from more at once, and the activations would fill its memory.
MICRO_BATCH_TOKENS = 2048


@dataclass(frozen=True)
class TrainingProgress:
    """The loss and the norm are means over the steps of one `advance`."""

    step: int
    loss: float  # plain cross-entropy, so that it compares with the held-out loss
    learning_rate: float
    gradient_norm: float  # before clipping
    samples: int  # rows read in these steps


class Trainer:
    """The same data and settings give the same weights on a CPU, however the steps are taken.

    Between calls, `learner` holds what has been learned so far, with dropout off.
    """

    def __init__(
        self,
        data: Splits,
        settings: Settings,
        device: str = "auto",
        build: Callable[[], Learner] | None = None,  # in place of the model that `settings` names
    ) -> None:
        self.device = pick_device(device)
        with self.own_randomness():
            torch.manual_seed(settings.seed)
            self.student = build() if build else make_learner(data, settings)
        self.student.network.to(self.device)
        self.learner = copy.deepcopy(self.student) if settings.averaging else self.student
        self.rows = rows = make_rows(self.student, augment(data.train, settings), overlapping=True)
        self.scorer = Scorer(self.learner, data.dev)
        held_out = (Message("training.held_out", note=note) for note in self.scorer.notes)
        self.notes = (*self.student.notes, *rows.notes, *held_out)
        lengths = [len(row.inputs) for row in rows.rows]
        self.plan = make_plan(
            settings,
            self.student.start,
            self.student.width,
            lengths,
            language_model=data.task == "language_model",
            keeps_task=not self.student.untrained_head,
            can_rehearse=can_rehearse(self.student, settings),
        )
        self.rehearsal = None
        if self.plan.rehearsal:
            self.rehearsal = Rehearsal(self.student, data, settings.seed)
            self.notes += (Message("training.rehearses", weight=self.plan.rehearsal),)
        # A few examples are to be learnt by heart, which dropout only slows.
        self.dropout = not (self.rehearsal and len(lengths) < FEW_EXAMPLES)
        self.settings = completed(settings, self.plan)
        self.batches = BatchSampler(rows.rows, self.plan.batch_size, settings.seed)
        self.parameters = list(self.student.trainable().values())
        self.averages = list(self.learner.trainable().values())
        self.optimizer = adamw(self.student, settings.weight_decay)
        self.step = 0

    @property
    def finished(self) -> bool:
        return self.step >= self.plan.steps

    def advance(self, steps: int = 1) -> TrainingProgress:
        """Train for `steps` more, or to the end. A GPU is waited for only once, after the last."""
        if self.finished or steps < 1:
            raise ValueError("there is no step to take")
        measured, samples = [], 0
        with self.own_randomness(), self.student.training(self.dropout):
            for _ in range(min(steps, self.plan.steps - self.step)):
                torch.manual_seed(self.settings.seed * 10**8 + self.step)
                rows = self.batches[self.step]
                measured.append(self.take_step(rows))
                samples += len(rows)
        loss, norm = self.finite(torch.stack(measured).cpu()).mean(0).tolist()
        return TrainingProgress(self.step, loss, self.learning_rate(self.step), norm, samples)

    def take_step(self, rows: Sequence[Row]) -> Tensor:
        """→ (loss, gradient norm). Gradient accumulation: the micro-batches' gradients add up."""
        loss, labels = torch.zeros((), device=self.device), max(label_count(rows), 1)
        for part in (
            micro_batches(rows, MICRO_BATCH_TOKENS) if self.device.type == "cpu" else [rows]
        ):
            share = label_count(part) / labels
            part_loss, objective = self.losses(part)
            (share * objective).backward()
            loss += share * part_loss
        if self.rehearsal:
            (self.plan.rehearsal * self.rehearsal.loss(self.step)).backward()
        norm = torch.nn.utils.clip_grad_norm_(self.parameters, self.settings.clip or math.inf)
        self.step += 1
        self.update(broken=~(loss + norm).isfinite())
        return torch.stack([loss, norm])

    def losses(self, rows: Sequence[Row]) -> tuple[Tensor, Tensor]:
        """The cross-entropy to report, and the sum that is minimised."""
        settings, batch = self.settings, self.student.batch(rows)
        read = batch.twice() if settings.consistency else batch
        with mixed_precision(self.device, self.student.width):
            logits = self.student.logits(self.student.with_unknowns(read, settings.unknown_rate))
            guessing = self.student.reconstruction_loss(batch) if settings.reconstruction else 0
        loss, smoothed = losses.FusedCrossEntropy.apply(
            logits, read.labels, self.plan.label_smoothing
        )
        objective = self.objective(smoothed, logits, read.labels, rows)
        if settings.consistency:
            objective = objective + settings.consistency * losses.disagreement(logits, read.labels)
        return loss, objective + settings.reconstruction * guessing

    def objective(
        self, hard: Tensor, logits: Tensor, labels: Tensor, rows: Sequence[Row]
    ) -> Tensor:
        """`hard` is the loss against the labels. Distillation adds one against a teacher."""
        return hard

    def update(self, broken: Tensor) -> None:
        """Move the weights, unless this step's numbers are `broken` and would ruin them."""
        for group in self.optimizer.param_groups:
            group["lr"] = group["pace"] * self.learning_rate(self.step)
        if self.device.type == "cuda":
            # The fused optimizer reads this flag on the GPU, so Python need not wait for it.
            vars(self.optimizer)["found_inf"] = broken.float()
            self.optimizer.step()
        elif not broken:
            self.optimizer.step()
        self.optimizer.zero_grad()
        if self.settings.averaging:
            # A short memory at first, or the average would hold the random start for long.
            decay = min(self.settings.averaging, self.step / (self.step + 9))
            torch.optim.swa_utils.get_ema_multi_avg_fn(decay)(self.averages, self.parameters, None)

    def learning_rate(self, step: int) -> float:
        """Steps count from 1. Warm-up gives Adam time to learn the size of each gradient."""
        peak, warmup, steps = self.plan.learning_rate, self.plan.warmup_steps, self.plan.steps
        if step <= warmup:
            return peak * step / max(warmup, 1)
        if self.settings.schedule == "inverse_sqrt":
            return peak * math.sqrt(max(warmup, 1) / step)
        return peak * (steps + 1 - step) / (steps - warmup)

    def finite(self, measured: Tensor) -> Tensor:
        broken = (~measured.isfinite().all(1)).nonzero()
        if len(broken):
            step = self.step - len(measured) + int(broken[0]) + 1
            raise InputError(
                "training.diverged", "learning_rate", step=step, rate=self.learning_rate(step)
            )
        return measured

    def evaluate(self, limit: int | None = None) -> Scores:
        """Scores on the held-out examples, or on `limit` of them for a quick look."""
        return self.scorer.score(limit)

    def save_state(self, path: Path) -> None:
        """All that `load_state` needs. The file is whole or as it was, whatever happens."""
        averages = self.learner.trainable() if self.settings.averaging else {}
        write_state(path, self.step, self.student.trainable(), averages, self.optimizer)

    def load_state(self, path: Path) -> None:
        """Go on from `save_state` of a trainer with the same data and settings."""
        averages = self.learner.trainable() if self.settings.averaging else {}
        self.step = read_state(path, self.student.trainable(), averages, self.optimizer)

    @contextmanager
    def own_randomness(self) -> Iterator[None]:
        """Dropout draws from torch's global generator. Leave it as the caller had it."""
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            yield


def adamw(learner: Learner, weight_decay: float) -> torch.optim.AdamW:
    """The paper's betas. Biases and the gains of norms are not decayed."""
    alike: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in learner.trainable().items():
        decay = weight_decay if parameter.dim() > 1 else 0.0
        alike.setdefault((decay, learner.pace(name)), []).append(parameter)
    groups = [
        {"params": parameters, "weight_decay": decay, "pace": pace}
        for (decay, pace), parameters in alike.items()
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

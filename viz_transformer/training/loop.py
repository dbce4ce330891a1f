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
from viz_transformer.nn import losses
from viz_transformer.strings import Message
from viz_transformer.tasks.tokenization import Row
from viz_transformer.training.batches import (
    BatchSampler,
    collate,
    corrupted,
    encode,
    label_count,
    micro_batches,
)
from viz_transformer.training.evaluation import Evaluator, Scores
from viz_transformer.training.examples import Splits
from viz_transformer.training.learners import make_learner
from viz_transformer.training.learners.base import Learner
from viz_transformer.training.precision import mixed_precision
from viz_transformer.training.rehearsal import Rehearsal, can_rehearse
from viz_transformer.training.resume_state import read_state, write_state
from viz_transformer.training.settings import (
    FEW_EXAMPLES,
    Settings,
    choose_hyperparameters,
    with_hyperparameters,
)

# A CPU gains no speed from more at once, and the activations would fill its memory.
MICRO_BATCH_TOKENS = 2048


@dataclass(frozen=True)
class TrainingProgress:
    """The loss and the norm are means over the steps of one `advance`."""

    step: int
    loss: float  # without smoothing, so that it compares with the held-out loss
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
        with self.forked_rng():
            torch.manual_seed(settings.seed)
            self.student = build() if build else make_learner(data, settings)
        self.student.network.to(self.device)
        self.learner = copy.deepcopy(self.student) if settings.averaging else self.student
        self.rows = rows = encode(self.student, augment(data.train, settings), overlapping=True)
        self.evaluator = Evaluator(self.learner, data.dev)
        held_out = (Message("training.held_out", note=note) for note in self.evaluator.notes)
        self.notes = (*self.student.notes, *rows.notes, *held_out)
        lengths = [len(row.inputs) for row in rows.rows]
        self.plan = choose_hyperparameters(
            settings,
            self.student.start,
            self.student.backend.d_model,
            lengths,
            self.student.task.label_smoothing,
            keeps_task=not self.student.untrained_head,
            can_rehearse=can_rehearse(self.student, settings),
            is_chat=self.student.task.needs_chat_template,
        )
        self.rehearsal = None
        if self.plan.rehearsal:
            self.rehearsal = Rehearsal(self.student, data, settings.seed)
            self.notes += (Message("training.rehearses", weight=self.plan.rehearsal),)
        # A few examples are to be memorised, which dropout only slows.
        self.dropout = not (self.rehearsal and len(lengths) < FEW_EXAMPLES)
        self.settings = with_hyperparameters(settings, self.plan)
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
        with self.forked_rng(), self.student.training(self.dropout):
            for _ in range(min(steps, self.plan.steps - self.step)):
                torch.manual_seed(self.settings.seed * 10**8 + self.step)
                rows = corrupted(
                    self.student, self.batches[self.step], self.settings.seed, self.step
                )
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
        settings, batch = self.settings, collate(self.student, rows)
        inputs = batch.twice() if settings.consistency else batch
        with mixed_precision(self.device, self.student.backend.d_model):
            logits = self.student.logits(self.student.with_unknowns(inputs, settings.unknown_rate))
            auxiliary = self.student.masked_lm_loss(batch) if settings.reconstruction else 0
        loss, smoothed = self.student.task.loss(logits, inputs.labels, self.plan.label_smoothing)
        objective = self.objective(smoothed, logits, inputs.labels, rows)
        if settings.consistency:
            objective = objective + settings.consistency * losses.r_drop(logits, inputs.labels)
        return loss, objective + settings.reconstruction * auxiliary

    def objective(
        self, hard: Tensor, logits: Tensor, labels: Tensor, rows: Sequence[Row]
    ) -> Tensor:
        """`hard` is the loss against the labels. Distillation adds one against a teacher."""
        return hard

    def update(self, broken: Tensor) -> None:
        """Move the weights, unless this step's numbers are `broken` and would ruin them."""
        for group in self.optimizer.param_groups:
            group["lr"] = group["lr_scale"] * self.learning_rate(self.step)
        if self.device.type == "cuda":
            # The fused optimizer reads this flag on the GPU, so Python need not wait for it.
            vars(self.optimizer)["found_inf"] = broken.float()
            self.optimizer.step()
        elif not broken:
            self.optimizer.step()
        self.optimizer.zero_grad()
        if self.settings.averaging:
            # A low decay at first, or the average would keep the random initial weights for long.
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
        return self.evaluator.score(limit)

    def save_state(self, path: Path) -> None:
        """All that `load_state` needs. The file is whole or as it was, whatever happens."""
        averages = self.learner.trainable() if self.settings.averaging else {}
        write_state(path, self.step, self.student.trainable(), averages, self.optimizer)

    def load_state(self, path: Path) -> None:
        """Go on from `save_state` of a trainer with the same data and settings."""
        averages = self.learner.trainable() if self.settings.averaging else {}
        self.step = read_state(path, self.student.trainable(), averages, self.optimizer)

    @contextmanager
    def forked_rng(self) -> Iterator[None]:
        """Dropout draws from torch's global generator. Leave it as the caller had it."""
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            yield


def adamw(learner: Learner, weight_decay: float) -> torch.optim.AdamW:
    """The paper's betas. Biases and the gains of norms are not decayed."""
    alike: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in learner.trainable().items():
        decay = weight_decay if parameter.dim() > 1 else 0.0
        alike.setdefault((decay, learner.lr_scale(name)), []).append(parameter)
    groups = [
        {"params": parameters, "weight_decay": decay, "lr_scale": scale}
        for (decay, scale), parameters in alike.items()
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

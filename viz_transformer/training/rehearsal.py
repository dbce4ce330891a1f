"""Rehearsal: while a model learns a few new examples, it keeps its answers to other texts.

At each step it also reads a batch of everyday sentences, with a loss on any change from its own
earlier probabilities there (Li and Hoiem, 2016, "Learning without Forgetting").
"""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor

from viz_transformer.data.builtin.everyday import everyday_pairs
from viz_transformer.nn import losses
from viz_transformer.training.batches import BatchSampler, batch_logits, collate, encode
from viz_transformer.training.examples import Example, Splits
from viz_transformer.training.learners.base import Learner
from viz_transformer.training.learners.native import NativeLearner
from viz_transformer.training.precision import mixed_precision
from viz_transformer.training.settings import Settings
from viz_transformer.training.splitting import unseen

BATCH_SIZE = 32


def can_rehearse(learner: Learner, settings: Settings) -> bool:
    """A language model does not: it is fine-tuned so that it writes otherwise."""
    if not isinstance(learner, NativeLearner) or not learner.task.can_rehearse:
        return False
    is_as_trained = not learner.untrained_head and settings.vocabulary_size is None
    return is_as_trained and everyday_pairs(learner.checkpoint.text) is not None


class Rehearsal:
    def __init__(self, student: Learner, data: Splits, seed: int) -> None:
        """Before the student's first step, since that is the model to hold it to."""
        self.student, self.teacher = student, copy.deepcopy(student)
        self.batches = BatchSampler(
            encode(student, rehearsed(student, data)).rows, BATCH_SIZE, seed
        )

    def loss(self, step: int) -> Tensor:
        """Without dropout, so that it is exactly 0 until the weights move."""
        batch = collate(self.student, self.batches[step])
        network, has_dropout = self.student.network, self.student.network.training
        network.eval()
        with mixed_precision(batch.inputs.device, self.student.backend.d_model):
            with torch.no_grad():
                earlier = batch_logits(self.teacher, batch)
            logits = batch_logits(self.student, batch)
        network.train(has_dropout)
        return losses.distillation(logits, earlier, batch.labels, temperature=1)


def rehearsed(learner: Learner, data: Splits) -> Sequence[Example]:
    """Not a text that the new examples teach, perhaps with another answer."""
    everyday = (
        everyday_pairs(learner.checkpoint.text) if isinstance(learner, NativeLearner) else None
    )
    known = [learner.task.unlabelled(example) for example in everyday.train] if everyday else []
    known += data.earlier.train if data.earlier else []
    return unseen(known, data.train) or known

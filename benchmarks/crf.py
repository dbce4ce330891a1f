"""BiLSTM-CRF (Huang et al., 2015; Lample et al., 2016), the tagger to beat before Transformers.

A conditional random field adds a learned score for each pair of neighbouring tags to the LSTM's
score for each tag, and takes the softmax over whole sequences of tags.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from viz_transformer.tasks.iob import viterbi
from viz_transformer.tasks.tagging import Tagging
from viz_transformer.training.examples import Splits
from viz_transformer.training.learners.base import Learner
from viz_transformer.training.learners.lstm import lstm_learner
from viz_transformer.training.settings import Settings


@dataclass(frozen=True)
class CrfTagging(Tagging):
    transitions: Any = None  # (tag before, tag); the last row is the start

    def loss(self, logits: Tensor, labels: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
        """−log p(the right sequence), for each token. The forward algorithm sums all sequences."""
        emissions, real, tags = logits.float(), labels >= 0, labels.clamp(min=0)
        before = torch.nn.functional.pad(tags[:, :-1], (1, 0), value=-1)
        right = emissions.gather(-1, tags[..., None])[..., 0] + self.transitions[before, tags]
        totals = self.transitions[-1] + emissions[:, 0]
        for position in range(1, labels.size(1)):
            paths = (totals[..., None] + self.transitions[:-1]).logsumexp(1)
            totals = (paths + emissions[:, position]).where(real[:, position, None], totals)
        loss = (totals.logsumexp(-1).sum() - right[real].sum()) / real.sum()
        return loss.detach(), loss

    def decide(self, logits: Tensor) -> list[int]:
        return viterbi(logits.numpy(force=True), self.labels, self.transitions.numpy(force=True))


def lstm_crf_learner(data: Splits, settings: Settings) -> Learner:
    learner = lstm_learner(data, settings)
    labels = learner.task.labels
    learner.network.transitions = torch.nn.Parameter(torch.zeros(len(labels) + 1, len(labels)))
    learner.task = learner.backend.task = CrfTagging(labels, False, learner.network.transitions)
    return learner

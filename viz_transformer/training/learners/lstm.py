"""The baseline that Transformers replaced: a recurrent network, trained by the same loop."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.nn import PRESETS, Config
from viz_transformer.training.batches import Batch
from viz_transformer.training.examples import Splits
from viz_transformer.training.learners.own import VocabularyLearner
from viz_transformer.training.learners.scratch import fitted_config, new_vocabulary
from viz_transformer.training.settings import Settings


class Recurrent(nn.Module):
    """Uses the config's layers, d_model and dropout. A language model reads forwards only."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.architecture, width = config.architecture, config.d_model
        writes = self.architecture == "language_model"
        directions = 1 if writes else 2
        self.embedding = nn.Embedding(config.vocab_size, width)
        self.dropout = nn.Dropout(config.dropout)
        self.layers: Any = nn.ModuleList(
            nn.ModuleList(
                nn.LSTM(width, width // directions, batch_first=True) for _ in range(directions)
            )
            for _ in range(config.layers)
        )
        self.head = nn.Linear(width, config.vocab_size if writes else config.classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        """(batch, length) → (batch, length, class), or (batch, 1, class) for a classifier"""
        # Reverses each row's tokens and leaves its padding last, where it disturbs no state.
        positions = torch.arange(ids.size(1), device=ids.device)
        reverse = (mask.sum(1, keepdim=True) - 1 - positions).where(mask, positions)[..., None]
        x = self.dropout(self.embedding(ids))
        for forwards, *backwards in self.layers:
            states = [forwards(x)[0]] + [
                lstm(x.take_along_dim(reverse, 1))[0].take_along_dim(reverse, 1)
                for lstm in backwards
            ]
            x = self.dropout(torch.cat(states, -1))
        if self.architecture == "classifier":
            x = x.masked_fill(~mask[..., None], -torch.inf).amax(1, keepdim=True)
        return self.head(x)


class LstmLearner(VocabularyLearner):
    """For scores only: with no attention to show, it is neither traced nor saved."""

    start = "scratch"
    untrained_head = True

    def __init__(self, data: Splits, settings: Settings) -> None:
        super().__init__(data.task, *new_vocabulary(data, settings))
        config = fitted_config(PRESETS["small"], data, settings, self.vocabulary, self.text)
        self.network = Recurrent(config).eval()
        self.width, self.max_length = config.d_model, config.max_length

    def logits(self, batch: Batch) -> Tensor:
        with torch.autocast("cpu", enabled=False):  # the CPU's LSTM kernel is float32
            return self.network(batch.inputs, batch.mask)

    def model(self, name: str = "run") -> Model:
        raise InputError("training.lstm_has_no_attention", "model")

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        raise InputError("training.lstm_has_no_attention", "model")

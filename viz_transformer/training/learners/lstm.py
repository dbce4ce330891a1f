"""The baseline that Transformers replaced: a recurrent network, trained by the same loop."""

from pathlib import Path
from typing import Any, NoReturn

import torch
from torch import Tensor, nn

from viz_transformer.errors import InputError
from viz_transformer.models.native.checkpoint import Checkpoint
from viz_transformer.models.native.vocabulary import PAD
from viz_transformer.nn import PRESETS, Config
from viz_transformer.training.examples import Splits
from viz_transformer.training.learners.native import NativeLearner, fitted_config, new_vocabulary
from viz_transformer.training.settings import Settings

LSTM_TASKS = ("classification", "multi_label", "tagging", "language_model")


class Lstm(nn.Module):
    """Uses the config's layers, d_model and dropout. A language model reads forwards only."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, width = config, config.d_model
        is_causal = config.architecture == "language_model"
        directions = 1 if is_causal else 2
        self.embedding = nn.Embedding(config.vocab_size, width)
        self.dropout = nn.Dropout(config.dropout)
        self.layers: Any = nn.ModuleList(
            nn.ModuleList(
                nn.LSTM(width, width // directions, batch_first=True) for _ in range(directions)
            )
            for _ in range(config.layers)
        )
        self.head = nn.Linear(width, config.vocab_size if is_causal else config.classes)

    @torch.autocast("cpu", enabled=False)  # the CPU's LSTM kernel is float32
    def forward(self, ids: Tensor) -> Tensor:
        """(batch, length) → (batch, length, class), or (batch, 1, class) for a classifier"""
        mask = ids != PAD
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
        if self.config.architecture == "classifier":
            x = x.masked_fill(~mask[..., None], -torch.inf).amax(1, keepdim=True)
        return self.head(x)


class LstmLearner(NativeLearner):
    """For scores only: with no attention to show, it is neither traced nor saved."""

    def model(self, name: str = "run") -> NoReturn:
        raise InputError("training.lstm_has_no_attention", "model")

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> NoReturn:
        raise InputError("training.lstm_has_no_attention", "model")


def lstm_learner(data: Splits, settings: Settings) -> LstmLearner:
    vocabulary, text = new_vocabulary(data, settings)
    network: Any = Lstm(fitted_config(PRESETS["small"], data, settings, vocabulary, text))
    return LstmLearner(
        Checkpoint(network, vocabulary, text), data.task, "scratch", untrained_head=True
    )

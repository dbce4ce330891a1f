"""Our own networks (viz_transformer.nn) in the loop."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from viz_transformer import nn
from viz_transformer.models.base import Model
from viz_transformer.models.native import own_model
from viz_transformer.models.native.checkpoint import Checkpoint, TextSettings
from viz_transformer.models.native.normalization import CLEANERS
from viz_transformer.models.native.vocabulary import (
    CLS,
    END,
    PAD,
    SPECIAL_TOKENS,
    START,
    UNKNOWN,
    Vocabulary,
)
from viz_transformer.models.viterbi import best_tags
from viz_transformer.nn.config import Architecture
from viz_transformer.training.batches import IGNORED, Batch
from viz_transformer.training.examples import TrainingTask
from viz_transformer.training.learners.base import Learner, Reading
from viz_transformer.training.settings import Start

ARCHITECTURES: dict[TrainingTask, Architecture] = {
    "translation": "encoder_decoder",
    "classification": "classifier",
    "tagging": "tagger",
    "language_model": "language_model",
}
HIDDEN_SHARE = 0.2  # of the tokens, for the reconstruction loss


class VocabularyLearner(Learner):
    """Reads text with our tokenizer, exactly as the saved model will."""

    pad_id = PAD

    def __init__(self, task: TrainingTask, vocabulary: Vocabulary, text: TextSettings) -> None:
        self.task, self.vocabulary, self.text, self.labels = task, vocabulary, text, text.labels

    def clean(self, text: str) -> str:
        return CLEANERS[self.text.source](text)

    def read(self, texts: Sequence[str]) -> list[Reading]:
        before = [CLS] if self.task == "classification" else []
        after = [END] if self.task == "translation" else []
        cleaned = [self.clean(text) for text in texts]
        return [
            Reading(
                text, before + tokens.ids + after, tokens.offsets if self.task == "tagging" else []
            )
            for text, tokens in zip(
                cleaned, self.vocabulary.tokenizer.encode_batch(cleaned), strict=True
            )
        ]

    def target_ids(self, texts: Sequence[str]) -> list[list[int]]:
        cleaned = [CLEANERS[self.text.target](text) for text in texts]
        return [[*ids, END] for ids in self.vocabulary.ids(cleaned)]

    def choose(self, log_probs: Tensor) -> list[int]:
        if self.task == "tagging":
            return best_tags(log_probs.numpy(), self.labels)
        return super().choose(log_probs)

    def with_unknowns(self, batch: Batch, rate: float) -> Batch:
        """Every training character is in the vocabulary, so only this teaches what <unk> means."""
        if not rate:
            return batch
        drawn = torch.rand(batch.inputs.shape, device=batch.inputs.device) < rate
        ordinary = batch.inputs >= len(SPECIAL_TOKENS)
        return batch._replace(inputs=batch.inputs.masked_fill(drawn & ordinary, UNKNOWN))


class OwnLearner(VocabularyLearner):
    network: nn.Network

    def __init__(self, checkpoint: Checkpoint, start: Start) -> None:
        config = checkpoint.network.config
        task = next(task for task, built in ARCHITECTURES.items() if built == config.architecture)
        super().__init__(task, checkpoint.vocabulary, checkpoint.text)
        self.checkpoint, self.network, self.start = checkpoint, checkpoint.network.eval(), start
        self.width, self.max_length = config.d_model, config.max_length

    def logits(self, batch: Batch) -> Tensor:
        if self.task == "translation":
            # Teacher forcing: to predict I like cats </s>, the decoder reads <s> I like cats,
            # whatever it would have written itself.
            read = functional.pad(batch.labels[:, :-1], (1, 0), value=START)
            return self.network(batch.inputs, read.where(batch.labels != IGNORED, PAD))
        logits = self.network(batch.inputs)
        return logits[:, None] if self.task == "classification" else logits

    def reconstruction_loss(self, batch: Batch) -> Tensor:
        """Guessing hidden tokens draws a lesson from every token, and not only from the label."""
        network = self.network
        if not isinstance(network, nn.SequenceClassifier | nn.TokenClassifier):
            return super().reconstruction_loss(batch)
        hidden = self.with_unknowns(batch, HIDDEN_SHARE).inputs
        logits = network.unembed(
            network.encoder(network.embed(hidden), network.source_mask(hidden))
        )
        wanted = batch.inputs.where(hidden != batch.inputs, IGNORED).flatten()
        total = functional.cross_entropy(logits.flatten(0, 1), wanted, reduction="sum")
        return total / (wanted != IGNORED).sum().clamp(min=1)

    def model(self, name: str = "run") -> Model:
        return own_model(name, self.checkpoint)

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        self.checkpoint.save(folder, dtype)

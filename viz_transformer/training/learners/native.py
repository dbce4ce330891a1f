"""Our own networks in training: from scratch, or fine-tuned from a checkpoint."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from viz_transformer import nn
from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.native.checkpoint import Checkpoint, TextSettings
from viz_transformer.models.native.model import NativeModel, components, task_of
from viz_transformer.models.native.normalization import NORMALIZERS
from viz_transformer.models.native.vocabulary import UNKNOWN, Vocabulary
from viz_transformer.strings import Message
from viz_transformer.tasks import TASKS, Task
from viz_transformer.tasks.classification import MULTI_LABEL, SINGLE_LABEL
from viz_transformer.tasks.multi_label import MultiLabel
from viz_transformer.tasks.seq2seq import Pair
from viz_transformer.tasks.tokenization import IGNORED
from viz_transformer.training.batches import Batch
from viz_transformer.training.examples import Splits
from viz_transformer.training.learners.base import Learner, wrong_task
from viz_transformer.training.settings import Settings, WeightsOrigin

VOCABULARY_SIZE = 6000
MASKED_SHARE = 0.2  # of the tokens, for the masked-LM loss


class NativeLearner(Learner):
    def __init__(
        self, checkpoint: Checkpoint, task: str, start: WeightsOrigin, untrained_head: bool
    ) -> None:
        super().__init__(*components(checkpoint, TASKS[task]), start, untrained_head)
        self.checkpoint = checkpoint

    def masked_lm_loss(self, batch: Batch) -> Tensor:
        """An auxiliary loss, which gives a training signal at many tokens besides the label."""
        network = self.network
        if not isinstance(network, nn.SequenceClassifier | nn.TokenClassifier):
            return super().masked_lm_loss(batch)
        masked = self.with_unknowns(batch, MASKED_SHARE).inputs
        states = network.encoder(network.embed(masked), network.source_mask(masked))
        logits = network.unembed(states).flatten(0, 1)
        wanted = batch.inputs.where(masked != batch.inputs, IGNORED).flatten()
        total = functional.cross_entropy(logits, wanted, reduction="sum")
        return total / (wanted != IGNORED).sum().clamp(min=1)

    def model(self, name: str = "run") -> Model:
        return NativeModel(name, self.checkpoint)

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        self.checkpoint.save(folder, dtype)


def from_scratch(data: Splits, settings: Settings) -> NativeLearner:
    vocabulary, text = new_vocabulary(data, settings)
    preset = nn.PRESETS[settings.model]
    if TASKS[data.task].prefers_rotary:
        # Rotary positions give a token its neighbours at once, while absolute ones must learn
        # every position anew, and a dataset is seldom large enough for that.
        preset = replace(preset, positions="rotary")
    return untrained(preset, data, settings, vocabulary, text)


def untrained(
    shape: nn.Config, data: Splits, settings: Settings, vocabulary: Vocabulary, text: TextSettings
) -> NativeLearner:
    network = nn.build(fitted_config(shape, data, settings, vocabulary, text))
    if isinstance(network, nn.EncoderDecoder | nn.LanguageModel):
        start_uniform(network.decoder)
    return NativeLearner(
        Checkpoint(network, vocabulary, text), data.task, "scratch", untrained_head=True
    )


def start_uniform(decoder: torch.nn.Module) -> None:
    """Start with about the same probability for every token.

    With tied embeddings, a new decoder is sure that each token follows itself, and it
    takes hundreds of steps to unlearn that. With every other gain of its last norm at −1, the two
    halves of that dot product cancel.
    """
    norms = [m for m in decoder.modules() if isinstance(m, torch.nn.LayerNorm | torch.nn.RMSNorm)]
    norms[-1].weight.data[::2] = -1


def new_vocabulary(data: Splits, settings: Settings) -> tuple[Vocabulary, TextSettings]:
    text = with_head(TextSettings(settings.source_cleaning, settings.target_cleaning), data)
    size = settings.vocabulary_size
    if size is None:
        size = 0 if TASKS[data.task].continues_text else VOCABULARY_SIZE
    return learn_vocabulary(data, text, size), text


def learn_vocabulary(data: Splits, text: TextSettings, size: int) -> Vocabulary:
    with_mask = TASKS[data.task].architecture == "masked_lm"
    return Vocabulary.learn(normalized_texts(data, text), size, with_mask=with_mask)


def with_head(text: TextSettings, data: Splits) -> TextSettings:
    head = data.head_settings()
    if head.get("problem_type") == SINGLE_LABEL:  # the default, which older versions can read
        del head["problem_type"]
    return replace(text, labels=head.pop("labels"), head=head)


def normalized_texts(data: Splits, text: TextSettings) -> list[str]:
    sources = list(map(NORMALIZERS[text.source], data.texts()))
    return sources + [NORMALIZERS[text.target](e.target) for e in data.train if isinstance(e, Pair)]


def fitted_config(
    config: nn.Config, data: Splits, settings: Settings, vocabulary: Vocabulary, text: TextSettings
) -> nn.Config:
    changes: dict[str, Any] = {
        **settings.network,
        "architecture": TASKS[data.task].architecture,
        "vocab_size": len(vocabulary),
        "classes": len(text.labels) or config.classes,
        "token_types": 2 if data.has_pairs else config.token_types,
    }
    if text.labels:  # a translator that becomes a classifier leaves its decoder behind
        changes["removed"] = [head for head in config.removed if head[0] == "encoder"]
    if not settings.look_ahead_mask:
        changes["look_ahead"] = False
    try:
        return replace(config, **changes)
    except (TypeError, ValueError) as error:
        raise InputError("training.bad_network", "network", reason=str(error)) from error


def from_checkpoint(base: Checkpoint, data: Splits, settings: Settings) -> NativeLearner:
    shape, text, size = base.network.config, base.text, settings.vocabulary_size
    keeps_head = head_fits(
        settings.model, shape.architecture, text, TASKS[data.task], data.labels()
    )
    if not keeps_head:  # a full stop that normalization adds would have no tag
        source = "chinese" if text.source == "chinese_sentence" else text.source
        text = with_head(replace(text, source=source), data)
    elif data.head_settings().get("allows_no_answer"):
        text = with_head(text, data)
    if size is None:
        vocabulary = extended(base.vocabulary, normalized_texts(data, text))
    else:
        vocabulary = learn_vocabulary(data, text, size)
    if settings.random_weights:
        return untrained(shape, data, settings, vocabulary, text)
    old_ids = [base.vocabulary.tokenizer.token_to_id(token) for token in token_strings(vocabulary)]
    network = nn.build(fitted_config(shape, data, settings, vocabulary, text))
    copy_weights(base.network, network, old_ids, keeps_head)
    is_pretrained = shape.architecture == "masked_lm" and not keeps_head
    start: WeightsOrigin = "masked_lm" if is_pretrained else "shipped"
    learner = NativeLearner(Checkpoint(network, vocabulary, text), data.task, start, not keeps_head)
    if added := old_ids.count(None):
        learner.notes = (Message("training.tokens_added", count=added),)
    return learner


def head_fits(
    name: str, architecture: str, text: TextSettings, task: Task, labels: list[str]
) -> bool:
    """Any model with an encoder can get a new head for labels or spans. Others keep their task."""
    trained_for = task_of(architecture).with_settings(labels=text.labels, **text.head)
    if not task.fits(trained_for) and (task.scores_vocabulary or trained_for.continues_text):
        raise wrong_task(name, task.name)
    same_loss = text.head.get("problem_type") != MULTI_LABEL or isinstance(task, MultiLabel)
    return task.fits(trained_for) and same_loss and set(labels) <= set(text.labels)


def extended(vocabulary: Vocabulary, texts: list[str]) -> Vocabulary:
    """With a token for each new character. A new word needs none: it is spelled in pieces."""
    described = json.loads(vocabulary.tokenizer.to_str())
    known = described["model"]["vocab"]
    for character in sorted(set("".join(texts)) - known.keys()):
        known[character] = len(known)
    return Vocabulary(Tokenizer.from_str(json.dumps(described)))


def token_strings(vocabulary: Vocabulary) -> list[str]:
    return [vocabulary.tokenizer.id_to_token(token_id) or "" for token_id in range(len(vocabulary))]


def copy_weights(
    old: nn.Network, new: nn.Network, old_ids: list[int | None], keeps_head: bool
) -> None:
    """`old_ids` gives each new token's row in the old table, if it has one."""
    weights = {
        name: tensor.cpu()
        for name, tensor in old.state_dict().items()
        if keeps_head or not name.startswith("head.")
    }
    # A new token starts near <unk>, which is how the model read it until now.
    table = weights["embedding.weight"][[UNKNOWN if row is None else row for row in old_ids]]
    added = torch.tensor([row is None for row in old_ids])
    table[added] += torch.randn_like(table[added]) * table.size(1) ** -0.5
    weights["embedding.weight"] = table
    try:
        new.load_state_dict(weights, strict=False)
    except RuntimeError as error:
        reason = str(error).splitlines()[1].strip()
        raise InputError("training.bad_network", "network", reason=reason) from error

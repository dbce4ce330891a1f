"""A trained model of our own, made ready for new data: new tokens, and perhaps a new head."""

import json
from dataclasses import replace

import torch
from tokenizers import Tokenizer

from viz_transformer import nn
from viz_transformer.errors import InputError
from viz_transformer.models.native.checkpoint import Checkpoint, TextSettings
from viz_transformer.models.native.vocabulary import UNKNOWN, Vocabulary
from viz_transformer.strings import Message
from viz_transformer.training.examples import Splits, TrainingTask
from viz_transformer.training.learners.base import labels_in, wrong_task
from viz_transformer.training.learners.own import ARCHITECTURES, OwnLearner
from viz_transformer.training.learners.scratch import cleaned_texts, fitted_config
from viz_transformer.training.settings import Settings


def from_checkpoint(base: Checkpoint, data: Splits, settings: Settings) -> OwnLearner:
    labels, architecture = labels_in(data), base.network.config.architecture
    keeps_head = head_fits(settings.model, architecture, base.text.labels, data.task, labels)
    text = base.text if keeps_head else with_labels(base.text, labels)
    texts, size = cleaned_texts(data, text), settings.vocabulary_size
    vocabulary = grown(base.vocabulary, texts) if size is None else Vocabulary.learn(texts, size)
    old_ids = [base.vocabulary.tokenizer.token_to_id(token) for token in spellings(vocabulary)]
    network = nn.build(fitted_config(base.network.config, data, settings, vocabulary, text))
    copy_weights(base.network, network, old_ids, keeps_head)
    learner = OwnLearner(Checkpoint(network, vocabulary, text), "shipped")
    learner.untrained_head = not keeps_head
    if added := old_ids.count(None):
        learner.notes = (Message("training.tokens_added", count=added),)
    return learner


def head_fits(
    name: str, architecture: str, known: list[str], task: TrainingTask, labels: list[str]
) -> bool:
    """Any model with an encoder can become a classifier or a tagger. Others keep their task."""
    same_task = architecture == ARCHITECTURES[task]
    if not same_task and (not labels or architecture == "language_model"):
        raise wrong_task(name, task)
    return same_task and set(labels) <= set(known)


def with_labels(text: TextSettings, labels: list[str]) -> TextSettings:
    """A full stop that cleaning adds would have no tag."""
    source = "chinese" if text.source == "chinese_sentence" else text.source
    return replace(text, source=source, labels=labels)


def grown(vocabulary: Vocabulary, texts: list[str]) -> Vocabulary:
    """With a token for each new character. A new word needs none: it is spelled in pieces."""
    described = json.loads(vocabulary.tokenizer.to_str())
    known = described["model"]["vocab"]
    for character in sorted(set("".join(texts)) - known.keys()):
        known[character] = len(known)
    return Vocabulary(Tokenizer.from_str(json.dumps(described)))


def spellings(vocabulary: Vocabulary) -> list[str]:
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

"""`HfTextModel`: a text model made of a transformers network and its tokenizer."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from transformers import EncoderDecoderModel

from viz_transformer.models.base import Model
from viz_transformer.models.hf.backend import HfBackend
from viz_transformer.models.hf.chat import ChatTokenizer
from viz_transformer.models.hf.configs import text_configs, with_config
from viz_transformer.models.hf.languages import (
    Languages,
    default_languages,
    language_tags,
    tag_setting,
)
from viz_transformer.models.hf.probe import PROBE_LENGTH
from viz_transformer.models.hf.tokenizer import HfTokenizer
from viz_transformer.models.info import ModelInfo
from viz_transformer.models.text import TextModel
from viz_transformer.strings import Message
from viz_transformer.tasks import Task

UNSTATED_LENGTH = 2048  # for models with relative positions, which name no limit
PROBE_TEXT = "one two three four five six seven"


class HfTextModel(TextModel):
    backend: HfBackend
    processor: HfTokenizer

    def __init__(
        self, name: str, network: Any, tokenizer: Any, task: Task, notes: Sequence[Message]
    ) -> None:
        """Takes `network` over: it gets our attention function and our hook points."""
        backend, processor = components(network, tokenizer, task)
        ids = [token.id for token in processor.tokenize(PROBE_TEXT)] * PROBE_LENGTH
        found = backend.install_hooks(ids[: PROBE_LENGTH - 1] + ids[-1:])  # with any end token
        # A decoder finds the end of its text by the padding id, which GPT-2 and Llama lack.
        has_pad_id = getattr(network.config, "pad_token_id", None) == processor.pad_id
        backend.takes_batches = has_pad_id or not backend.has_decoder
        if tokenizer.padding_side == "left":
            backend.ignores_padding = False
        info = ModelInfo(
            name,
            task.name,
            found.stacks,
            backend.max_length,
            backend.nbytes,
            network.config.model_type,
            found.weights_only,
            takes_pair=not task.generates and tokenizer.sep_token is not None,
            mask_token=getattr(backend.task, "mask_token", ""),
            notes=(*notes, *found.notes),
        )
        labels = network.config.id2label or {}
        options = backend.vocab_size if task.scores_vocabulary else len(labels)
        super().__init__(info, replace(found.activations, logits=options), backend, processor)
        self.by_languages: dict[Languages, Model] = {}  # the app remembers results by their model
        self.tags = language_tags(tokenizer) if task.is_seq2seq else {}
        self.plain_notes = info.notes
        if self.tags:
            self.set_languages(default_languages(tokenizer, network.generation_config, self.tags))

    def in_language(self, language: str = "", target: str = "") -> Model:
        if not self.processor.languages:
            return super().in_language(language)
        wanted = self.processor.languages.changed(language, target, self.tags)
        if wanted not in self.by_languages:
            changed = self.with_network(self.network)
            changed.set_languages(wanted)
            self.by_languages[wanted] = changed
        return self.by_languages[wanted]

    def set_languages(self, languages: Languages) -> None:
        self.processor = copy.copy(self.processor)  # with the same tokenizer, and the same lock
        self.processor.languages = languages
        if languages.target:
            config = copy.copy(self.backend.generation_config)
            setattr(config, tag_setting(self.processor.tokenizer), self.tags[languages.target])
            self.backend.chosen_generation_config = config
        notes = (*self.plain_notes, languages.note)
        self.info = replace(
            self.info, notes=notes, languages=tuple(self.tags), translates=languages
        )


def components(network: Any, tokenizer: Any, task: Task) -> tuple[HfBackend, HfTokenizer]:
    task = with_config(task, network.config, tokenizer)
    chats = task.continues_text and tokenizer.chat_template
    processor = (ChatTokenizer if chats else HfTokenizer)(tokenizer)
    return HfBackend(network, task, max_input_length(network, tokenizer)), processor


def max_input_length(network: Any, tokenizer: Any) -> int:
    if isinstance(network, EncoderDecoderModel):
        return min(max_input_length(part, tokenizer) for part in (network.encoder, network.decoder))
    config = text_configs(network.config)[0]
    if config.model_type == "reformer":  # past one chunk, its weights are no longer token to token
        return min(getattr(config, f"{kind}_attn_chunk_length") for kind in config.attn_layers)
    stated = (getattr(config, name, None) for name in ("max_position_embeddings", "max_seq_len"))
    positions = next(filter(None, stated), -1)
    if positions < 0:
        return min(tokenizer.model_max_length, UNSTATED_LENGTH)
    # RoBERTa counts positions from just after its padding id: 514 rows serve 512 tokens.
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return positions if padding is None else positions - padding - 1

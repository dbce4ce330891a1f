"""What all Hugging Face models share: reading text, and one forward pass."""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, ClassVar, cast

import torch
from torch import Tensor, nn
from transformers import EncoderDecoderModel, PreTrainedModel, PreTrainedTokenizerBase

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.hf.attention import writing_into
from viz_transformer.models.hf.configs import text_configs
from viz_transformer.models.hf.eager import eager_weights, show_to_observers
from viz_transformer.models.hf.probe import SOURCE, probe
from viz_transformer.models.hf.sublayer_hooks import with_sublayer_hooks
from viz_transformer.models.hf.tokenizer import HfTokenizer
from viz_transformer.models.info import ModelInfo
from viz_transformer.models.recorder import Recorder
from viz_transformer.nn.hooks import HookPoint, is_observed
from viz_transformer.strings import Message
from viz_transformer.trace import Task, Token

UNSTATED_LENGTH = 2048  # for models with relative positions, which name no limit
SURVEY_TEXT = "one two three four five six seven"

# The positions whose vocabulary-wide logits this thread needs. None stands for all.
_deciding: ContextVar[Sequence[int] | None] = ContextVar("deciding", default=None)


class HubModel(Model):
    task: ClassVar[Task]
    network: PreTrainedModel

    def __init__(
        self,
        name: str,
        network: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        notes: Sequence[Message] = (),
    ) -> None:
        """Takes `network` over: it gets our attention function and our hooks."""
        self.network, self.tokenizer, self.reader = network, tokenizer, HfTokenizer(tokenizer)
        config = network.config
        self.pad_id = self.reader.tokenizer.pad_token_id or 0
        labels: Mapping[Any, str] = config.id2label or {}
        self.labels: Sequence[str] = [labels[index] for index in sorted(labels)]
        ids = [token.id for token in self.reader.read(SURVEY_TEXT)] * SOURCE
        found = probe(network, ids[: SOURCE - 1] + ids[-1:])  # keeping any closing token
        writes = self.task in ("translation", "language_model")
        self.info = ModelInfo(
            name,
            self.task,
            found.stacks,
            longest_input(network, tokenizer),
            sum(parameter.nbytes for parameter in network.parameters()),
            config.model_type,
            found.weights_only,
            takes_pair=not writes and self.reader.tokenizer.sep_token is not None,
            mask_token=self.reader.tokenizer.mask_token if self.task == "fill_mask" else "",
            notes=(*notes, *found.notes),
        )
        self.embedded = len(cast(Tensor, network.get_input_embeddings().weight))
        wide = writes or self.task == "fill_mask"
        self.intermediates = replace(
            found.activations, logits=self.embedded if wide else len(labels)
        )
        if wide and (projection := network.get_output_embeddings()) is not None:
            projection.register_forward_pre_hook(keep_deciding_positions)

    def read(self, text: str, pair: str | None = None) -> list[Token]:
        self.check_text(text)
        if pair:
            self.check_text(pair, "pair")
        tokens = self.reader.read(text, pair)
        if not any(token.text for token in tokens) and all(token.special for token in tokens):
            raise InputError("errors.empty_text", "text")
        self.check_length(len(tokens))
        self.check_ids([token.id for token in tokens], "text")
        return tokens

    def check_ids(self, ids: Sequence[int], field: str) -> None:
        for token_id in ids:
            if not 0 <= token_id < self.embedded:
                raise InputError("hub.no_such_token", field, id=token_id, model=self.info.name)

    def tokens_of_ids(self, ids: Sequence[int]) -> list[Token]:
        return self.reader.tokens_of_ids(ids)

    def inputs(self, rows: Sequence[Sequence[Token]]) -> dict[str, Tensor]:
        """The network's arguments for these texts, padded on the right."""
        ids = self.batch(rows)
        lengths = torch.tensor([len(row) for row in rows], device=ids.device)
        real = torch.arange(ids.size(1), device=ids.device) < lengths[:, None]
        inputs = {"input_ids": ids, "attention_mask": real.long()}
        types = [getattr(token, "type_id", 0) for row in rows for token in row]
        if any(types):
            inputs["token_type_ids"] = torch.zeros_like(ids).masked_scatter(real, ids.new(types))
        return inputs

    def deciding_positions(self, tokens: Sequence[Token]) -> list[int] | None:
        """Where the answer needs a logit for every word of the vocabulary. None stands for all."""
        return [len(tokens) - 1] if self.task == "language_model" else None

    def forward(self, rows: Sequence[Sequence[Token]], written: Sequence[Token] = ()) -> Any:
        arguments: dict[str, Any] = self.inputs(rows)
        if written:
            arguments["decoder_input_ids"] = self.batch([written] * len(rows))
        if "decoder" in self.info.stacks:
            arguments["use_cache"] = False
        if not (self.info.weights_only and is_observed()):
            return with_sublayer_hooks(self.network)(**arguments)
        output = self.network(**arguments, output_attentions=True)
        show_to_observers(eager_weights(output, self.network.config), list(self.info.stacks))
        return output

    def logits(
        self, rows: Sequence[Sequence[Token]], written: Sequence[Token] = (), full: bool = False
    ) -> Tensor:
        positions = self.deciding_positions(rows[0])
        previous = _deciding.set(None if full else positions)
        try:
            logits = self.tap_logits(self.forward(rows, written).logits)
        finally:
            _deciding.reset(previous)
        if positions is not None and logits.size(1) != len(positions):
            return logits[:, positions]
        return logits[:, None] if logits.dim() == 2 else logits

    def tap_logits(self, logits: Tensor) -> Tensor:
        return HookPoint("decoder" if "decoder" in self.info.stacks else "encoder")(
            "logits", logits
        )

    def recorded_logits(
        self, recorder: Recorder, tokens: Sequence[Token], written: Sequence[Token] = ()
    ) -> Tensor:
        with writing_into(recorder):
            return super().recorded_logits(recorder, tokens, written)


def keep_deciding_positions(_: nn.Module, arguments: tuple[Tensor, ...]) -> Tensor | None:
    """Scoring the vocabulary at every position would take a third of GPT-2's time."""
    positions = _deciding.get()
    return None if positions is None else arguments[0][:, positions]


def longest_input(network: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    if isinstance(network, EncoderDecoderModel):
        return min(longest_input(part, tokenizer) for part in (network.encoder, network.decoder))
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

"""`HfBackend`: the forward pass and the generation settings of a transformers network."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache, DynamicLayer

from viz_transformer.decoding.rules import GenerationRules, Ids
from viz_transformer.decoding.stepper import Stepper
from viz_transformer.models.backend import Backend, Positions
from viz_transformer.models.fast_linear import with_fast_linear
from viz_transformer.models.hf.attention import recording_in_place
from viz_transformer.models.hf.configs import text_configs
from viz_transformer.models.hf.eager import eager_weights, hook_eager_weights
from viz_transformer.models.hf.generation_config import checkpoint_rules, first_token
from viz_transformer.models.hf.probe import TOLERANCES, ProbeResult, probe
from viz_transformer.models.hf.stepper import (
    HfCausalStepper,
    HfSeq2SeqStepper,
    cache_name,
    rope_switch,
)
from viz_transformer.models.hf.sublayer_hooks import with_sublayer_hooks
from viz_transformer.models.recorder import Recorder
from viz_transformer.nn.hooks import HookPoint, has_hooks
from viz_transformer.tasks import Task
from viz_transformer.trace import Token

# The positions whose vocabulary-wide logits this thread needs. None stands for all.
_positions: ContextVar[Positions] = ContextVar("positions", default=None)


class HfBackend(Backend):
    """Until `install_hooks`, the network keeps transformers' attention, which suits training."""

    def __init__(self, network: Any, task: Task, max_length: int = 0) -> None:
        super().__init__(network, task)
        self.max_length, self.has_decoder = max_length, task.generates
        self.weights_only_stacks: list[str] = []
        self.chosen_generation_config: Any = None  # in place of the network's own
        # Under LongRoPE, the longest text of a batch decides the rotation for all.
        self.generates_padded_batches = not (task.continues_text and rope_switch(network.config))
        self.ignores_padding, self.tolerance = None, TOLERANCES.get(network.dtype, 0.02)
        head = network.get_output_embeddings() if task.scores_vocabulary else None
        if head and not hasattr(head, "keeps_positions"):  # a copy of a network has it already
            head.register_forward_pre_hook(keep_needed_positions)
            head.keeps_positions = True

    @property
    def vocab_size(self) -> int:
        return len(self.network.get_input_embeddings().weight)

    @property
    def d_model(self) -> int:
        return text_configs(self.network.config)[0].hidden_size

    @property
    def generation_config(self) -> Any:
        return self.chosen_generation_config or self.network.generation_config

    def install_hooks(self, probe_ids: Sequence[int]) -> ProbeResult:
        """Gives the network our attention function and our hook points, as far as they fit it."""
        found = probe(self.network, probe_ids)
        self.has_decoder = "decoder" in found.stacks
        self.weights_only_stacks = list(found.stacks) if found.weights_only else []
        return found

    def forward(
        self,
        ids: Tensor,
        mask: Tensor,
        decoder_ids: Tensor | None = None,
        type_ids: Tensor | None = None,
        positions: Positions = None,
        cache: Any = None,  # the keys and values of tokens before `ids`, which `mask` covers too
    ) -> Tensor:
        given = {"input_ids": ids, "attention_mask": mask.long(), "token_type_ids": type_ids}
        inputs: dict[str, Any] = {name: x for name, x in given.items() if x is not None}
        summary = getattr(self.network.config, "summary_type", "")
        if self.task.model_task == "classification" and summary == "last":
            # XLNet answers from the last position, so its padding goes in front.
            order = mask.long().argsort(dim=1, stable=True)
            inputs = {name: rows.gather(1, order) for name, rows in inputs.items()}
        if decoder_ids is not None:
            inputs["decoder_input_ids"] = decoder_ids
        if cache is not None:
            inputs |= {cache_name(self.network): cache, "use_cache": True}
        previous = _positions.set(positions)
        try:
            output = self.call_network(**inputs)
        finally:
            _positions.reset(previous)
        if not self.task.has_answer:
            return torch.empty(len(ids), 0, 0)
        if "start_logits" in output:
            logits = torch.stack([output.start_logits, output.end_logits], dim=-1)
        else:
            logits = output.logits
        logits = HookPoint("decoder" if self.has_decoder else "encoder")("logits", logits)
        return logits[:, None] if logits.dim() == 2 else logits

    def call_network(self, **arguments: Any) -> Any:
        if self.has_decoder:
            arguments.setdefault("use_cache", False)
        if not (self.weights_only_stacks and has_hooks()):
            return with_sublayer_hooks(self.network)(**arguments)
        output = self.network(**arguments, output_attentions=True)
        hook_eager_weights(eager_weights(output, self.network.config), self.weights_only_stacks)
        return output

    @contextmanager
    def recording(self, recorder: Recorder) -> Iterator[None]:
        with recording_in_place(recorder), super().recording(recorder):
            yield

    def prefix_cache(self, ids: Tensor) -> Any:
        """None for a model with any state but keys and values, or where length changes those."""
        if rope_switch(self.network.config):
            return None
        body = self.network.base_model
        cache = body(input_ids=ids, use_cache=True).get(cache_name(body))
        is_plain = type(cache) is DynamicCache and all(
            type(layer) is DynamicLayer for layer in cache.layers
        )
        return cache if is_plain else None

    def after_prefix(self, prefix: Tensor) -> Callable[[Tensor], Tensor] | None:
        if (cache := self.prefix_cache(prefix)) is None:
            return None

        def last_logits(ids: Tensor) -> Tensor:
            copies = copy.deepcopy(cache)
            copies.batch_repeat_interleave(len(ids))
            mask = ids.new_ones(len(ids), prefix.size(1) + ids.size(1))
            return self.forward(ids, mask, positions=[-1], cache=copies)[:, -1:]

        return last_logits

    def shift_right(self, labels: Tensor) -> Tensor:
        if hasattr(self.network, "prepare_decoder_input_ids_from_labels"):
            return self.network.prepare_decoder_input_ids_from_labels(labels=labels)
        config = self.network.config  # NLLB and Blenderbot shift only inside their forward pass
        ids = torch.nn.functional.pad(labels[:, :-1], (1, 0), value=config.decoder_start_token_id)
        return ids.where(ids >= 0, config.pad_token_id)

    def decoder_start_for_labels(self, tokens: Sequence[Token]) -> int | None:
        if not self.network.config.is_encoder_decoder:
            return None
        start = getattr(self.network.config, "decoder_start_token_id", None)
        return tokens[-1].id if start is None else start

    def stepper(self, inputs: Sequence[Ids]) -> Stepper:
        # Made anew each time, since fine-tuning may have put other layers into the network.
        network: Any = with_fast_linear(self.network)
        if self.task.is_seq2seq:
            return HfSeq2SeqStepper(network, inputs, first_token(self.generation_config))
        if network.config.model_type == "gpt2":
            # Its logits lie near −100, where float32 is so coarse that another order of summing
            # moves a sentence's total by 1e-4. Sum as generate() does.
            network.lm_head = self.network.lm_head
        return HfCausalStepper(network, inputs)

    def generation_rules(self, ids: Ids, limit: int) -> GenerationRules:
        context = (first_token(self.generation_config),) if self.task.is_seq2seq else ids
        return checkpoint_rules(self.generation_config, ids, context, limit, self.device)

    def forced_first_ids(self) -> Ids:
        forced = self.generation_config.forced_bos_token_id if self.task.is_seq2seq else None
        return () if forced is None else (forced,)

    def min_new_tokens(self) -> int:
        return self.generation_config.min_new_tokens or self.generation_config.min_length or 0


def keep_needed_positions(_: nn.Module, arguments: tuple[Tensor, ...]) -> Tensor | None:
    """Scoring the vocabulary at every position would take a third of GPT-2's time."""
    positions = _positions.get()
    if isinstance(positions, Tensor):
        return arguments[0][positions][:, None]
    return None if positions is None else arguments[0][:, positions]

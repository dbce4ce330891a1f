"""The steppers that decode with a transformers network and its KV cache, one token at a time."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import Cache

from viz_transformer.decoding.rules import Ids
from viz_transformer.decoding.stepper import padded
from viz_transformer.models.hf.configs import text_configs
from viz_transformer.models.hf.sublayer_hooks import with_sublayer_hooks


def rope_switch(config: Any) -> int | None:
    """LongRoPE (Phi-3) rotates with other frequencies once a text is longer than this."""
    rope = getattr(text_configs(config)[0], "rope_parameters", None) or {}
    return rope["original_max_position_embeddings"] if rope.get("rope_type") == "longrope" else None


def cache_name(network: Any) -> str:
    """transformers renamed this argument, and the output's field with it, within version 5."""
    is_renamed = "cache" in inspect.signature(network.forward).parameters
    return "cache" if is_renamed else "past_key_values"


class HfStepper:
    def __init__(self, network: Any, inputs: Sequence[Ids], pad_left: bool) -> None:
        self.network, self.device = with_sublayer_hooks(network), network.device
        self.accepts = inspect.signature(network.forward).parameters
        self.cache_name = cache_name(network)
        self.cache: Any = None
        # Padding is masked, so any id will do.
        self.ids = padded(inputs, 0, self.device, pad_left)
        self.mask = padded([[1] * len(ids) for ids in inputs], 0, self.device, pad_left)

    def tensor(self, numbers: Sequence[Any]) -> Tensor:
        return torch.tensor(numbers, device=self.device)

    def last_logits(self, **inputs: Any) -> Tensor:
        if self.cache is not None:
            inputs[self.cache_name] = self.cache
        output = self.network(**inputs, attention_mask=self.mask, use_cache=True, return_dict=True)
        self.cache = output.get(self.cache_name)
        return output.logits[:, -1]


class HfSeq2SeqStepper(HfStepper):
    def __init__(self, network: Any, inputs: Sequence[Ids], first_token: int) -> None:
        super().__init__(network, inputs, pad_left=False)
        self.first_token = first_token
        self.texts = list(range(len(inputs)))  # which text each row translates

    def start(self) -> Tensor:
        encoder = self.network.get_encoder()
        self.encoded = encoder(input_ids=self.ids, attention_mask=self.mask, return_dict=True)
        return self.forward([self.first_token] * len(self.texts))

    def advance(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        rows, texts = self.tensor(parents), [self.texts[parent] for parent in parents]
        if list(parents) != list(range(len(self.texts))):
            self.cache.self_attention_cache.reorder_cache(rows)
        # Rows of one text have the same cross-attention keys: reordering them changes nothing.
        if texts != self.texts:
            self.cache.cross_attention_cache.reorder_cache(rows)
            self.encoded.last_hidden_state = self.encoded.last_hidden_state[rows]
            self.mask, self.texts = self.mask[rows], texts
        return self.forward(tokens)

    def forward(self, tokens: Sequence[int]) -> Tensor:
        ids = self.tensor(tokens)[:, None]
        return self.last_logits(encoder_outputs=self.encoded, decoder_input_ids=ids)


class HfCausalStepper(HfStepper):
    def __init__(self, network: Any, prompts: Sequence[Ids]) -> None:
        super().__init__(network, prompts, pad_left=True)  # so that all rows grow at the same end
        self.switch = rope_switch(network.config)

    def start(self) -> Tensor:
        return self.forward(self.ids)

    def advance(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        rows, ids = self.tensor([parents, tokens])
        reordered = list(parents) != list(range(len(self.mask)))
        self.mask = torch.nn.functional.pad(self.mask[rows], (0, 1), value=1)
        self.ids = torch.cat([self.ids[rows], ids[:, None]], dim=1)
        is_stale = self.ids.size(1) - 1 == self.switch  # the cached keys have the old rotation
        if is_stale or not isinstance(self.cache, Cache):  # GPT-1 and Reformer keep no KV cache
            self.cache = None
            return self.forward(self.ids)
        if reordered:
            self.cache.reorder_cache(rows)
        return self.forward(ids[:, None])

    def forward(self, ids: Tensor) -> Tensor:
        # The mask 0 0 1 1 1 gives positions 0 0 0 1 2: padding must not shift a prompt.
        positions = (self.mask.cumsum(-1) - 1).clamp(min=0)[:, -ids.size(1) :]
        optional = {"position_ids": positions, "logits_to_keep": 1}
        accepted = {name: value for name, value in optional.items() if name in self.accepts}
        return self.last_logits(input_ids=ids, **accepted)

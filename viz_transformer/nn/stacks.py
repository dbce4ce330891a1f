"""The encoder and the decoder: positions added to the embeddings, then a stack of layers."""

import torch
from torch import Tensor, nn

from viz_transformer.nn.cache import KeyValueCache
from viz_transformer.nn.config import Config
from viz_transformer.nn.dropout import Dropout
from viz_transformer.nn.hooks import HookPoint
from viz_transformer.nn.layers import DecoderLayer, EncoderLayer, make_norm
from viz_transformer.nn.positions import sinusoidal


class AddPositions(nn.Module):
    """Rotary and ALiBi positions add nothing here: they act inside attention."""

    def __init__(self, config: Config, hook: HookPoint) -> None:
        super().__init__()
        self.hook = hook
        self.dropout = Dropout(config.dropout)
        self.table: Tensor | None  # (max_length, d_model)
        if config.positions == "learned":
            self.table = nn.Parameter(0.02 * torch.randn(config.max_length, config.d_model))
        elif config.positions == "sinusoidal":
            table = sinusoidal(torch.arange(config.max_length), config.d_model)
            self.register_buffer("table", table, persistent=False)
        else:
            self.table = None
        self.token_types = None
        if config.token_types:
            self.token_types = nn.Embedding(config.token_types, config.d_model)
            nn.init.normal_(self.token_types.weight, std=0.02)

    def forward(self, x: Tensor, start: int = 0, type_ids: Tensor | None = None) -> Tensor:
        x = self.hook("embeddings", x)
        if self.table is not None:
            x = x + self.hook("positions", self.table[None, start : start + x.size(1)])
        if self.token_types is not None:  # BERT's segment embeddings: which text of a pair
            first_text = x.new_zeros(x.shape[:2], dtype=torch.long)
            segments = self.token_types(first_text if type_ids is None else type_ids)
            x = x + self.hook("token_types", segments)
        return self.hook("input", self.dropout(x))


def final_norm(config: Config) -> nn.Module:
    """Pre-norm layers never normalise their sum, so the stack does it once at the end."""
    return make_norm(config) if config.pre_norm else nn.Identity()


class Encoder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.hook = HookPoint("encoder")
        self.add_positions = AddPositions(config, self.hook)
        self.layers = nn.ModuleList(EncoderLayer(config, i) for i in range(config.layers))
        self.norm = final_norm(config)

    def forward(self, x: Tensor, mask: Tensor, type_ids: Tensor | None = None) -> Tensor:
        """(batch, length, d_model) → the same shape"""
        x = self.add_positions(x, type_ids=type_ids)
        for layer in self.layers:
            x = layer(x, mask)
        return self.hook("output", self.norm(x))


class Decoder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.hook = HookPoint("decoder")
        self.add_positions = AddPositions(config, self.hook)
        self.layers = nn.ModuleList(DecoderLayer(config, i) for i in range(config.layers))
        self.norm = final_norm(config)

    def forward(
        self,
        x: Tensor,
        mask: Tensor,
        memory: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: KeyValueCache | None = None,
    ) -> Tensor:
        """(batch, length, d_model) → the same shape. With a cache, pass only the new tokens."""
        x = self.add_positions(x, start=cache.length if cache else 0)
        for layer in self.layers:
            x = layer(x, mask, memory, memory_mask, cache)
        if cache:
            cache.length += x.size(1)
        return self.hook("output", self.norm(x))

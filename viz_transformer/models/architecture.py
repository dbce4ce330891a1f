"""How an encoder or a decoder is built, in the same terms for `nn` and for transformers."""

from dataclasses import dataclass
from typing import Any, Literal

from viz_transformer import nn
from viz_transformer.nn.config import PositionScheme


@dataclass(frozen=True)
class StackArchitecture:
    vocab_size: int
    d_model: int
    d_ff: int
    heads: int
    key_value_heads: int  # fewer than `heads` in grouped-query attention
    embedding_scale: float  # the token embeddings are multiplied by this
    positions: PositionScheme | Literal["relative"]
    norm: Literal["layer", "rms"]
    pre_norm: bool  # then the stack also ends with a norm
    activation: Literal["relu", "gelu", "silu"]
    embedding_norm: bool = False  # BERT normalises the sum of its embeddings
    qk_norm: bool = False  # Qwen3 normalises each query and key
    gated: bool = False  # the feed-forward network is a gated linear unit, as in Llama
    feed_forward_bias: bool = True
    parallel: bool = False  # attention and feed-forward both read the layer's input (GPT-NeoX)


def stack_architectures(network: Any) -> dict[str, StackArchitecture]:
    """Of "encoder" and "decoder". Nothing for a transformers network without a checked layout."""
    if not isinstance(network, nn.Network):
        return {stack.name: stack.architecture for stack in getattr(network, "hooked_stacks", ())}
    config = network.config
    both = StackArchitecture(
        vocab_size=config.vocab_size,
        d_model=config.d_model,
        d_ff=config.d_ff,
        heads=config.heads,
        key_value_heads=config.heads,
        embedding_scale=config.d_model**0.5,
        positions=config.positions,
        norm=config.norm,
        pre_norm=config.pre_norm,
        activation=config.activation,
    )
    return {name: both for name in ("encoder", "decoder") if hasattr(network, name)}

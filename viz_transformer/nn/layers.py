"""The encoder and decoder layers, with their feed-forward network and "Add & Norm" (Figure 1)."""

from collections.abc import Callable

from torch import Tensor, nn

from viz_transformer.nn.attention import MultiHeadAttention
from viz_transformer.nn.cache import KeyValueCache
from viz_transformer.nn.config import Config
from viz_transformer.nn.dropout import Dropout
from viz_transformer.nn.hooks import HookPoint

NORM_EPSILON = 1e-5


def make_norm(config: Config) -> nn.Module:
    """LayerNorm centres each token's vector and scales it to variance 1. RMSNorm only scales."""
    kind = nn.LayerNorm if config.norm == "layer" else nn.RMSNorm
    return kind(config.d_model, eps=NORM_EPSILON)


class FeedForward(nn.Module):
    """FFN(x) = max(0, x W_1 + b_1) W_2 + b_2, for each token on its own (section 3.3)."""

    def __init__(self, config: Config, hook: HookPoint) -> None:
        super().__init__()
        self.hook = hook
        self.w_1 = nn.Linear(config.d_model, config.d_ff)
        self.activation = nn.ReLU() if config.activation == "relu" else nn.GELU()
        self.w_2 = nn.Linear(config.d_ff, config.d_model)

    def forward(self, x: Tensor) -> Tensor:
        x = self.hook("feed_forward_input", x)
        hidden = self.hook("feed_forward_hidden", self.activation(self.w_1(x)))
        return self.hook("feed_forward_output", self.w_2(hidden))


class Residual(nn.Module):
    """A residual connection: a sublayer's output is added to its input (sections 3.1 and 5.4).

    The paper normalises after the sum (post-norm). Most later models normalise before the sublayer
    (pre-norm), which leaves a clear path for the gradient and trains with less warm-up.
    """

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.pre_norm = config.pre_norm
        self.norm = make_norm(config)
        self.dropout = Dropout(config.dropout)

    def forward(self, x: Tensor, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        if self.pre_norm:
            return x + self.dropout(sublayer(self.norm(x)))
        return self.norm(x + self.dropout(sublayer(x)))


class EncoderLayer(nn.Module):
    """Self-attention, then feed-forward."""

    def __init__(self, config: Config, index: int) -> None:
        super().__init__()
        self.hook = HookPoint("encoder", index)
        self.self_attention = MultiHeadAttention(config, self.hook)
        self.around_self_attention = Residual(config)
        self.feed_forward = FeedForward(config, self.hook)
        self.around_feed_forward = Residual(config)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = self.around_self_attention(x, lambda x: self.self_attention(x, mask))
        x = self.hook("after_attention", x)
        return self.hook("output", self.around_feed_forward(x, self.feed_forward))


class DecoderLayer(nn.Module):
    """Masked self-attention, cross-attention to the encoder's output, then feed-forward.

    A language model has no encoder, so its layers have no cross-attention.
    """

    def __init__(self, config: Config, index: int) -> None:
        super().__init__()
        self.hook, self.cross_hook = HookPoint("decoder", index), HookPoint("cross", index)
        self.self_attention = MultiHeadAttention(config, self.hook)
        self.around_self_attention = Residual(config)
        if config.architecture == "encoder_decoder":
            self.cross_attention = MultiHeadAttention(config, self.cross_hook)
            self.around_cross_attention = Residual(config)
        self.feed_forward = FeedForward(config, self.hook)
        self.around_feed_forward = Residual(config)

    def forward(
        self,
        x: Tensor,
        mask: Tensor,
        memory: Tensor | None,
        memory_mask: Tensor | None,
        cache: KeyValueCache | None,
    ) -> Tensor:
        x = self.around_self_attention(x, lambda x: self.self_attention(x, mask, cache=cache))
        x = self.hook("after_attention", x)
        if memory is not None:
            x = self.around_cross_attention(
                x, lambda x: self.cross_attention(x, memory_mask, memory, cache)
            )
            x = self.cross_hook("after_attention", x)
        return self.hook("output", self.around_feed_forward(x, self.feed_forward))

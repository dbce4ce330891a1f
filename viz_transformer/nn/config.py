"""A model's hyperparameters (`Config`), and presets of well-known sizes."""

from dataclasses import dataclass
from typing import Literal, get_args, get_origin, get_type_hints

Architecture = Literal[
    "encoder_decoder", "classifier", "tagger", "span_extractor", "language_model", "masked_lm"
]
PositionScheme = Literal["sinusoidal", "learned", "rotary", "alibi", "none"]


@dataclass(frozen=True)
class Config:
    """The defaults are the paper's base model."""

    architecture: Architecture = "encoder_decoder"
    vocab_size: int = 37_000
    layers: int = 6  # in each stack that the architecture has
    d_model: int = 512
    heads: int = 8
    head_width: int | None = None  # None: d_model / heads
    d_ff: int = 2048
    activation: Literal["relu", "gelu"] = "relu"
    norm: Literal["layer", "rms"] = "layer"
    pre_norm: bool = False
    positions: PositionScheme = "sinusoidal"
    max_length: int = 512
    dropout: float = 0.1
    attention_dropout: float = 0.0
    look_ahead: bool = True  # False is for an experiment: the decoder has no causal mask
    classes: int = 2  # the outputs of a classifier or tagger
    token_types: int = 0  # 2 for an encoder of sentence pairs: its segment embeddings
    pad_id: int = 0
    removed: tuple[tuple[str, int, int], ...] = ()  # the (stack, layer, head) that were pruned

    def __post_init__(self) -> None:
        for name, hint in get_type_hints(Config).items():
            if get_origin(hint) is Literal and getattr(self, name) not in get_args(hint):
                raise ValueError(f"{name} must be one of {', '.join(get_args(hint))}")
        for name in ("vocab_size", "layers", "d_model", "heads", "d_ff", "max_length", "classes"):
            if getattr(self, name) < 1:
                raise ValueError(f"{name} must be at least 1")
        if self.head_width is None and self.d_model % self.heads:
            raise ValueError(
                f"{self.heads} heads do not divide d_model = {self.d_model}: set head_width"
            )
        if self.positions == "rotary" and self.d_head % 2:
            raise ValueError("rotary positions turn pairs of dimensions: d_head must be even")
        # JSON gives lists, in any order.
        object.__setattr__(self, "removed", tuple(sorted(set(map(tuple, self.removed)))))
        if not all(self.kept_heads(stack, layer) for stack, layer, _ in self.removed):
            raise ValueError("every layer must keep a head")

    @property
    def d_head(self) -> int:
        return self.head_width or self.d_model // self.heads

    def kept_heads(self, stack: str, layer: int | None) -> tuple[int, ...]:
        return tuple(h for h in range(self.heads) if (stack, layer, h) not in self.removed)


PRESETS = {
    "tiny": Config(layers=2, d_model=64, heads=4, d_ff=256, pre_norm=True, max_length=128),
    "small": Config(layers=3, d_model=128, heads=4, d_ff=512, pre_norm=True, max_length=256),
    "base": Config(),
    "bert-base": Config(
        architecture="classifier",
        vocab_size=30_522,
        layers=12,
        d_model=768,
        heads=12,
        d_ff=3072,
        activation="gelu",
        positions="learned",
        attention_dropout=0.1,
    ),
}

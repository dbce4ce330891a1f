"""What is known of a model before it runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from viz_transformer.models.catalog import Script
from viz_transformer.strings import Message
from viz_transformer.trace import Head

# The hook points that every attention layer has in the shape of its weights, (head, query, key).
SCORE_POINTS = ("scores", "scaled", "masked")


@dataclass(frozen=True)
class ModelInfo:
    name: str
    task: str  # the name of one of `tasks.TASKS`
    stacks: Mapping[str, tuple[int, int]]  # stack → (layers, heads)
    max_length: int
    nbytes: int  # of the weights in memory
    family: str = "viz-transformer"  # or transformers' model type, like "bert"
    weights_only: bool = False  # heatmaps, but no Q, K or V, no ablation and no hooks
    takes_pair: bool = False
    mask_token: str = ""  # what a fill-mask model fills in
    notes: tuple[Message, ...] = ()  # what this model lacks; every trace repeats them
    inputs: tuple[Literal["text", "image", "audio"], ...] = ("text",)
    removed: tuple[Head, ...] = ()  # pruned away; `stacks` still counts them
    scripts: tuple[Script, ...] | None = None  # that it reads; None if only its tokens can tell
    languages: tuple[str, ...] = ()  # the codes that a multilingual translator knows
    translates: tuple[str, str] = ("", "")  # and the two of them that it is set to


@dataclass(frozen=True)
class Intermediates:
    """What a model can capture, in enough detail to tell its size before running."""

    squares: tuple[str, ...] = ()  # hook points shaped like the attention weights
    widths: Mapping[str, int] = field(default_factory=dict)  # point → values a token, each layer
    logits: int = 0  # values a token, once

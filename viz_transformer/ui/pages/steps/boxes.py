"""Which steps a model has, in which order, and which box of its diagram holds each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from viz_transformer.explain.lens_states import has_states
from viz_transformer.models.architecture import StackArchitecture
from viz_transformer.models.experiments.forward_pass import ForwardPass
from viz_transformer.models.experiments.output_logits import last_stack

# The schemes that add nothing to the embeddings, so that their box must not say "+ Position"
POSITION_BOXES = {"rotary": "rope", "alibi": "alibi", "relative": "relative", "none": "unordered"}


class Step(NamedTuple):
    stack: str  # "encoder", "decoder" or "cross"
    name: str

    def __str__(self) -> str:
        return f"{self.stack}.{self.name}"

    @property
    def side(self) -> str:
        """The stack whose tokens are the rows: cross-attention is a part of the decoder."""
        return "decoder" if self.stack == "cross" else self.stack


@dataclass(frozen=True)
class Box:
    name: str
    steps: tuple[Step, ...]
    in_layer: bool = False
    skips: int = 0  # a residual connection ends here, having gone round so many boxes
    branch: bool = False  # it reads the layer's input, and not the box below it
    aside: bool = False  # an experiment, and no part of the network


def box(name: str, stack: str, step: str = "", **options: int) -> Box:
    return Box(name, (Step(stack, step or name),), **options)  # type: ignore[arg-type]


def diagram_boxes(forward_pass: ForwardPass) -> list[Box]:
    sides = [stack for stack in ("encoder", "decoder") if stack in forward_pass.trace.stacks]
    return [
        *(each for side in sides for each in stack_boxes(forward_pass, side)),
        *output_boxes(forward_pass),
    ]


def stack_boxes(forward_pass: ForwardPass, side: str) -> Iterator[Box]:
    attention = [attention_box(forward_pass, side)]
    if side == "decoder" and "cross" in forward_pass.trace.stacks:
        attention.append(attention_box(forward_pass, "cross"))
    yield box("tokens", side)
    if architecture := forward_pass.architectures.get(side):
        yield box("embeddings", side)
        yield box(POSITION_BOXES.get(architecture.positions, "positions"), side, "positions")
        if architecture.embedding_norm:
            yield box("norm", side, "embedding_norm")
        yield from layer_boxes(architecture, side, attention)
        yield box("final_norm" if architecture.pre_norm else "output", side, "output")
        return
    seen = forward_pass.trace.internals
    if (side, None, "input") in seen:
        yield box("input", side)
    yield from attention
    if (side, 0, "output") in seen:
        yield box("layer", side, in_layer=True)
    if (side, None, "output") in seen:
        yield box("output", side)


def layer_boxes(architecture: StackArchitecture, side: str, attention: list[Box]) -> Iterator[Box]:
    names = ["gate", "feed_forward"] if architecture.gated else ["feed_forward"]
    feed_forward = Box("feed_forward", tuple(Step(side, name) for name in names), in_layer=True)
    if architecture.parallel:
        yield from (box("norm", side, in_layer=True), *attention)
        yield from (box("norm", side, "norm_again", in_layer=True, branch=True), feed_forward)
        yield box("add", side, "add_parallel", in_layer=True, skips=4)
        return
    for sublayer in attention:
        yield from with_residual(architecture, sublayer)
    yield from with_residual(architecture, feed_forward, "_again")


def attention_box(forward_pass: ForwardPass, stack: str) -> Box:
    names = ["softmax"]
    if (stack, 0, "q") in forward_pass.trace.internals:
        bias = forward_pass.trace.internals.get((stack, 0, "bias"))
        biased = ["bias"] if bias is not None and bias.any() else []
        names = ["qkv", "scores", "scale", *biased, "mask", "softmax", "values", "join"]
    return Box(f"{stack}_attention", tuple(Step(stack, name) for name in names), in_layer=True)


def with_residual(architecture: StackArchitecture, sublayer: Box, suffix: str = "") -> list[Box]:
    stack = sublayer.steps[0].stack
    if not architecture.pre_norm:
        return [sublayer, box("add_norm", stack, f"add{suffix}", in_layer=True, skips=1)]
    norm = box("norm", stack, f"norm{suffix}", in_layer=True)
    return [norm, sublayer, box("add", stack, f"add{suffix}", in_layer=True, skips=2)]


def output_boxes(forward_pass: ForwardPass) -> Iterator[Box]:
    stack = last_stack(forward_pass.trace)
    if forward_pass.output or (stack, None, "logits") in forward_pass.trace.internals:
        yield box("logits", stack)
    if forward_pass.output:
        yield box("probabilities", stack)
    if forward_pass.output and forward_pass.output.targets:
        yield box("loss", stack)
    if forward_pass.output and has_states(forward_pass.trace):
        yield box("lens", stack, aside=True)
    if forward_pass.free and forward_pass.output:
        yield box("forcing", stack, aside=True)

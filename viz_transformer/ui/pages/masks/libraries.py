"""What True means in each library's mask. The tests hold this table against the libraries."""

from collections.abc import Iterator
from typing import NamedTuple

from viz_transformer.nn.masks import causal_mask
from viz_transformer.strings import Message, Text
from viz_transformer.ui.components.blocks import Block, Figure, Group, Paragraph, Table
from viz_transformer.ui.context import RequestContext
from viz_transformer.views.specs.base import Axis
from viz_transformer.views.specs.colours import BinaryScale
from viz_transformer.views.specs.matrix import Matrix

EXAMPLE_LENGTH = 5


class Convention(NamedTuple):
    library: str
    argument: str
    true_attends: bool


CONVENTIONS = (
    Convention("torch.nn.MultiheadAttention", "attn_mask", False),
    Convention("torch.nn.MultiheadAttention", "key_padding_mask", False),
    Convention("torch.nn.functional.scaled_dot_product_attention", "attn_mask", True),
    Convention("keras.layers.MultiHeadAttention", "attention_mask", True),
    Convention("transformers", "attention_mask", True),
    Convention("viz_transformer.nn", "mask", True),
)


def meaning(true_attends: bool) -> Message:
    return Message("masks.true_attends" if true_attends else "masks.true_hides")


def render(context: RequestContext) -> Iterator[Block]:
    header = [Message(f"masks.column_{name}") for name in ("library", "argument", "true")]
    rows: list[list[Text | Block]] = [
        [library, argument, Paragraph(meaning(attends), "" if attends else "opposite")]
        for library, argument, attends in CONVENTIONS
    ]
    hint = Paragraph(Message("masks.about_libraries"), "hint")
    yield Group("conventions card", [Table(header, rows), hint])
    yield Group("panels", [example(True), example(False)])


def example(true_attends: bool) -> Block:
    mask = causal_mask(EXAMPLE_LENGTH, EXAMPLE_LENGTH).numpy() == true_attends
    names = dict.fromkeys(c.library for c in CONVENTIONS if c.true_attends == true_attends)
    picture = Matrix(
        title=Message("masks.look_ahead_where", meaning=meaning(true_attends)),
        subtitle=", ".join(name.removeprefix("torch.nn.functional.") for name in names),
        values=mask.astype("float32"),
        rows=Axis.numbered(EXAMPLE_LENGTH, Message("positions.query_position")),
        columns=Axis.numbered(EXAMPLE_LENGTH, Message("positions.key_position")),
        scale=BinaryScale(Message("masks.filled_true")),
        decimals=0,
    )
    name = "true-attends" if true_attends else "true-hides"
    return Group("card", [Figure(name, picture, style="fill")])

"""Which part of a trace is shown, and how. The page, its link, a file and the CLI share this."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from pydantic import Field

from viz_transformer.analysis.transforms import Hide
from viz_transformer.trace import check_head
from viz_transformer.views.specs.matrix import View

Index = Annotated[int, Field(ge=0)]
Mean = Literal["mean"]


@dataclass(frozen=True)
class Selection:
    """A field left as None gets a default: cross-attention if any, and the default head."""

    stack: str | None = None
    layer: Index | Mean | None = None
    head: Index | Mean | None = None
    view: View | Literal["matrix"] = "heatmap"  # for an image or audio, "matrix" shows every weight
    query: Index | None = None  # the marked tokens, by their positions in the whole trace
    key: Index | None = None
    words: bool = False  # merge subwords into words
    hide: Hide = "none"
    renormalise: bool = False  # after hiding, make each row sum to 1 again
    rollout: bool = False
    norms: bool = False  # each weight times the norm of what it carries: ‖α f(x)‖
    boost: bool | None = None  # a square-root colour scale; chosen only for a detector's boxes

    def within(self, shapes: Mapping[str, tuple[int, int]], stack: str) -> Self:
        """Clamps a layer or head that only a larger stack of the model has to this stack's last.

        The selection is kept from page to page, and an encoder and a decoder may differ in size.
        """
        if stack not in shapes:
            return self
        most = map(max, zip(*shapes.values(), strict=True))
        layer, head = (
            min(index, count - 1) if isinstance(index, int) and index < limit else index
            for index, count, limit in zip(
                (self.layer, self.head), shapes[stack], most, strict=True
            )
        )
        return replace(self, layer=layer, head=head)

    def one_head(self, shapes: Mapping[str, tuple[int, int]], stack: str) -> tuple[int, int]:
        """(layer, head) for a page that cannot show a mean."""
        near = self.within(shapes, stack)
        layer, head = (index if isinstance(index, int) else 0 for index in (near.layer, near.head))
        check_head(shapes, stack, layer, head)
        return layer, head

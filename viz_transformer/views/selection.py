"""Which part of a trace is shown, and how. The page, its link, a file and the CLI share this."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from viz_transformer.analysis.simplify import Hide
from viz_transformer.views.pictures import View

Index = Annotated[int, Field(ge=0)]
Mean = Literal["mean"]


@dataclass(frozen=True)
class Selection:
    """What is left as None is chosen for the trace: cross-attention if any, its clearest head."""

    stack: str | None = None
    layer: Index | Mean | None = None
    head: Index | Mean | None = None
    view: View = "heatmap"
    query: Index | None = None  # the marked row and column
    key: Index | None = None
    words: bool = False  # merge pieces into words
    hide: Hide = "none"
    renormalise: bool = False  # after hiding, make each row sum to 1 again
    rollout: bool = False
    boost: bool = False  # a square-root colour scale

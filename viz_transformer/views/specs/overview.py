"""A grid of thumbnails, such as every head of a stack."""

from collections.abc import Sequence
from dataclasses import dataclass

from viz_transformer.strings import Text
from viz_transformer.trace import Photo
from viz_transformer.views.specs.base import Picture
from viz_transformer.views.specs.colours import Levels, Scale
from viz_transformer.views.text import text_width

REMOVED = "∅"  # marks a pruned head


@dataclass(frozen=True)
class Thumbnail:
    name: Text  # read out, and shown on hover
    caption: str = ""
    badge: str = ""
    ablated: bool = False
    removed: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Overview(Picture):
    """Many small heatmaps on one scale, row by row."""

    kind = "overview"
    derived = ("caption_width",)
    levels: Levels  # (thumbnail, height, width)
    thumbnails: Sequence[Thumbnail | None]  # None leaves a cell empty
    per_row: int
    scale: Scale
    row_labels: Sequence[Text] = ()
    column_labels: Sequence[Text] = ()
    row_title: Text = ""
    column_title: Text = ""
    selected: int | None = None
    legend: Sequence[tuple[str, Text]] = ()  # what each badge means
    backdrop: Photo | None = None  # under every thumbnail

    @property
    def caption_width(self) -> float:
        """Of the widest caption, in ems."""
        return max(text_width(each.caption) for each in self.thumbnails if each)

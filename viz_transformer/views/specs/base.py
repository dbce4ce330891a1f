"""What every picture spec has: the `Picture` base class, its axes and its provenance."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, NamedTuple, Self
from unicodedata import bidirectional

from viz_transformer.paths import short_name
from viz_transformer.strings import Text
from viz_transformer.views.text import is_cjk

Preset = Literal["fit", "slide", "column", "grey"]  # of a saved figure


class Provenance(NamedTuple):
    """The model, layer and head that a picture shows. Saved files are named after these."""

    model: str = ""
    stack: str | None = None
    layer: int | str | None = None
    head: int | str | None = None

    def file_name(self, figure: str, suffix: str) -> str:
        """Such as zh-en_cross_layer2_head1_attention.png, a valid name on every system."""
        numbered = [
            f"{name}{'' if isinstance(index, int) else '-'}{index}"
            for name, index in (("layer", self.layer), ("head", self.head))
            if index is not None
        ]
        parts = [short_name(self.model)[:60], self.stack, *numbered, figure]
        return re.sub(r"[^\w.@-]+", "-", "_".join(filter(None, parts))).lstrip(".-") + f".{suffix}"


@dataclass(frozen=True, kw_only=True, eq=False)
class Picture:
    """web/<kind>.js paints it in the browser, and mpl/<kind>.py to a file."""

    kind: ClassVar[str]
    derived: ClassVar[tuple[str, ...]] = ()  # properties that the browser gets with the fields
    title: Text = ""
    subtitle: Text = ""
    model: str = ""  # for a saved figure, where the subtitle leaves it to the page to name it
    source: Provenance | None = None  # by default, only the model that its page ran
    notes: Sequence[Text] = ()  # stated on the picture itself, so that a screenshot carries them


@dataclass(frozen=True)
class Axis:
    """The tick labels of a matrix's rows or columns, and how every painter should set them."""

    derived: ClassVar = ("is_numbered", "upright", "right_to_left")
    labels: Sequence[str]
    title: Text = ""
    # The number that names each label in an address, if hiding or merging has made it differ
    # from the label's index.
    positions: Sequence[int] | None = None

    @classmethod
    def numbered(cls, count: int, title: Text, first: int = 0) -> Self:
        numbers = range(first, first + count)
        return cls([*map(str, numbers)], title, numbers if first else None)

    def position(self, index: int) -> int:
        return index if self.positions is None else self.positions[index]

    def take(self, indices: Sequence[int]) -> Self:
        labels, positions = [self.labels[i] for i in indices], [*map(self.position, indices)]
        return replace(self, labels=labels, positions=positions)

    @property
    def is_numbered(self) -> bool:
        """Whether the labels are consecutive integers, so that skipping some loses nothing."""
        if not re.fullmatch("-?[0-9]{1,9}", first := self.labels[0] if self.labels else ""):
            return False
        return all(label == str(number) for number, label in enumerate(self.labels, int(first)))

    @property
    def upright(self) -> list[bool]:
        """For each label, whether its characters are stacked where others would be rotated."""
        return list(map(is_cjk, self.labels))

    @property
    def right_to_left(self) -> bool:
        """Whether the labels, set as a sentence, begin at the right."""
        kinds = [set(map(bidirectional, label)) for label in self.labels if label[:1] not in "[<"]
        return sum(bool(kind & {"R", "AL"}) - ("L" in kind) for kind in kinds) > 0


@dataclass(frozen=True)
class Region:
    """A block of a matrix: its first row and column, and how many of each."""

    row: int
    column: int
    rows: int
    columns: int

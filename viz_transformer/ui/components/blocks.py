"""Blocks, the dataclasses that a page is made of. The browser paints each by its `kind`.

All state is in the page's address. A control names one parameter of it; when the user changes the
control, the parameter changes and the page is rendered again.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from viz_transformer.strings import Text
from viz_transformer.ui.parameters import Value
from viz_transformer.views.specs.base import Picture

Change = Mapping[str, Value]  # new parameters for the address; None removes one


class Block:
    kind: ClassVar[str]


@dataclass(frozen=True)
class Group(Block):
    """`style` holds CSS classes: row, column, columns, card, grow, end, or a page's own."""

    kind = "group"
    style: str
    children: Sequence[Block | None]


@dataclass(frozen=True)
class Fold(Block):
    """A collapsible section. A popup floats over the page, and closes at a click outside."""

    kind = "fold"
    label: Text
    children: Sequence[Block | None]
    popup: bool = False
    style: str = ""


@dataclass(frozen=True)
class Paragraph(Block):
    kind = "paragraph"
    text: Text
    style: str = ""  # heading, label, hint, large, code, notice, error


@dataclass(frozen=True)
class Chip:
    text: Text
    detail: Text = ""  # in small print, under the text
    share: float | None = None  # 0 to 1, drawn as a bar
    style: str = ""  # marked, faded
    change: Change | None = None


@dataclass(frozen=True)
class Chips(Block):
    """A row of tokens or other short items."""

    kind = "chips"
    chips: Sequence[Chip]


@dataclass(frozen=True)
class Table(Block):
    """A row is known by its first cell, which should tell it from the others."""

    kind = "table"
    header: Sequence[Text | Block]
    rows: Sequence[Sequence[Text | Block]]
    numeric: Sequence[int] = ()  # the columns that align right


@dataclass(frozen=True)
class Progress(Block):
    """While it is on the page, the page is rendered again every `every` seconds."""

    kind = "progress"
    label: Text
    share: float | None = None  # None: unknown
    every: float = 0.3


@dataclass(frozen=True)
class Figure(Block):
    """A picture with its title, colour bar, notes and a menu that saves it."""

    kind = "figure"
    name: str  # unique on its page; also the saved file's name
    picture: Picture
    caption: Text = ""  # how to read it
    style: str = ""  # its height: small, or fill for what its group has left
    # A Matrix: the parameters that a click on a row and a column sets.
    picks: tuple[str, str] | None = None
    # A Matrix: the parameter that lists the boxes dragged over it, as row.column-row.column_…
    drags: str = field(default="", kw_only=True)
    # An Overview: what choosing each thumbnail changes, and what a click changes if not the same.
    # With `picks`: the first of `clicks` is changed along with them.
    choices: Sequence[Change | None] = ()
    clicks: Sequence[Change | None] = ()
    previews: bool = False  # pointing shows what a click would, without changing the address


@dataclass(frozen=True)
class Copyable(Block):
    kind = "copyable"
    label: Text
    text: str
    is_link: bool = False  # then `text` is the part after the "?"


@dataclass(frozen=True)
class Frame(Block):
    """Another library's HTML page, in a sandbox."""

    kind = "frame"
    title: Text
    blob: str  # the page's id in the server's blobs


@dataclass(frozen=True)
class Button(Block):
    """Changes the address, or sends an `action`, which a link can never do."""

    kind = "button"
    label: Text
    change: Change = field(default_factory=dict)
    action: str = ""
    style: str = ""  # primary, quiet, chip, item, selected
    detail: Text = ""  # a second line
    shortcut: str = ""  # a KeyboardEvent.key
    disabled: bool = False


@dataclass(frozen=True)
class Control(Block):
    is_typed: ClassVar[bool] = False  # then it can hold a bad value, for the user to correct
    name: str
    label: Text
    value: Value
    also: Change = field(default_factory=dict, kw_only=True)  # changed along with its value
    private: bool = field(default=False, kw_only=True)  # kept in context.form, out of the address
    error: Text = field(default="", kw_only=True)  # why the value was refused; see field_errors.py


@dataclass(frozen=True)
class Choice(Control):
    kind = "choice"
    options: Mapping[str, Text]
    style: Literal["segments", "tabs", "menu"] = "segments"
    show_label: bool = True

    def attributes(self) -> dict[str, object]:
        # As pairs: JavaScript would reorder the keys that look like numbers.
        return vars(self) | {"options": list(self.options.items())}


@dataclass(frozen=True)
class Toggle(Control):
    kind = "toggle"


@dataclass(frozen=True)
class Slider(Control):
    kind = "slider"
    low: float
    high: float
    step: float = 1


@dataclass(frozen=True)
class TextField(Control):
    """Submits on Enter or when it loses the focus. Shift+Enter begins a new line."""

    kind = "field"
    is_typed = True
    placeholder: Text = ""
    lines: int = 1  # with more than one, Enter begins a new line
    show_label: bool = True
    submit: Text = ""  # the label of a button beside it
    style: str = ""


def iter_blocks(blocks: Iterable[Block | None]) -> Iterator[Block]:
    """Depth first, with the children of each container."""
    for block in filter(None, blocks):
        yield block
        yield from iter_blocks(getattr(block, "children", ()))

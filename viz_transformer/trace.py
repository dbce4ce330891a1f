"""`Trace`, one recorded forward pass: plain arrays and tokens, with no model and no batch axis."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from viz_transformer.errors import InputError
from viz_transformer.strings import Message

Floats = NDArray[np.float32]
Box = tuple[float, float, float, float]  # left, top, right, bottom, as shares of an image's size
CHARACTER_BYTES = 4  # at most, in UTF-8; so no character is spread over more tokens than this


class Head(NamedTuple):
    stack: str
    layer: int
    head: int


def check_head(
    stacks: Mapping[str, tuple[int, int]],  # stack → (layers, heads)
    stack: str,
    layer: int | None = None,
    head: int | None = None,
) -> None:
    """Refuse a place that the model does not have. None stands for all layers or heads."""
    if stack not in stacks:
        raise InputError("errors.no_such_stack", "stack", stack=stack, stacks=", ".join(stacks))
    layers, heads = stacks[stack]
    if layer is not None and layer not in range(layers):
        raise InputError("errors.no_such_layer", "layer", layer=layer, last=layers - 1)
    if head is not None and head not in range(heads):
        raise InputError("errors.no_such_head", "head", head=head, last=heads - 1)


def check_position(field: str, index: int, count: int) -> None:
    """Refuse a row, column or token that a picture of `count` does not have."""
    if index >= count:
        raise InputError("errors.no_such_token", field, name=field, index=index, last=count - 1)


@dataclass(frozen=True)
class Token:
    id: int
    label: str  # readable in any script: no tokenizer marks, and white space made visible
    text: str = ""  # the stretch of text that it stands for, with any space before it
    special: bool = False  # added by the tokenizer, like [CLS]
    unknown: bool = False  # not in the vocabulary; the label still shows what was typed
    continues: bool = False  # a later piece of the word that the previous token began
    spelt: bool = False  # its vocabulary has only single characters
    patch: tuple[int, int] | None = None  # its row and column on an image
    seconds: float | None = None  # when its audio frame begins


@dataclass(frozen=True)
class Outcome:
    """One line of an answer: a class, an entity, a span, a candidate or a generated token."""

    text: str
    probability: float
    tag: str = ""  # an entity's type, or which [MASK] a candidate is for
    box: Box | None = None  # where a detected object is
    query: int | None = None  # the decoder's row that detected it
    cosine: float | None = None  # between an image's embedding and this caption's


@dataclass(frozen=True)
class Answer:
    task: str  # the name of one of `tasks.TASKS`
    text: str
    outcomes: tuple[Outcome, ...] = ()
    given: bool = False  # the user supplied this target, and the model only scored it
    choices: tuple[int, ...] = ()  # the class, position or token id chosen in each row of logits

    def __repr__(self) -> str:
        lines = [
            " ".join(filter(None, [repr(each.text), each.tag, f"{each.probability:.3g}"]))
            for each in self.outcomes
        ]
        shown = [*lines[:10], "…"] if len(lines) > 10 else lines
        return f"Answer({self.text!r}, task={self.task!r}, outcomes=[{', '.join(shown)}])"


@dataclass(frozen=True, eq=False)
class Photo:
    """What an image model saw: the image after the model's own resize and crop."""

    pixels: NDArray[np.uint8]  # (height, width, RGB)
    rows: int  # of patches
    columns: int
    covered: Box = (0.0, 0.0, 1.0, 1.0)  # by the grid of patches, which may overhang the edges


@dataclass(frozen=True, eq=False)
class Sound:
    """What a speech model heard, without the silence that pads a clip to the model's length."""

    spectrogram: Floats  # (mel band, frame), lowest band first
    seconds: float
    positions: int  # how many of the encoder's positions hold the clip; the rest hold padding
    samples: Floats | None = None  # the clip itself: one channel, 16,000 a second


@dataclass(frozen=True, eq=False)
class Stack:
    """All heads of one kind of attention. Rows are queries and columns are keys."""

    weights: Floats  # (layer, head, query, key)
    mask: NDArray[np.bool_]  # (layer, query, key); True means "may attend"
    queries: tuple[Token, ...]
    keys: tuple[Token, ...]
    predicted: tuple[Token, ...] = ()  # for a translator's decoder: the token after each query
    value_norms: Floats | None = None  # (layer, head, key): ‖f(x)‖, if traced with `norms=True`

    def __post_init__(self) -> None:
        self.weights.flags.writeable = self.mask.flags.writeable = False

    def weighted_by_norms(self) -> Floats:
        """(layer, head, query, key): ‖α f(x)‖, the size of what each key adds to each query."""
        if self.value_norms is None:
            raise InputError("errors.no_norms", "norms")
        return self.weights * self.value_norms[:, :, None]


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    model: str
    text: str
    by_stack: Mapping[str, Stack]
    answer: Answer | None = None
    ablated: tuple[Head, ...] = ()
    notes: tuple[Message, ...] = ()  # what a picture must state so as not to mislead
    # Captured on request, by (stack, layer, name). See nn/hooks.py.
    internals: Mapping[tuple[str, int | None, str], NDArray[Any]] = field(default_factory=dict)
    pair: str | None = None  # the second text of a sentence pair
    photo: Photo | None = None
    sound: Sound | None = None
    # Pruned away. The other heads keep their numbers, and these have all-zero weights.
    removed: tuple[Head, ...] = ()

    @property
    def stacks(self) -> tuple[str, ...]:
        return tuple(self.by_stack)

    @property
    def shapes(self) -> dict[str, tuple[int, int]]:
        """stack → (layers, heads)"""
        return {name: stack.weights.shape[:2] for name, stack in self.by_stack.items()}

    def stack(self, name: str) -> Stack:
        check_head(self.shapes, name)
        return self.by_stack[name]

    def attention(self, stack: str, norms: bool = False) -> Floats:
        """(layer, head, query, key). With `norms`, each times the norm of what it carries."""
        return self.stack(stack).weighted_by_norms() if norms else self.stack(stack).weights

    def queries(self, stack: str) -> list[str]:
        """The tokens that were read. A decoder's row also predicts the token after it."""
        return [token.label for token in self.stack(stack).queries]

    def keys(self, stack: str) -> list[str]:
        return [token.label for token in self.stack(stack).keys]

    @property
    def nbytes(self) -> int:
        arrays: list[NDArray[Any] | None] = [stack.weights for stack in self.by_stack.values()]
        arrays += self.internals.values()
        arrays += [self.photo.pixels] if self.photo else []
        arrays += [self.sound.spectrogram, self.sound.samples] if self.sound else []
        return sum(array.nbytes for array in arrays if array is not None)

    def save(self, path: str | Path, **selection: Any) -> Path:
        """Write one head as .png, .svg, .pdf or .csv, or all heads as .html or .npz.

        The options are those of `Selection`, `lang` and `preset`.
        """
        from viz_transformer.views.export.save import save_trace

        return save_trace(self, Path(path), **selection)

    def to_bertviz(self) -> dict[str, Any]:
        """The keyword arguments of `bertviz.head_view` and `bertviz.model_view`."""
        from viz_transformer.views.export.bertviz import bertviz_arguments

        return bertviz_arguments(self)

    def _repr_html_(self) -> str:
        """What Jupyter and Colab show."""
        from viz_transformer.views.export.standalone import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        shapes = ", ".join(f"{name}={stack.weights.shape}" for name, stack in self.by_stack.items())
        return f"Trace({self.model!r}, {self.text!r}, {shapes})"

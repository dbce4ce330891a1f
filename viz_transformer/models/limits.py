"""What a model refuses before it runs: the wrong input, too long a text, too large a trace."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from viz_transformer.errors import InputError
from viz_transformer.models.info import Intermediates, ModelInfo
from viz_transformer.models.recorder import Recorder
from viz_transformer.strings import Message

MAX_CHARACTERS = 20_000  # refused before tokenizing, so that a pasted book costs nothing
MAX_TRACE_BYTES = 2_000_000_000  # attention weights, masks and captured intermediates together

Read = TypeVar("Read")
Sides = Mapping[str, tuple[int, int]]  # stack → (queries, keys)


def check_is_text(text: object, field: str = "text") -> None:
    """An empty cell of a data frame arrives as None or NaN."""
    if not isinstance(text, str):
        raise InputError("errors.not_text", field, name=field, kind=type(text).__name__)


def text_list(texts: Any) -> list[Any]:
    """One text, or many. Looping over a table would give the names of its columns."""
    if isinstance(texts, str):
        return [texts]
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        raise InputError("errors.table_of_texts", "text", kind=type(texts).__name__)
    if not isinstance(texts, Iterable):
        check_is_text(texts)
    return list(texts)


def read_each(read: Callable[..., Read], texts: Sequence[Any], *more: Sequence[Any]) -> list[Read]:
    """Among many texts, an error says which one is at fault."""
    rows: list[Read] = []
    try:
        for arguments in zip(texts, *more, strict=False):
            rows.append(read(*arguments))
    except InputError as error:
        if len(texts) == 1:
            raise
        raise InputError(
            "errors.at_index", error.field, index=len(rows), problem=error.message
        ) from error
    return rows


class Limits:
    """The checks of `base.Model`."""

    info: ModelInfo
    intermediates: Intermediates
    max_trace_bytes = MAX_TRACE_BYTES

    def check_inputs(self, text: str, image: object = None, audio: object = None) -> None:
        check_is_text(text)
        has = {"image": image is not None, "audio": audio is not None}
        for kind, present in (has | {"text": bool(text.strip())}).items():
            if present and kind not in self.info.inputs:
                raise self.wrong_input(kind)
        for kind, present in has.items():
            if not present and kind in self.info.inputs:
                raise InputError(f"media.needs_{kind}", kind, model=self.info.name)

    def wrong_input(self, kind: str) -> InputError:
        takes, given = (Message(f"media.kind_{each}") for each in (self.info.inputs[0], kind))
        return InputError("media.wrong_input", kind, model=self.info.name, takes=takes, given=given)

    def check_changeable(self) -> None:
        if self.info.weights_only:
            raise InputError("hub.cannot_change", "ablate", model=self.info.name)

    def check_text(self, text: str, field: str = "text") -> None:
        check_is_text(text, field)
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                "errors.too_many_characters", field, characters=len(text), limit=MAX_CHARACTERS
            )
        if not text.strip():
            raise InputError("errors.empty_text", field)
        if re.search("[\ud800-\udfff]", text):
            raise InputError("errors.broken_character", field)

    def check_length(self, tokens: int, field: str = "text") -> None:
        if tokens > self.info.max_length:
            raise InputError(
                "errors.too_long",
                field,
                tokens=tokens,
                model=self.info.name,
                limit=self.info.max_length,
            )

    def check_memory(self, recorder: Recorder, read: int, written: int) -> None:
        needed = self.trace_bytes(recorder, read, written)
        if needed > self.max_trace_bytes:
            raise InputError(
                "hub.trace_too_large",
                "text",
                tokens=max(read, written),
                needed=needed / 1e6,
                limit=self.max_trace_bytes / 1e6,
            )

    def check_generation_memory(self, tokens: int) -> None:
        if (needed := self.prompt_bytes(tokens)) > self.max_trace_bytes:
            limit = self.max_trace_bytes / 1e6
            raise InputError(
                "hub.prompt_too_large", "text", tokens=tokens, needed=needed / 1e6, limit=limit
            )

    def prompt_bytes(self, tokens: int) -> int:
        """What one layer's attention holds while it reads a text that nobody records.

        Fused attention holds only the mask. Eager attention also holds each head's scores, masked
        scores and weights.
        """
        heads = max((heads for _, heads in self.info.stacks.values()), default=0)
        return 4 * tokens**2 * (1 + 3 * heads * self.info.weights_only)

    def trace_bytes(self, recorder: Recorder, read: int, written: int) -> int:
        """At most this much is kept for a text of `read` tokens and an output of `written`."""
        decoded = written if "cross" in self.info.stacks else read
        sides = {"encoder": (read, read), "decoder": (decoded, decoded), "cross": (decoded, read)}
        return self.kept_bytes(recorder, sides)

    def kept_bytes(self, recorder: Recorder, sides: Sides) -> int:
        kept = self.intermediates
        squares = 1 + sum(map(recorder.captures, kept.squares))
        width = sum(size for name, size in kept.widths.items() if recorder.captures(name))
        decoded, _ = sides.get("decoder", (1, 1))
        total = 4 * decoded * kept.logits * recorder.captures("logits")
        for stack, (layers, heads) in self.info.stacks.items():
            queries, keys = sides[stack]
            total += layers * queries * keys * (4 * heads * squares + 1)  # the 1 is the mask
            total += 4 * (layers + 1) * max(queries, keys) * width
            if recorder.captures("head_results"):
                total += 4 * layers * heads * queries * kept.widths.get("attention_output", 0)
        return total

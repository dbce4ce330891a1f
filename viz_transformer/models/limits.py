"""What a model refuses before it runs: the wrong input, too long a text, too large a trace."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from viz_transformer.errors import InputError
from viz_transformer.models.info import Intermediates, ModelInfo
from viz_transformer.models.recorder import Recorder
from viz_transformer.strings import Message

MAX_CHARACTERS = 20_000  # refused before tokenizing, so that a pasted book costs nothing
MAX_TRACE_BYTES = 2_000_000_000  # attention weights, masks and captured intermediates together

Result = TypeVar("Result")


def check_is_str(text: object, field: str = "text") -> None:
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
        check_is_str(texts)
    return list(texts)


def map_texts(function: Callable[[Any], Result], texts: Any) -> list[Result]:
    """Among many texts, an error says which one is at fault."""
    texts = text_list(texts)
    results: list[Result] = []
    try:
        for text in texts:
            results.append(function(text))
    except InputError as error:
        if len(texts) == 1:
            raise
        raise InputError(
            "errors.at_index", error.field, index=len(results), problem=error.message
        ) from error
    return results


def check_inputs(info: ModelInfo, text: str, image: object = None, audio: object = None) -> None:
    check_is_str(text)
    has = {"image": image is not None, "audio": audio is not None}
    for kind, present in (has | {"text": bool(text.strip())}).items():
        if present and kind not in info.inputs:
            raise wrong_input(info, kind)
    for kind, present in has.items():
        if not present and kind in info.inputs:
            raise InputError(f"media.needs_{kind}", kind, model=info.name)


def wrong_input(info: ModelInfo, kind: str) -> InputError:
    takes, given = (Message(f"media.kind_{each}") for each in (info.inputs[0], kind))
    return InputError("media.wrong_input", kind, model=info.name, takes=takes, given=given)


def check_text(text: str, field: str = "text") -> None:
    check_is_str(text, field)
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            "errors.too_many_characters", field, characters=len(text), limit=MAX_CHARACTERS
        )
    if not text.strip():
        raise InputError("errors.empty_text", field)
    if re.search("[\ud800-\udfff]", text):
        raise InputError("errors.broken_character", field)


def checked_messages(messages: list[Any]) -> list[dict[str, str]]:
    keys = ("role", "content")
    if not messages or not all(isinstance(m, Mapping) and m.keys() >= {*keys} for m in messages):
        raise InputError("errors.not_messages", "text")
    for message in messages:
        check_text(message["content"])
    return [{key: message[key] for key in keys} for message in messages]


def check_length(info: ModelInfo, tokens: int, field: str = "text") -> None:
    if tokens > (limit := info.max_length):
        raise InputError("errors.too_long", field, tokens=tokens, model=info.name, limit=limit)


def check_bytes(needed: int, limit: int, key: str, field: str = "text", **values: Any) -> None:
    """The message `key` gets both sizes in MB."""
    if needed > limit:
        raise InputError(key, field, needed=needed / 1e6, limit=limit / 1e6, **values)


def prompt_bytes(info: ModelInfo, tokens: int) -> int:
    """What one layer's attention holds while it reads a text that nobody records.

    Fused attention holds only the mask. Eager attention also holds each head's scores, masked
    scores and weights.
    """
    heads = max((heads for _, heads in info.stacks.values()), default=0)
    return 4 * tokens**2 * (1 + 3 * heads * info.weights_only)


def recorded_bytes(
    info: ModelInfo,
    kept: Intermediates,
    recorder: Recorder,
    shapes: Mapping[str, tuple[int, int]],  # stack → (queries, keys)
) -> int:
    squares = 1 + sum(map(recorder.captures, kept.squares))
    width = sum(size for name, size in kept.widths.items() if recorder.captures(name))
    decoded, _ = shapes.get("decoder", (1, 1))
    total = 4 * decoded * kept.logits * recorder.captures("logits")
    for stack, (layers, heads) in info.stacks.items():
        queries, keys = shapes[stack]
        total += layers * queries * keys * (4 * heads * squares + 1)  # the 1 is the mask
        total += 4 * (layers + 1) * max(queries, keys) * width
        if recorder.captures("head_results"):
            total += 4 * layers * heads * queries * kept.widths.get("attention_output", 0)
    return total

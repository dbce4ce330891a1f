"""A run's records as JSON."""

import json
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

from viz_transformer.strings import Message
from viz_transformer.trace import Token
from viz_transformer.training import examples
from viz_transformer.training.atomic_write import replacing
from viz_transformer.training.runs import records
from viz_transformer.training.settings import Settings


@cache
def known_kinds() -> dict[str, Callable[..., Any]]:
    """All that a file may ask to be built."""
    kinds = [*vars(records).values(), *vars(examples).values(), Settings, Token]
    return {k.__name__: k for k in kinds if isinstance(k, type) and is_dataclass(k)} | {
        "Message": lambda key, values: Message(key, **values),
        "Tagged": lambda words, tags, **rest: examples.Tagged(tuple(words), tuple(tags), **rest),
    }


def as_json(value: object) -> str:
    def described(record: object) -> object:
        kind = "Token" if isinstance(record, Token) else type(record).__name__
        return {"is": kind, **vars(record)} if kind in known_kinds() else str(record)

    return json.dumps(value, default=described, ensure_ascii=False)


def from_json(text: str | bytes) -> Any:
    def built(fields: dict[str, Any]) -> Any:
        return known_kinds()[fields.pop("is")](**fields) if "is" in fields else fields

    return json.loads(text, object_hook=built)


def write_json(path: Path, value: object) -> None:
    content = as_json(value).encode(errors="backslashreplace")
    with replacing(path) as file:
        file.write(content)

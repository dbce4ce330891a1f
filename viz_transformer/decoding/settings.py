"""The user's decoding settings, and their valid ranges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Self

from viz_transformer.decoding.sampling import SamplingConfig
from viz_transformer.errors import InputError
from viz_transformer.parse_settings import check_names
from viz_transformer.strings import Message

MAX_NEW_TOKENS = 512

# Bounds that are integers ask for a whole number.
RANGES: dict[str, tuple[float, float]] = {
    "beams": (1, 10),
    "length_penalty": (-5.0, 5.0),
    "max_new_tokens": (1, MAX_NEW_TOKENS),
    "no_repeat_ngram": (0, 10),
    "temperature": (0.01, 10.0),
    "top_k": (0, 1_000_000),
    "top_p": (0.01, 1.0),
    "seed": (0, 2**32 - 1),
}


@dataclass(frozen=True)
class Settings:
    """None leaves a setting to the model. Any of the last four adds a sampled output."""

    beams: int = 4
    length_penalty: float | None = None
    max_new_tokens: int | None = None
    no_repeat_ngram: int | None = None
    prefix: str | Sequence[int] | None = None
    temperature: float | None = None
    top_k: int | None = None
    top_p: float | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            value = getattr(self, name)
            whole = isinstance(low, int)
            if value is None and name != "beams":
                continue
            is_number = isinstance(value, Integral if whole else Real)
            if not (is_number and low <= value <= high):
                key = "decoding.not_a_count" if whole else "decoding.not_in_range"
                setting = Message(f"decoding.{name}")
                raise InputError(key, name, setting=setting, low=low, high=high, value=value)

    @classmethod
    def of(cls, beams: int, others: Mapping[str, Any]) -> Self:
        """From keyword arguments, among which may be one of transformers', such as num_beams."""
        check_names(others, cls)
        return cls(beams, **others)

    @property
    def sampling(self) -> SamplingConfig | None:
        values = {field.name: getattr(self, field.name) for field in fields(SamplingConfig)}
        given = {name: value for name, value in values.items() if value is not None}
        return SamplingConfig(**given) if given else None

"""Parses loosely typed values, such as those of an address, into a dataclass of settings."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from viz_transformer.errors import InputError
from viz_transformer.strings import Message

Settings = TypeVar("Settings")

# pydantic's error type → its message, in the user's language
EXPECTATIONS = {
    "literal_error": "errors.expected_choice",
    "int_parsing": "errors.expected_whole_number",
    "int_from_float": "errors.expected_whole_number",
    "float_parsing": "errors.expected_number",
    "finite_number": "errors.expected_number",
    "bool_parsing": "errors.expected_switch",
    "greater_than": "errors.expected_above",
    "greater_than_equal": "errors.expected_at_least",
    "less_than": "errors.expected_below",
    "less_than_equal": "errors.expected_at_most",
    "multiple_of": "errors.expected_multiple",
    "int_parsing_size": "errors.expected_whole_number",
}
NOT_PARSED = ("int_parsing", "float_parsing")
# Only whole groups of three, so that the decimal comma of 0,001 or 1,5 is refused and not misread.
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([, ]\d{3})+(\.\d*)?")


def plain_number(typed: str) -> str:
    """1,000 and the ２０ or 0。5 of a Chinese keyboard, as Python reads numbers."""
    text = unicodedata.normalize("NFKC", typed).replace("−", "-").replace("。", ".").strip()
    if any(unicodedata.category(character) == "No" for character in typed):
        return typed  # NFKC would make 10² into 102
    return re.sub("[, ]", "", text) if THOUSANDS.fullmatch(text) else text


@cache
def adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def check_names(values: Mapping[str, object], *kinds: Any) -> None:
    """A misspelt name would otherwise leave its setting at the default, without a word."""
    names = [known.name for kind in kinds for known in fields(kind)]
    for name in values.keys() - names:
        raise InputError("errors.unknown_option", name=name, names=", ".join(names))


def read_settings(kind: type[Settings], values: Mapping[str, object]) -> Settings:
    """Values that `kind` has no field for are ignored."""
    try:
        return adapter(cast(type, kind)).validate_python(dict(values))
    except ValidationError as invalid:
        first = invalid.errors()[0]
        limits, given = first.get("ctx", {}), first["input"]
        if first["type"] in NOT_PARSED and isinstance(given, str) and plain_number(given) != given:
            return read_settings(kind, {**values, str(first["loc"][0]): plain_number(given)})
        if isinstance(limits.get("error"), InputError):  # raised by the dataclass's own check
            raise limits["error"] from None
        if "expected" in limits:  # pydantic lists the choices in English
            limits["expected"] = limits["expected"].replace("' or '", "', '")
        name, known = str(first["loc"][0]), EXPECTATIONS.get(first["type"])
        expected = Message(known, **limits) if known else first["msg"]
        value = str(given)[:40]
        raise InputError(
            "errors.bad_setting", name, name=name, value=value, expected=expected
        ) from None

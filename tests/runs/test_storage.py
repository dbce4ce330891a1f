"""A rename in the code must not break a saved run. If a test here fails, edit storage.py."""

import json
import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from string import Formatter

import pytest

from viz_transformer.strings import Message, area_strings
from viz_transformer.trace import Token
from viz_transformer.training.runs import storage
from viz_transformer.training.runs.storage import SCHEMAS, Schema, as_json, from_json

RELEASED = tomllib.loads(Path(__file__).with_name("released_names.toml").read_text("utf-8"))


@pytest.mark.parametrize("name", SCHEMAS)
def test_a_schema_names_every_field_of_its_class(name):
    schema = SCHEMAS[name]
    assert sorted(schema.attributes.values()) == sorted(field.name for field in fields(schema.cls))


@pytest.mark.parametrize("name", RELEASED["records"])
def test_every_released_record_and_field_is_still_read(name):
    assert set(RELEASED["records"][name].split()) <= set(SCHEMAS[name].attributes)


def test_every_released_message_has_a_string_that_needs_no_other_values():
    broken = []
    for key, values in RELEASED["messages"].items():
        area, name = from_json(json.dumps({"is": "Message", "key": key, "values": {}})).key.split(
            "."
        )
        text = area_strings(area).get(name, {"en": "{missing}"})["en"]
        needed = {field for _, field, _, _ in Formatter().parse(text) if field}
        broken += [key] * (not needed <= set(values.split()))
    assert broken == []


def test_a_renamed_class_field_and_key_read_what_was_stored(monkeypatch):
    @dataclass
    class Renamed:
        pieces: tuple[str, ...]
        note: Message

    monkeypatch.setitem(SCHEMAS, "Old", Schema(Renamed, "words=pieces note"))
    monkeypatch.setitem(storage.STORED_NAMES, Renamed, "Old")
    monkeypatch.setitem(storage.MESSAGE_KEYS, "runs.old", "runs.new")
    note = {"is": "Message", "key": "runs.old", "values": {"count": 2}}
    record = from_json(json.dumps({"is": "Old", "words": ["a", "b"], "note": note}))
    assert record == Renamed(("a", "b"), Message("runs.new", count=2))
    assert list(json.loads(as_json(record)).items())[:2] == [("is", "Old"), ("words", ["a", "b"])]


def test_a_tuple_that_may_be_missing_is_read_back():
    tokens = [Token(1, "a"), Token(2, "b", patch=(0, 1))]
    assert from_json(as_json(tokens)) == tokens


def test_a_record_without_a_schema_is_refused_and_not_stored_as_text():
    @dataclass
    class Unlisted:
        step: int

    with pytest.raises(TypeError, match="Unlisted"):
        as_json(Unlisted(1))

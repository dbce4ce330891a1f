"""A run's records as JSON, and the names that they are stored under.

Saved runs outlive the code that wrote them, so the stored names never change. After renaming a
class, a field or a string's key, edit the code's side of the tables below.
"""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_origin

from viz_transformer.strings import Message
from viz_transformer.trace import Token
from viz_transformer.training.atomic_write import replacing
from viz_transformer.training.examples import Labelled, Pair, Passage, Splits, Tagged
from viz_transformer.training.runs import records
from viz_transformer.training.settings import Settings


class Schema:
    """A dataclass and its stored fields. `stored=attribute` is one that the code renamed."""

    def __init__(self, cls: type, names: str) -> None:
        self.cls = cls
        pairs = (name.partition("=") for name in names.split())
        self.attributes = {stored: attribute or stored for stored, _, attribute in pairs}
        self.tuples = [field.name for field in fields(cls) if get_origin(field.type) is tuple]

    def dump(self, record: object) -> dict[str, Any]:
        return {stored: getattr(record, name) for stored, name in self.attributes.items()}

    def load(self, stored: dict[str, Any]) -> object:
        """A field that an older version did not write gets its default."""
        values = {self.attributes[name]: value for name, value in stored.items()}
        for name in self.tuples:  # JSON has only lists
            values[name] = tuple(values[name])
        return self.cls(**values)


# By stored name. A file can ask for no other class to be built.
SCHEMAS = {
    "Data": Schema(Splits, "train dev earlier"),
    "Pair": Schema(Pair, "text target"),
    "Labelled": Schema(Labelled, "text label"),
    "Tagged": Schema(Tagged, "words tags unspaced"),
    "Passage": Schema(Passage, "text"),
    "Token": Schema(Token, "id label text special unknown continues spelt patch seconds"),
    "Settings": Schema(
        Settings,
        """model lora lora_rank steps batch_size learning_rate warmup_steps schedule
        label_smoothing clip weight_decay seed network look_ahead_mask vocabulary_size
        source_cleaning target_cleaning consistency averaging unknown_rate reconstruction
        unpunctuated entity_swaps rehearsal""",
    ),
    "Order": Schema(
        records.Order,
        "settings task probe source notes lesson metric visitor most_seconds device holds_out",
    ),
    "Probe": Schema(records.Probe, "text target stack sought"),
    "Base": Schema(records.Base, "checksum has_weights"),
    "Status": Schema(
        records.Status,
        """state pid queued_at step steps saved_step seconds seconds_left device threads
        plan untrained_head notes problem""",
    ),
    "History": Schema(records.History, "points scores moments samples held_out before after"),
    "Point": Schema(records.Point, "step loss learning_rate gradient_norm"),
    "Score": Schema(records.Score, "step loss metrics"),
    "Moment": Schema(records.Moment, "step outputs"),
    "Sample": Schema(records.Sample, "text wanted"),
    "Retention": Schema(records.Retention, "learnt forgotten"),
    "Check": Schema(records.Check, "source examples samples metric before after"),
    "Attempt": Schema(records.Attempt, "score outputs marks"),
    "Shrinking": Schema(
        records.Shrinking,
        "method original heads measured temperature weight twin activations answers",
    ),
    "Findings": Schema(
        records.Findings,
        """cuts importance metric shuffles ranked_on moved traced measures scored_on
        answered tokens""",
    ),
    "Cut": Schema(records.Cut, "heads parameters score at_random"),
    "Measure": Schema(
        records.Measure,
        """role name parameters memory_bytes file_bytes milliseconds batch_milliseconds
        metrics agreement""",
    ),
}
STORED_NAMES = {schema.cls: name for name, schema in SCHEMAS.items()}

# A stored message's key → its key in strings/ today, where the two differ.
MESSAGE_KEYS: dict[str, str] = {}


def encode(value: object) -> object:
    if isinstance(value, Message):
        return {"is": "Message", "key": value.key, "values": value.values}
    for cls in type(value).__mro__:
        if name := STORED_NAMES.get(cls):
            return {"is": name, **SCHEMAS[name].dump(value)}
    if is_dataclass(value):
        raise TypeError(f"{type(value).__name__} has no entry in SCHEMAS")
    return str(value)  # one of a message's values, such as a path


def decode(stored: dict[str, Any]) -> object:
    name = stored.pop("is", None)
    if name == "Message":
        return Message(MESSAGE_KEYS.get(stored["key"], stored["key"]), **stored["values"])
    return SCHEMAS[name].load(stored) if name else stored


def as_json(value: object) -> str:
    return json.dumps(value, default=encode, ensure_ascii=False)


def from_json(text: str | bytes) -> Any:
    return json.loads(text, object_hook=decode)


def write_json(path: Path, value: object) -> None:
    content = as_json(value).encode(errors="backslashreplace")
    with replacing(path) as file:
        file.write(content)

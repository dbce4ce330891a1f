"""A run's records as JSON and its snapshots as .npz, and the names that they are stored under.

Saved runs outlive the code that wrote them, so the stored names never change. After renaming a
class, a field or a string's key, edit the code's side of the tables below.
"""

import json
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.trace import Head, Stack, Token, Trace
from viz_transformer.training.atomic_write import atomic_write
from viz_transformer.training.examples import (
    Conversation,
    Labelled,
    LabelledPair,
    MaskedPassage,
    MultiLabelled,
    Pair,
    Passage,
    Question,
    Scored,
    Splits,
    Tagged,
)
from viz_transformer.training.runs import records
from viz_transformer.training.settings import Settings
from viz_transformer.training.shrinking import records as compression


class Schema:
    """A dataclass and its stored fields. `stored=attribute` is one that the code renamed."""

    def __init__(self, cls: type, names: str) -> None:
        self.cls = cls
        pairs = (name.partition("=") for name in names.split())
        self.attributes = {stored: attribute or stored for stored, _, attribute in pairs}
        self.tuples = [field.name for field in fields(cls) if str(field.type).startswith("tuple")]

    def dump(self, record: object) -> dict[str, Any]:
        return {stored: getattr(record, name) for stored, name in self.attributes.items()}

    def load(self, stored: dict[str, Any]) -> object:
        """A field that an older version did not write gets its default."""
        values = {self.attributes[name]: value for name, value in stored.items()}
        for name in self.tuples:  # JSON has only lists
            if values.get(name) is not None:
                values[name] = tuple(values[name])
        return self.cls(**values)


# By stored name. A file can ask for no other class to be built.
SCHEMAS = {
    "Data": Schema(Splits, "train dev earlier"),
    "Pair": Schema(Pair, "text target"),
    "Labelled": Schema(Labelled, "text label"),
    "Tagged": Schema(Tagged, "words tags unspaced"),
    "Passage": Schema(Passage, "text"),
    "LabelledPair": Schema(LabelledPair, "text pair label"),
    "Scored": Schema(Scored, "text score pair"),
    "MultiLabelled": Schema(MultiLabelled, "text labels"),
    "Question": Schema(Question, "text passage answers start article"),
    "MaskedPassage": Schema(MaskedPassage, "text"),
    "Conversation": Schema(Conversation, "roles contents"),
    "Token": Schema(Token, "id label text special unknown continues spelt patch seconds"),
    "Settings": Schema(
        Settings,
        """model lora lora_rank steps batch_size learning_rate warmup_steps schedule
        label_smoothing clip weight_decay seed network look_ahead_mask vocabulary_size
        source_cleaning target_cleaning consistency averaging unknown_rate reconstruction
        unpunctuated entity_swaps back_translations rehearsal random_weights source_language
        target_language""",
    ),
    "Order": Schema(
        records.RunConfig,
        """settings task probe source=data_name notes lesson metric visitor
        most_seconds=max_seconds device holds_out kind""",
    ),
    "Probe": Schema(records.ProbeInput, "text target stack sought=head_score pair"),
    "BaseModel": Schema(records.BaseModelInfo, "checksum has_weights"),
    "Status": Schema(
        records.RunStatus,
        """state pid queued_at step steps saved_step seconds seconds_left device threads
        plan=hyperparameters untrained_head notes problem=error""",
    ),
    "History": Schema(
        records.History,
        "points=logs scores=evals moments=snapshots samples held_out=validation_size before after",
    ),
    "Point": Schema(records.TrainLog, "step loss learning_rate gradient_norm"),
    "Score": Schema(records.EvalLog, "step loss metrics"),
    "Moment": Schema(records.Snapshot, "step outputs"),
    "Sample": Schema(records.Sample, "text wanted=reference pair messages"),
    "Retention": Schema(records.Retention, "new old"),
    "RetentionSet": Schema(records.RetentionSet, "name examples samples metric before after"),
    "RetentionScore": Schema(records.RetentionScore, "score outputs output_scores"),
    # The kinds of run, and their own records. No other module of this package names a kind.
    "Training": Schema(records.RunKind, ""),
    "Twins": Schema(records.TwinRuns, "names"),
    "Shrinking": Schema(
        compression.CompressionConfig,
        """method original heads measured=earlier_results temperature weight=teacher_weight
        twin=other_student activations answers=labelled""",
    ),
    "Findings": Schema(
        compression.CompressionResults,
        """cuts=stages importance metric shuffles=random_orders ranked_on moved=attention_shift
        traced=traced_texts measures=benchmarks scored_on answered=compared_texts
        tokens=timed_tokens""",
    ),
    "Cut": Schema(compression.PruningStage, "heads parameters score at_random=random_score"),
    "Measure": Schema(
        compression.ModelBenchmark,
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
    if name := STORED_NAMES.get(Token if isinstance(value, Token) else type(value)):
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
    with atomic_write(path) as file:
        file.write(content)


def write_snapshot(path: Path, trace: Trace) -> None:
    stacks = trace.by_stack.items()
    tokens = {name: [stack.queries, stack.keys, stack.predicted] for name, stack in stacks}
    arrays: dict[str, Any] = {"words": as_json([trace.model, trace.text, trace.notes, tokens])}
    for name, stack in stacks:
        arrays |= {f"{name}_weights": stack.weights, f"{name}_mask": stack.mask}
    if trace.removed:
        arrays["removed"] = as_json(trace.removed)
    path.parent.mkdir(exist_ok=True)
    with atomic_write(path) as file:
        np.savez(file, **arrays)


def read_snapshot(path: Path) -> Trace:
    try:
        with np.load(path) as arrays:
            model, text, notes, tokens = from_json(arrays["words"].item())
            removed = from_json(arrays["removed"].item()) if "removed" in arrays else []
            stacks = {
                name: Stack(
                    arrays[f"{name}_weights"],
                    arrays[f"{name}_mask"],
                    tuple(queries),
                    tuple(keys),
                    tuple(predicted),
                )
                for name, (queries, keys, predicted) in tokens.items()
            }
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise InputError("runs.damaged", "run", name=path.parts[-3], file=path.name) from error
    heads = tuple(Head(*head) for head in removed)
    return Trace(model, text, stacks, notes=tuple(notes), removed=heads)

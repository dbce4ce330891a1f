"""Parquet gives what the same records give as JSON, and is measured before it is unpacked."""

import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.refusals import refused
from viz_transformer.data.files import DataFile, base, read_examples
from viz_transformer.training.examples import LabelledPair, MultiLabelled, Scored


def packed(table, features=None, **options):
    if features:
        stated = json.dumps({"info": {"features": features}})
        table = table.replace_schema_metadata({"huggingface": stated})
    content = io.BytesIO()
    pq.write_table(table, content, compression="zstd", **options)
    return DataFile("a.parquet", content.getvalue())


def read(table, features=None, **options):
    return read_examples([packed(table, features, **options)])


@pytest.mark.parametrize(
    "record",
    [
        {"text": "好", "label": 1},
        {"text": "good", "label": True, "note": None},
        {"id": "1", "translation": {"de": "Katze", "en": "cat"}},
        {"tokens": ["Rome", "fell"], "ner_tags": [5, 0]},
        {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yo"}]},
        {"context": "a b", "question": "Which?", "answers": {"text": ["b"], "answer_start": [2]}},
        {"text": "in Rome", "spans": [{"start": 3, "end": 7, "label": "LOC"}]},
    ],
)
def test_it_reads_as_json_does(record):
    as_json = read_examples([DataFile("a.json", json.dumps([record] * 3).encode())])
    assert read(pa.Table.from_pylist([record] * 3), row_group_size=2) == as_json


def test_class_labels_are_named():
    def named(*names):
        return {"_type": "ClassLabel", "names": names}

    pairs = pa.table({"premise": ["a", "c"], "hypothesis": ["b", "d"], "label": [1, -1]})
    found = read(pairs, {"label": named("entailment", "neutral")})
    assert found.examples == [LabelledPair("a", "b", "neutral")]
    assert found.notes[0].values == {"count": 1, "line": 2}
    words = pa.table({"tokens": [["Lu", "Xun", "left"]], "tags": [[0, 1, 2]]})
    for listed in ({"feature": named("B-PER", "I-PER", "O")}, [named("B-PER", "I-PER", "O")]):
        assert read(words, {"tags": listed}).examples[0].tags == ("B-PER", "I-PER", "O")
    moods = read(pa.table({"text": ["a"], "labels": [[2, 0]]}), {"labels": [named("x", "y", "z")]})
    assert moods.examples == [MultiLabelled("a", ("z", "x"))]


def test_a_float32_score_keeps_its_digits():
    scores = pa.table({"text": ["a", "b"], "score": pa.array([3.8, None], pa.float32())})
    assert read(scores).examples == [Scored("a", 3.8)]


def repeated(count):
    return pa.DictionaryArray.from_arrays(pa.array([0] * count), pa.array(["x" * 100_000]))


@pytest.mark.parametrize(
    "column",
    [
        repeated(50_000),
        pa.ListArray.from_arrays([0, 50_000], repeated(50_000)),
        pa.StructArray.from_arrays([repeated(50_000)], ["en"]),
    ],
    ids=["flat", "list", "object"],
)
def test_five_gigabytes_in_a_few_kilobytes_are_refused(column):
    file = packed(pa.table({"text": column}), store_schema=False)
    assert file.nbytes < 10_000
    assert refused(read_examples, [file]).message.key == "files.parquet_too_large"


def test_what_cannot_be_read_is_named(monkeypatch):
    images = pa.table({"image": [{"bytes": b"\x89PNG", "path": "a.png"}], "label": [0]})
    assert "image.bytes" in str(refused(read, images))
    assert "a.parquet" in str(refused(read_examples, [DataFile("a.parquet", b"text,label")]))
    assert refused(read, pa.table({"text": ["a\0"]})).message.key == "files.zero_character"
    wide = pa.table({f"c{n}": ["a"] for n in range(201)})
    assert refused(read, wide).message.key == "files.too_many_columns"
    monkeypatch.setattr(base, "MAX_ROWS", 3)
    assert refused(read, pa.table({"text": list("abcde")})).message.key == "files.too_many_rows"

"""The Parquet reader. The Hugging Face Hub stores its datasets in this format."""

import json
from collections.abc import Iterator
from typing import Any

from viz_transformer.data.files.base import (
    MAX_BYTES,
    MAX_COLUMNS,
    MAX_PASSAGE_BYTES,
    NOT_IN_TEXT,
    DataFile,
    ReadOptions,
)
from viz_transformer.data.files.column_names import PASSAGES
from viz_transformer.data.files.json_lines import Record, from_records
from viz_transformer.data.files.table import DataTable
from viz_transformer.errors import InputError

BYTES_PER_VALUE = 4  # besides its text: about what JSON takes for quotes and a comma


def parquet_table(file: DataFile, text: str, options: ReadOptions) -> DataTable:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        parquet = pq.ParquetFile(pa.BufferReader(file.content))
        check_limits(file, parquet)
        table = from_records(file, enumerate(parquet_records(parquet), 1), options)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise file.error("files.not_parquet", reason=str(error)[:100]) from error
    table.class_names = class_names(parquet.schema_arrow.metadata or {})
    return table


def parquet_records(parquet: Any) -> Iterator[Record]:
    import pyarrow as pa

    schema = pa.schema([(each.name, as_text_type(each.type)) for each in parquet.schema_arrow])
    for batch in parquet.iter_batches(10_000):
        yield from batch.cast(schema).to_pylist()


def as_text_type(kind: Any) -> Any:
    """The same nesting with text for every value, as the JSON reader gives."""
    import pyarrow as pa

    if pa.types.is_struct(kind):
        return pa.struct([(field.name, as_text_type(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.list_(as_text_type(kind.field(0).type))
    return pa.large_list(as_text_type(kind.value_type)) if kind.num_fields else pa.string()


def check_limits(file: DataFile, parquet: Any) -> None:
    """Before anything is unpacked, since a few kilobytes can hold gigabytes."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    metadata, leaves = parquet.metadata, list(parquet.schema)
    file.check_rows(metadata.num_rows)
    if len(leaves) > MAX_COLUMNS:
        raise file.error("files.too_many_columns", limit=MAX_COLUMNS)
    for leaf in leaves:
        if leaf.physical_type.endswith("BYTE_ARRAY") and leaf.logical_type.type == "NONE":
            raise file.error("files.binary_column", name=leaf.path[:40])
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(len(leaves))]

    def check(size: float) -> None:
        if size > MAX_BYTES:
            raise file.error("files.parquet_too_large", megabytes=MAX_BYTES / 1e6)

    def weight(name: str) -> float:
        return MAX_BYTES / MAX_PASSAGE_BYTES if name in PASSAGES else 1

    size: float = BYTES_PER_VALUE * sum(chunk.num_values for chunk in chunks)
    check(size)
    check(sum(chunk.total_uncompressed_size * weight(chunk.path_in_schema) for chunk in chunks))
    # Those sizes count a repeated text once. Read as a dictionary, it also takes memory only once.
    whole = {c.path_in_schema for c in chunks if "DELTA_LENGTH_BYTE_ARRAY" in c.encodings}
    paths = [leaf.path for leaf in leaves if leaf.path not in whole]
    compact = pq.ParquetFile(pa.BufferReader(file.content), read_dictionary=paths)
    for index in range(len(groups)):
        group = compact.read_row_group(index)
        for name, column in zip(group.column_names, group.columns, strict=True):
            size += weight(name) * sum(text_bytes(file, chunk) for chunk in column.chunks)
        check(size)


def text_bytes(file: DataFile, array: Any) -> int:
    """Of all the text in an array, however it is nested and however often it is repeated."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_struct(array.type):
        return sum(text_bytes(file, field) for field in array.flatten())
    if array.type.num_fields:
        return text_bytes(file, array.values)
    is_dictionary = pa.types.is_dictionary(array.type)
    texts = (array.dictionary if is_dictionary else array).cast(pa.large_string())
    if pc.any(pc.match_substring(texts, "\0")).as_py():
        raise file.error("files.zero_character")
    lengths = pc.binary_length(texts)
    return pc.sum(lengths.take(array.indices) if is_dictionary else lengths).as_py() or 0


def class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """By column: the names of its ClassLabel, which the datasets library stores beside the data."""
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"].items()
    except (KeyError, TypeError, ValueError, AttributeError):
        return {}
    return {name: found for name, feature in features if (found := names_in(feature))}


def names_in(feature: Any) -> list[str]:
    match feature:
        case {"names": list(names)}:
            return [NOT_IN_TEXT.sub("", str(name)) for name in names]
        case {"feature": inner} | [inner]:  # a list of labels or tags
            return names_in(inner)
    return []

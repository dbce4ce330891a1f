"""Readers of users' data files.

parsed = read_examples([Path("reviews.csv")], ReadOptions(encoding="gbk"))
parsed.examples, parsed.notes

Reading has two steps. A *format*, such as CSV, JSON or Parquet, turns bytes into a table. A
*layout*, such as sentence pairs or SQuAD's questions, turns the table's columns into examples.
Whatever is left out is named in a note, and a file that fits no layout is refused.
"""

from viz_transformer.data.files.base import DataFile, ParsedFile, ReadOptions
from viz_transformer.data.files.reading import read_examples

__all__ = ["DataFile", "ParsedFile", "ReadOptions", "read_examples"]

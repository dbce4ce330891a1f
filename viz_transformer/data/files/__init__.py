"""Readers of users' data files: tables, JSON Lines, CoNLL, parallel corpora and plain text.

parsed = read_examples([Path("reviews.csv")], ReadOptions(encoding="gbk"))
parsed.examples, parsed.notes
"""

from viz_transformer.data.files.base import DataFile, ParsedFile, ReadOptions
from viz_transformer.data.files.reading import read_examples

__all__ = ["DataFile", "ParsedFile", "ReadOptions", "read_examples"]

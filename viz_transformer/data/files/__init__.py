"""Users' files as examples: tables, JSON Lines, CoNLL, two parallel files, or plain text.

found = read_examples([Path("reviews.csv")], ReadOptions(encoding="gbk"))
found.examples, found.notes
"""

from viz_transformer.data.files.base import DataFile, ParsedFile, ReadOptions
from viz_transformer.data.files.reading import read_examples

__all__ = ["DataFile", "ParsedFile", "ReadOptions", "read_examples"]

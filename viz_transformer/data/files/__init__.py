"""Users' files as examples: tables, JSON Lines, CoNLL, two parallel files, or plain text.

found = read_examples([Path("reviews.csv")], ReadOptions(encoding="gbk"))
found.examples, found.notes
"""

from viz_transformer.data.files.reading import read_examples
from viz_transformer.data.files.source import DataFile, ParsedFile, ReadOptions

__all__ = ["DataFile", "ParsedFile", "ReadOptions", "read_examples"]

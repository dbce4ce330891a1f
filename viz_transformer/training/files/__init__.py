"""Users' files as examples: tables, JSON Lines, CoNLL, two parallel files, or plain text.

found = read_examples([Path("reviews.csv")], Choices(encoding="gbk"))
found.examples, found.notes
"""

from viz_transformer.training.files.reading import read_examples
from viz_transformer.training.files.source import Choices, Found, Source

__all__ = ["Choices", "Found", "Source", "read_examples"]

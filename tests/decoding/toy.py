"""A model small enough to search by hand: a function from the tokens so far to probabilities."""

import string

import torch

from viz_transformer.decoding.rules import GenerationRules
from viz_transformer.models.info import Intermediates, ModelInfo
from viz_transformer.models.text import TextModel
from viz_transformer.tasks import TASKS
from viz_transformer.trace import Token

END = 0
SPELLING = "$" + string.ascii_lowercase


class ToyStepper:
    def __init__(self, probabilities):
        self.probabilities, self.rows = probabilities, [()]

    def start(self):
        return torch.tensor([self.probabilities(row) for row in self.rows]).log()

    def advance(self, parents, tokens):
        pairs = zip(parents, tokens, strict=True)
        self.rows = [(*self.rows[parent], token) for parent, token in pairs]
        return self.start()


class ToyBackend:
    task = TASKS["translation"]
    generates_padded_batches = True

    def __init__(self, probabilities, rules):
        self.probabilities, self.rules = probabilities, rules
        self.vocab_size = len(probabilities(()))

    def stepper(self, inputs):
        return ToyStepper(self.probabilities)

    def generation_rules(self, ids, limit):
        return GenerationRules((), frozenset([END]), limit, **self.rules)

    def forced_first_ids(self):
        return ()

    def min_new_tokens(self):
        return 0


class ToyProcessor:
    prompt_notes = ()
    prompt = str

    def tokenize(self, text, pair=None):
        return self.tokens_of_ids([1])

    def prefix_ids(self, prefix):
        return tuple(map(SPELLING.index, prefix))

    def tokens_of_ids(self, ids):
        return [Token(i, SPELLING[i], SPELLING[i]) for i in ids]


class Toy(TextModel):
    def __init__(self, probabilities, **rules):
        self.probabilities = probabilities
        info = ModelInfo("toy", "translation", {"decoder": (1, 1)}, 100, 0)
        super().__init__(info, Intermediates(), ToyBackend(probabilities, rules), ToyProcessor())

    @classmethod
    def from_table(cls, table, otherwise, **rules):
        """`table["ab"]` holds the probabilities of $, a, b, … after "ab"."""
        return cls(lambda ids: table.get("".join(SPELLING[i] for i in ids), otherwise), **rules)

    @classmethod
    def random(cls, seed, size=4, **rules):
        def probabilities(ids):
            chance = torch.Generator().manual_seed(hash((seed, *ids)) % 2**32)
            return (1.5 * torch.randn(size, generator=chance)).softmax(0).tolist()

        return cls(probabilities, **rules)


def garden_path():
    """Greedy writes "aa$" (0.5 × 0.4 × 0.9), and misses "ba$" (0.4 × 0.9 × 0.9)."""
    table = {"": [0.1, 0.5, 0.4], "a": [0.25, 0.4, 0.35], "b": [0.04, 0.9, 0.06]}
    return Toy.from_table(table, otherwise=[0.9, 0.06, 0.04])

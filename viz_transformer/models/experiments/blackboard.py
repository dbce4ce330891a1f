"""A real one-layer language model, so small that a person can follow it with a pencil."""

import random
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from viz_transformer import nn
from viz_transformer.errors import InputError
from viz_transformer.models.info import ModelInfo
from viz_transformer.models.native.backend import NativeBackend
from viz_transformer.models.native.model import intermediates
from viz_transformer.models.native.processor import NativeProcessor
from viz_transformer.models.text import TextModel
from viz_transformer.tasks.causal_lm import CausalLM
from viz_transformer.trace import Token

Grid = NDArray[np.int64]
Numbers = Mapping[str, Grid]

TOKENS, WIDTH, HEADS = 3, 4, 2
MAX_VALUE = 9  # of the numbers that the user may type
MAX_SCORE, MAX_SPREAD, KEY_TRIES = 6, 4, 10
CONFIG = nn.Config(
    "language_model",
    vocab_size=TOKENS + 1,
    layers=1,
    d_model=WIDTH,
    heads=HEADS,
    d_ff=WIDTH,
    positions="learned",
    max_length=TOKENS,
    dropout=0.0,
)

# What the user may edit, and the parameter that it becomes.
PARAMETERS = {
    "E": "embedding.weight",
    "P": "decoder.add_positions.table",
    "W_Q": "decoder.layers.0.self_attention.w_q.weight",
    "W_K": "decoder.layers.0.self_attention.w_k.weight",
    "W_V": "decoder.layers.0.self_attention.w_v.weight",
    "W_O": "decoder.layers.0.self_attention.w_o.weight",
    "W_1": "decoder.layers.0.feed_forward.w_1.weight",
    "W_2": "decoder.layers.0.feed_forward.w_2.weight",
}


def draw_numbers(seed: int) -> dict[str, Grid]:
    """−1, 0 and 1, drawn again until the sums stay small and no step is trivial."""
    generator = random.Random(seed)  # its random() is the same in every version of Python
    while True:
        table, positions, w_q = (draw_grid(generator, n) for n in (TOKENS + 1, TOKENS, WIDTH))
        x = 2 * table[:TOKENS] + positions
        for _ in range(KEY_TRIES):
            w_k = draw_grid(generator, WIDTH)
            if makes_a_good_softmax(x @ w_q, x @ w_k):
                rest = [draw_grid(generator, WIDTH) for _ in range(4)]
                return dict(zip(PARAMETERS, (table, positions, w_q, w_k, *rest), strict=True))


def draw_grid(generator: random.Random, rows: int) -> Grid:
    """Half zeros, with no row twice and no row or column empty."""
    while True:
        cells = [(-1, 0, 0, 0, 1, 1)[int(6 * generator.random())] for _ in range(rows * WIDTH)]
        lines = {tuple(cells[start : start + WIDTH]) for start in range(0, len(cells), WIDTH)}
        if len(lines) == rows and all(map(any, [*lines, *zip(*lines, strict=True)])):
            return np.array(cells).reshape(rows, WIDTH)


def makes_a_good_softmax(q: Grid, k: Grid) -> bool:
    """Equal scores would give even weights, and very different ones only 0.00 and 1.00."""
    scores = np.einsum("qhd,khd->hqk", q.reshape(TOKENS, HEADS, -1), k.reshape(TOKENS, HEADS, -1))
    if np.abs(scores).max() > MAX_SCORE or not scores.any(axis=2).all():
        return False
    spread = max(np.ptp(scores[:, row, : row + 1], axis=1).max() for row in range(TOKENS))
    return spread <= MAX_SPREAD and all(len(set(last)) == TOKENS for last in scores[:, -1])


def format_grid(grid: Grid) -> str:
    return ",".join(map(str, grid.flatten()))


def parse_grid(name: str, text: str, like: Grid) -> Grid:
    cells = [cell.strip() for cell in text.split(",")]
    allowed = set(map(str, range(-MAX_VALUE, MAX_VALUE + 1)))
    if len(cells) != like.size or not allowed.issuperset(cells):
        raise InputError("blackboard.bad_numbers", name, name=name, count=like.size, most=MAX_VALUE)
    return np.array(list(map(int, cells))).reshape(like.shape)


class WordProcessor(NativeProcessor):
    """A token for each of four words. Whatever the text, it reads the first three."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words

    def tokenize(self, text: str, pair: str | None = None) -> list[Token]:
        return self.tokens_of_ids(range(TOKENS))

    def tokens_of_ids(self, ids: Sequence[int]) -> list[Token]:
        return [Token(index, self.words[index], f" {self.words[index]}") for index in ids]


class Blackboard(TextModel):
    def __init__(self, name: str, numbers: Numbers, words: Sequence[str]) -> None:
        self.text = " ".join(words[:TOKENS])
        network = nn.build(CONFIG).eval()
        state = network.state_dict()
        for key in state:
            if key.endswith(".bias"):
                state[key].zero_()
        for symbol, grid in numbers.items():
            # Formulas say X W, and torch stores the transpose of W.
            state[PARAMETERS[symbol]].copy_(torch.tensor(grid.T if symbol[0] == "W" else grid))
        info = ModelInfo(name, CausalLM.name, {"decoder": (1, HEADS)}, TOKENS, nbytes=0)
        backend = NativeBackend(network, CausalLM())
        super().__init__(info, intermediates(CONFIG, len(words)), backend, WordProcessor(words))

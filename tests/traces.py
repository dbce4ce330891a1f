"""Traces made by hand, whose right answers are known without a model."""

import numpy as np

from viz_transformer.trace import Stack, Token, Trace


def tokens_of(words):
    """ "[CLS] play +ing": brackets mark a special token, and + continues a word."""
    names = words.split() if isinstance(words, str) else words
    return tuple(
        Token(
            names.index(name),
            name.removeprefix("+"),
            "" if name[0] == "[" else name[1:] if name[0] == "+" else " " * name.isascii() + name,
            special=name[0] == "[",
            continues=name[0] == "+",
        )
        for name in names
    )


def make_trace(words, weights=None, layers=2, heads=3, causal=False):
    tokens = tokens_of(words)
    mask = np.tri(len(tokens), dtype=bool) | (not causal)
    if weights is None:
        weights = np.random.default_rng(0).random((layers, heads, *mask.shape)) ** 8 * mask
        weights /= weights.sum(-1, keepdims=True)
    weights = np.asarray(weights, np.float32)
    stack = Stack(weights, np.broadcast_to(mask, (len(weights), *mask.shape)), tokens, tokens)
    return Trace("toy", "", {"decoder" if causal else "encoder": stack})


def notes(picture):
    return " ".join(map(str, picture.notes))

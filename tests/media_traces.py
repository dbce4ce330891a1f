"""Traces of photos and sounds made by hand, whose right pictures are known without a model."""

import numpy as np

from tests.traces import tokens_of
from viz_transformer.trace import Answer, Outcome, Photo, Sound, Stack, Token, Trace

PATCHES = tuple(Token(i, f"p{i}", patch=divmod(i, 4)) for i in range(12))
TOP_RIGHT = 3


def stack_of(queries, keys, predicted=(), corner=None):
    """Random, except that in layer 0, head 0, every query looks only at the key `corner`."""
    weights = np.random.default_rng(1).random((2, 2, len(queries), len(keys)), np.float32)
    if corner is not None:
        weights[0, 0] = np.eye(len(keys))[corner]
    weights /= weights.sum(-1, keepdims=True)
    return Stack(weights, np.ones(weights[:, 0].shape, bool), queries, keys, predicted)


def marked_photo():
    """Three rows of four patches: black, with a white marker in the top right one."""
    pixels = np.zeros((48, 64, 3), np.uint8)
    pixels[:16, 48:] = 255
    return Photo(pixels, 3, 4)


def photo_trace(registers=0):
    tokens = (*tokens_of(["[CLS]", *["[REG]"] * registers]), *PATCHES)
    stack = stack_of(tokens, tokens, corner=1 + registers + TOP_RIGHT)
    return Trace("toy", "", {"encoder": stack}, photo=marked_photo())


def detector_trace():
    queries = tuple(Token(i, f"#{i}") for i in range(4))
    stacks = {
        "encoder": stack_of(PATCHES, PATCHES),
        "decoder": stack_of(queries, queries),
        "cross": stack_of(queries, PATCHES, corner=TOP_RIGHT),
    }
    found = (
        Outcome("table", 0.8, box=(0, 0, 1, 1), query=0),
        Outcome("cup", 0.9, box=(0.75, 0, 1, 0.33), query=2),
        Outcome("spoon", 0.7, box=(0.1, 0.5, 0.4, 0.9), query=3),
    )
    return Trace("toy", "", stacks, Answer("detection", "cup", found), photo=marked_photo())


def sound_trace():
    """0.4 seconds in a window of one, with a low thump from 0.10 to 0.12 seconds."""
    moments = tuple(Token(i, f"{i / 50:.2f}s", seconds=i / 50) for i in range(50))
    words = tokens_of("[start] one two three")
    stacks = {
        "encoder": stack_of(moments, moments),
        "decoder": stack_of(words[:-1], words[:-1], words[1:]),
        "cross": stack_of(words[:-1], moments, words[1:], corner=5),
    }
    spectrogram = np.zeros((8, 40), np.float32)
    spectrogram[0, 10:12] = 1
    return Trace("toy", "", stacks, sound=Sound(spectrogram, 0.4, 20))

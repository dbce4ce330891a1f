"""Times greedy decoding with the key/value (KV) cache and without it, token by token."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeGuard

import torch
from torch import Tensor

from viz_transformer import nn
from viz_transformer.decoding.greedy import GreedySearch
from viz_transformer.decoding.loop import DecodingLoop
from viz_transformer.decoding.rules import GenerationRules, Ids
from viz_transformer.decoding.settings import Settings
from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.experiments.profiling import timed
from viz_transformer.models.hf import stepper as hf
from viz_transformer.models.native import backend as native
from viz_transformer.models.text import TextModel

ROUNDS = 3


@dataclass(frozen=True)
class TimedStep:
    """The generation of one token. The first step is the prefill, and is the same both ways."""

    token: int
    uncached_token: int  # differs only where rounding breaks a tie, and then the comparison ends
    seconds: float  # the fastest of the rounds so far
    uncached_seconds: float
    cache_bytes: int
    difference: float  # the largest between the two ways' logits


@dataclass(frozen=True)
class CacheComparison:
    steps: tuple[TimedStep, ...]
    rounds: int  # how many have ended
    share: float  # of the work, roughly


def compare(
    model: Model, text: str, tokens: int = 128, total_seconds: float = 120.0
) -> Iterator[CacheComparison]:
    """Generate up to `tokens` tokens both ways, a few times over. Yields after every token."""
    if not generates_text(model):
        raise InputError("efficiency.needs_writer", "model", model=model.info.name)
    ids = model.prompt_ids(text)
    rules = model.generator.rules(ids, Settings(beams=1, max_new_tokens=tokens))
    next(decode_both_ways(model, ids, rules), None)  # loads the kernels
    deadline = time.monotonic() + total_seconds
    steps: list[TimedStep] = []
    for done in range(ROUNDS):
        for index, step in enumerate(decode_both_ways(model, ids, rules, swapped=done % 2 == 1)):
            steps[index : index + 1] = [fastest(step, *steps[index : index + 1])]
            share = (done + (index + 1) / (len(steps) if done else rules.limit)) / ROUNDS
            yield CacheComparison(tuple(steps), done, share)
            if time.monotonic() > deadline:
                return
    if steps:
        yield CacheComparison(tuple(steps), ROUNDS, 1.0)


def generates_text(model: Model) -> TypeGuard[TextModel]:
    return isinstance(model, TextModel) and model.task.generates


def fastest(*tries: TimedStep) -> TimedStep:
    return replace(
        tries[0],
        seconds=min(step.seconds for step in tries),
        uncached_seconds=min(step.uncached_seconds for step in tries),
    )


def decode_both_ways(
    model: TextModel, ids: Ids, rules: GenerationRules, swapped: bool = False
) -> Iterator[TimedStep]:
    """Each way chooses its own tokens. They take turns, so that a busy moment slows both.

    The second finds the weights in the processor's cache, so some rounds have the order `swapped`.
    """
    cached = TimedStepper(model.backend.stepper([ids]), model.device)
    uncached = TimedStepper(
        NoCacheStepper(model.backend.stepper([ids]), rules.context), model.device
    )
    searches = GreedySearch(rules), GreedySearch(rules)
    loops = DecodingLoop(cached, [[searches[0]]]), DecodingLoop(uncached, [[searches[1]]])
    while not loops[0].done:
        for loop in reversed(loops) if swapped else loops:
            loop.step()
        cached_ids, uncached_ids = (search.best()[0].ids for search in searches)
        if len(cached_ids) < loops[0].rows_computed:  # the rules banned every token
            return
        difference = float((cached.logits - uncached.logits).nan_to_num().abs().max())
        size = cache_bytes(cached.stepper.cache)
        yield TimedStep(
            cached_ids[-1], uncached_ids[-1], cached.seconds, uncached.seconds, size, difference
        )
        if cached_ids != uncached_ids:
            return


class TimedStepper:
    """A stepper that keeps the time and the logits of its latest step."""

    def __init__(self, stepper: Any, device: torch.device) -> None:
        self.stepper, self.device = stepper, device

    def start(self) -> Tensor:
        self.logits, self.seconds = timed(self.stepper.start, self.device)
        return self.logits.clone()  # a search writes its bans into what it gets

    def advance(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        step = partial(self.stepper.advance, parents, tokens)
        self.logits, self.seconds = timed(step, self.device)
        return self.logits.clone()


class NoCacheStepper:
    """A stepper of one row that drops its cache before each step, and so must read all again.

    An encoder-decoder keeps its encoder's output, which is no part of the cache.
    """

    def __init__(self, stepper: Any, context: Ids) -> None:
        self.stepper, self.ids = stepper, context

    def start(self) -> Tensor:
        return self.stepper.start()

    def advance(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        self.ids += tuple(tokens)
        stepper, ids = self.stepper, torch.tensor([self.ids], device=self.stepper.ids.device)
        stepper.cache = nn.KeyValueCache() if isinstance(stepper, native.NativeStepper) else None
        match stepper:
            case native.NativeSeq2SeqStepper():
                return stepper.last_logits(ids, stepper.memory, stepper.mask)
            case native.NativeCausalStepper():
                return stepper.last_logits(ids)
            case hf.HfSeq2SeqStepper():
                return stepper.last_logits(encoder_outputs=stepper.encoded, decoder_input_ids=ids)
            case _:
                stepper.mask = torch.ones_like(ids)
                return stepper.forward(ids)


def cache_bytes(cache: Any) -> int:
    """Of all keys and values. An encoder-decoder's cache holds the source's too."""
    if isinstance(cache, nn.KeyValueCache):
        return sum(k.nbytes + v.nbytes for k, v in cache.entries.values())
    if hasattr(cache, "cross_attention_cache"):
        return cache_bytes(cache.self_attention_cache) + cache_bytes(cache.cross_attention_cache)
    held = (getattr(layer, name, None) for layer in cache.layers for name in ("keys", "values"))
    return sum(tensor.nbytes for tensor in held if tensor is not None)

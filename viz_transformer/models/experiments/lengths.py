"""Five attention methods on random inputs: their patterns, and their time and memory by length."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self, get_args

import torch
from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.models.devices import free_memory, pick_device
from viz_transformer.models.experiments.profiling import peak_bytes, timed
from viz_transformer.nn import efficient
from viz_transformer.trace import Floats

Method = Literal["full", "fused", "window", "hashed", "low_rank"]
Reason = Literal["memory", "time", "total"]

METHODS: tuple[Method, ...] = get_args(Method)
EXACT = ("full", "fused")  # the others compute something different
HEADS, D_HEAD = 4, 64
LENGTHS = tuple(2**power for power in range(6, 17))
MIN_CALLS, MIN_SECONDS = 3, 0.15


@dataclass(frozen=True)
class Inputs:
    """Random Q, K and V. The approximate methods give a query about `span` keys each."""

    q: Tensor
    k: Tensor
    v: Tensor
    planes: Tensor
    e: Tensor
    f: Tensor
    span: int
    global_tokens: int

    @classmethod
    def random(
        cls,
        length: int,
        span: int,
        global_tokens: int = 1,
        heads: int = HEADS,
        device: torch.device | None = None,
    ) -> Self:
        if length < 1 or span < 2 or global_tokens < 0:
            raise InputError("efficiency.bad_shape")
        normal = partial(torch.randn, generator=torch.Generator().manual_seed(0))
        q, k, v = normal(3, 1, heads, length, D_HEAD).to(device)
        # So many bits that a bucket fills about half a chunk, as in the Reformer.
        bits = max(1, int(math.log2(4 * length / span)))
        e, f = normal(2, span, length).div_(math.sqrt(length)).to(device)  # E K has variance 1
        return cls(q, k, v, normal(D_HEAD, bits).to(device), e, f, span, global_tokens)

    def attend(self, method: Method) -> Tensor:
        q, k, v, half = self.q, self.k, self.v, self.span // 2
        calls: dict[Method, Callable[[], Tensor]] = {
            "full": lambda: efficient.full_attention(q, k, v),
            "fused": lambda: efficient.kernel_attention(q, k, v),
            "window": lambda: efficient.window_attention(q, k, v, half, self.global_tokens),
            "hashed": lambda: efficient.hashed_attention(q, v, self.planes, half),
            "low_rank": lambda: efficient.low_rank_attention(q, k, v, self.e, self.f),
        }
        return calls[method]()

    def pattern(self, method: Method) -> Floats:
        """(query, key): how much of each token's value reaches each query, in the first head.

        Every method's output is weights × V. With V = I, that is the weights themselves.
        """
        identity = torch.eye(self.q.size(2)).to(self.q).expand(*self.q.shape[:2], -1, -1)
        return replace(self, v=identity).attend(method)[0, 0].numpy(force=True)

    def bucket_order(self) -> list[int]:
        """The positions as the first head of the hashed method sorts them."""
        return efficient.hash_buckets(self.q[0, 0], self.planes).argsort(stable=True).tolist()


@dataclass(frozen=True)
class Limits:
    call_seconds: float = 2.0
    total_seconds: float = 120.0
    bytes: int = 2_500_000_000  # for a call and its inputs; less if the device has little free


DEFAULT_LIMITS = Limits()


@dataclass(frozen=True)
class Cost:
    """If it was `skipped`, its numbers are estimates, and the method tries no longer input."""

    method: Method
    length: int
    seconds: float  # the fastest call
    bytes: int  # the peak, with the output and without the inputs
    skipped: Reason | None = None


def measure(
    lengths: Sequence[int] = LENGTHS[:9],
    span: int = 128,
    limits: Limits = DEFAULT_LIMITS,
    device: str = "auto",
    between_calls: Callable[[], None] = lambda: None,
) -> Iterator[Cost]:
    """One forward pass of each method at each length, shortest first, as each result comes.

    `between_calls` may raise, to stop sooner than at the next result.
    """
    chosen, deadline = pick_device(device), time.monotonic() + limits.total_seconds
    # A short call that is not reported gives the first estimate, and loads the kernels.
    probe = Inputs.random(LENGTHS[0], span, device=chosen)
    latest = {method: cost_of(method, probe, 0, between_calls) for method in METHODS}
    for length in sorted(set(lengths)):
        inputs = None
        for method, before in list(latest.items()):
            cost = estimate(before, length, chosen)
            if cost.bytes + input_bytes(length, span) > min(limits.bytes, free_memory(chosen) // 2):
                cost = replace(cost, skipped="memory")
            elif time.monotonic() > deadline:
                cost = replace(cost, skipped="total")
            elif cost.seconds > limits.call_seconds:
                cost = replace(cost, skipped="time")
            else:
                inputs = inputs or Inputs.random(length, span, device=chosen)
                cost = latest[method] = cost_of(method, inputs, MIN_SECONDS, between_calls)
            if cost.skipped:
                del latest[method]
            yield cost


def cost_of(
    method: Method, inputs: Inputs, enough_seconds: float, between_calls: Callable[[], None]
) -> Cost:
    """Whatever else the machine does can only slow a call, so the fastest counts."""
    call, device = partial(inputs.attend, method), inputs.q.device
    peak = peak_bytes(call, device)
    times: list[float] = []
    with torch.inference_mode():
        while len(times) < MIN_CALLS or sum(times) < enough_seconds:
            between_calls()
            times.append(timed(call, device)[1])
    return Cost(method, inputs.q.size(2), min(times), peak)


def estimate(known: Cost, length: int, device: torch.device) -> Cost:
    """From a shorter input's cost: twice the length takes twice as much, or four times."""
    growth = length / known.length
    seconds = known.seconds * growth ** (2 if known.method in EXACT else 1)
    # Apple's kernel may hold all the scores out of `peak_bytes`'s sight.
    if known.method == "full" or (known.method == "fused" and device.type == "mps"):
        peak = 4 * HEADS * length * (2 * length + D_HEAD)  # the scores, their softmax, the output
    else:
        peak = int(known.bytes * growth)
    return Cost(known.method, length, seconds, peak)


def input_bytes(length: int, span: int) -> int:
    return 4 * length * (3 * HEADS * D_HEAD + 2 * span)

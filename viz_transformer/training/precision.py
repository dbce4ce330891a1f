"""When to multiply in bfloat16. The weights and their updates always stay float32."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

MIN_CPU_WIDTH = 128  # in narrower layers, converting costs what multiplying saves
KERNELS = {
    # Not cuDNN's: it plans anew for every shape, and batches come in hundreds of shapes.
    "cuda": [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH],
    # In bfloat16, the backward pass of the CPU's fused kernel would take a third of a step.
    "cpu": [SDPBackend.MATH],
}


def bfloat16_helps(device: torch.device, width: int) -> bool:
    """Without instructions for it, a processor emulates bfloat16, far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    has_instructions = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return bool(has_instructions) and width >= MIN_CPU_WIDTH


@contextmanager
def mixed_precision(device: torch.device, width: int) -> Iterator[None]:
    if not bfloat16_helps(device, width):
        yield
        return
    with torch.autocast(device.type, torch.bfloat16), sdpa_kernel(KERNELS[device.type]):
        yield

"""When to multiply in bfloat16. The weights and their updates always stay float32."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

LEAST_CPU_WIDTH = 256  # in narrower layers, converting costs what multiplying saves
# Not cuDNN's kernel: it plans anew for every shape, and batches come in hundreds of shapes.
GPU_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@contextmanager
def mixed_precision(device: torch.device, width: int) -> Iterator[None]:
    if device.type == "cuda":
        helps = torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast("cuda", torch.bfloat16, enabled=helps), sdpa_kernel(GPU_ATTENTION):
            yield
    else:
        # Without these instructions a CPU emulates bfloat16, many times slower than float32.
        helps = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        with torch.autocast("cpu", torch.bfloat16, enabled=helps and width >= LEAST_CPU_WIDTH):
            yield

"""Where the server runs: behind a system proxy, on a Space, on ZeroGPU. Loads no torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

NO_PROXY = "no_proxy"  # the lower-case name wins where both are set


def on_space() -> bool:
    return "SPACE_ID" in os.environ


def on_zero_gpu() -> bool:
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")


def device() -> str:
    """ZeroGPU only pretends to have CUDA outside a `spaces.GPU` call."""
    return "cpu" if on_zero_gpu() else "auto"


def greet_zero_gpu() -> None:
    """Call before torch is imported. ZeroGPU starts no app that lacks a `spaces.GPU` function.

    No page calls this one. Each call would fork a process and spend the visitor's few minutes a
    day, and searches and runs outlive the request that a GPU is lent for.
    """
    if on_zero_gpu():
        import spaces

        spaces.GPU(gpu_name)


def gpu_name() -> str:
    import torch

    return torch.cuda.get_device_name()


@contextmanager
def without_proxy() -> Iterator[None]:
    """Gradio calls its own address as it starts, which a proxy can't reach.

    Only for a while: on Windows and macOS any such variable hides the system's proxy settings,
    which downloads need.
    """
    before = os.environ.get(NO_PROXY)
    os.environ[NO_PROXY] = "*"
    try:
        yield
    finally:
        if before is None:
            del os.environ[NO_PROXY]
        else:
            os.environ[NO_PROXY] = before

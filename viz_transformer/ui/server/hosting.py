"""Where the server runs: behind a proxy, on a Space, on ZeroGPU. Loads no torch and no Gradio."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

NO_PROXY = "no_proxy"  # the lower-case name wins where both are set


def root_path() -> str:
    """Gradio's setting for a reverse proxy: the app's public URL, or only its path."""
    return os.environ.get("GRADIO_ROOT_PATH", "")


def url_prefix() -> str:
    """Such as "/viz", or empty."""
    return f"/{unquote(urlsplit(root_path()).path).strip('/')}".rstrip("/")


def public_url() -> str | None:
    return f"{root_path().rstrip('/')}/" if urlsplit(root_path()).netloc else None


def on_space() -> bool:
    return "SPACE_ID" in os.environ


def on_zero_gpu() -> bool:
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")


def device() -> str:
    """ZeroGPU only pretends to have CUDA outside a `spaces.GPU` call."""
    return "cpu" if on_zero_gpu() else "auto"


def register_zero_gpu() -> None:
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
def importing_gradio() -> Iterator[None]:
    """Import Gradio inside this block, since it reads the environment as it is imported.

    Its default temporary folder is shared by all users of a machine, and belongs to the first. The
    app keeps nothing there, but Gradio must be able to write to it. A SOCKS proxy fails the import.
    """
    if not os.environ.get("GRADIO_TEMP_DIR"):
        os.environ["GRADIO_TEMP_DIR"] = folder = tempfile.mkdtemp(prefix="viz-transformer-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with without_proxy():
        yield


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

"""Atomic writes: a file is either complete or unchanged, even if its writer is killed."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

Result = TypeVar("Result")
TRIES = 50


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A file beside `path`, which takes its place once all of it is on the disk."""
    unfinished = path.with_name(f"{path.name}.partial")
    try:
        with unfinished.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with_retries(lambda: unfinished.replace(path))
    finally:
        unfinished.unlink(missing_ok=True)


def with_retries(action: Callable[[], Result]) -> Result:
    """Windows refuses to replace a file while it is being read, and the other way round."""
    for _ in range(TRIES if os.name == "nt" else 0):
        try:
            return action()
        except PermissionError:
            time.sleep(0.02)
    return action()

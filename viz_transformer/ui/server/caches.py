"""The server's caches, each bounded in bytes and in entries."""

import hashlib
import secrets
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import LRUCache

Result = TypeVar("Result")

# Enough for a class. Without this bound, short sentences would pile up until they filled gigabytes.
MAX_ENTRIES = 200


class ResultCache:
    """A least-recently-used (LRU) cache. The newest entry always stays, however large."""

    def __init__(self, max_bytes: int) -> None:
        self.lock = threading.Lock()
        self.entries: LRUCache[Hashable, Any] = LRUCache(
            max_bytes,
            lambda value: min(max_bytes, max(max_bytes / MAX_ENTRIES, size_of(value))),
        )

    def get(self, key: Hashable) -> Any:
        with self.lock:
            return self.entries.get(key)

    def get_or_compute(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        value = self.get(key)
        if value is None:
            value = compute()  # outside the lock, so that one slow input holds up nobody else
            with self.lock:
                self.entries[key] = value
        return value


def size_of(value: Any) -> int:
    return len(value) if isinstance(value, bytes) else getattr(value, "nbytes", 0)


class BlobStore:
    """Bytes for the browser to fetch, under ids that cannot be guessed."""

    def __init__(self, max_bytes: int) -> None:
        self.cache, self.salt = ResultCache(max_bytes), secrets.token_bytes(16)

    def put(self, content: bytes) -> str:
        # Named by content, so that the browser never fetches the same thumbnails twice.
        digest = hashlib.sha256(self.salt)
        digest.update(content)
        blob_id = digest.hexdigest()[:32]
        self.cache.get_or_compute(blob_id, lambda: content)
        return blob_id

    def get(self, blob_id: str) -> bytes | None:
        return self.cache.get(blob_id)

"""What the server keeps between requests, bounded by memory and by number."""

import hashlib
import secrets
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import LRUCache

Kept = TypeVar("Kept")

# Enough for a class. Without this bound, short sentences would pile up until they filled gigabytes.
MOST_ENTRIES = 200


class ResultCache:
    """Results by key. The least recently used go first; the newest always stays."""

    def __init__(self, max_bytes: int) -> None:
        self.lock = threading.Lock()
        self.entries: LRUCache[Hashable, Any] = LRUCache(
            max_bytes,
            lambda value: min(max_bytes, max(max_bytes / MOST_ENTRIES, bytes_held(value))),
        )

    def get(self, key: Hashable) -> Any:
        with self.lock:
            return self.entries.get(key)

    def remember(self, key: Hashable, compute: Callable[[], Kept]) -> Kept:
        value = self.get(key)
        if value is None:
            value = compute()  # outside the lock, so that one slow input holds up nobody else
            with self.lock:
                self.entries[key] = value
        return value


def bytes_held(value: Any) -> int:
    return len(value) if isinstance(value, bytes) else getattr(value, "nbytes", 0)


class BlobStore:
    """Bytes for the browser to fetch. An id can be known only by having been sent it."""

    def __init__(self, max_bytes: int) -> None:
        self.memory, self.salt = ResultCache(max_bytes), secrets.token_bytes(16)

    def keep(self, content: bytes) -> str:
        # Named by content, so that the browser never fetches the same thumbnails twice.
        digest = hashlib.sha256(self.salt)
        digest.update(content)
        blob_id = digest.hexdigest()[:32]
        self.memory.remember(blob_id, lambda: content)
        return blob_id

    def find(self, blob_id: str) -> bytes | None:
        return self.memory.get(blob_id)

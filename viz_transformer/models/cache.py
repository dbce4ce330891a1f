"""Keeps the models in use loaded, within a bound on memory."""

import threading
from collections import OrderedDict
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from viz_transformer.models.base import Model
from viz_transformer.models.loading import download, load
from viz_transformer.models.memory import model_memory

Fingerprint = frozenset[tuple[str, int, int]]  # each file's name, size and time of change


@dataclass
class CacheEntry:
    fingerprint: Fingerprint
    model: Future[Model] = field(default_factory=Future)
    nbytes: int = 0  # known once it is loaded


class ModelCache:
    """Safe to share between threads. The lock guards the table only, and is never held to load."""

    def __init__(self, max_bytes: int | None = None, device: str = "auto") -> None:
        self.max_bytes = model_memory() if max_bytes is None else max_bytes
        self.device = device
        self.slots: OrderedDict[Path, CacheEntry] = OrderedDict()  # least recently used first
        self.lock = threading.Lock()

    def get(self, name: str | Path) -> Model:
        """Downloads like `load`: to ask the user first, see `needs_download`."""
        folder = download(name).resolve()  # so gpt2 and openai-community/gpt2 share a slot
        mine = CacheEntry(fingerprint(folder))
        with self.lock:
            slot = self.slots.get(folder)
            if slot is None or slot.fingerprint != mine.fingerprint:
                slot = self.slots[folder] = mine
            self.slots.move_to_end(folder)
        if slot is mine:
            self.fill(folder, slot, name)
        return slot.model.result()

    def fill(self, folder: Path, slot: CacheEntry, name: str | Path) -> None:
        try:
            model = load(name, device=self.device)
        except BaseException as error:  # those who wait must hear of it, and the next may try again
            with self.lock:
                if self.slots.get(folder) is slot:
                    del self.slots[folder]
            slot.model.set_exception(error)
            return
        with self.lock:
            slot.nbytes = model.info.nbytes
            for old, other in list(self.slots.items()):
                # Whoever still uses an evicted model keeps it alive until they are done.
                if self.held() > self.max_bytes and other.nbytes and other is not slot:
                    del self.slots[old]
        slot.model.set_result(model)

    def held(self) -> int:
        return sum(slot.nbytes for slot in self.slots.values())

    @property
    def nbytes(self) -> int:
        with self.lock:
            return self.held()


def fingerprint(folder: Path) -> Fingerprint:
    files = {path.name: path.stat() for path in folder.iterdir() if path.is_file()}
    return frozenset((name, stat.st_size, stat.st_mtime_ns) for name, stat in files.items())

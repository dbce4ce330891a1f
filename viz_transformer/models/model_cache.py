"""The least-recently-used cache of loaded models, within each device's memory budget."""

import gc
import threading
from collections import OrderedDict
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

import torch

from viz_transformer.models.base import Model
from viz_transformer.models.devices import CPU, memory_budget, pick_device
from viz_transformer.models.hf.files import weight_bytes
from viz_transformer.models.loading import download, load
from viz_transformer.models.memory import model_memory

Fingerprint = frozenset[tuple[str, int, int]]  # each file's name, size and time of change


@dataclass
class CacheEntry:
    fingerprint: Fingerprint
    model: Future[Model] = field(default_factory=Future)
    device: torch.device = CPU
    nbytes: int = 0  # an estimate while the model loads


class ModelCache:
    """Safe to share between threads. The lock guards the table only, and is never held to load."""

    def __init__(self, max_bytes: int | None = None, device: str = "auto") -> None:
        self.max_bytes = model_memory() if max_bytes is None else max_bytes
        self.device = device
        self.entries: OrderedDict[Path, CacheEntry] = OrderedDict()  # least recently used first
        self.lock = threading.Lock()

    def get(self, name: str | Path) -> Model:
        """Downloads like `load`: to ask the user first, see `needs_download`."""
        folder = download(name).resolve()  # so gpt2 and openai-community/gpt2 share an entry
        new = CacheEntry(fingerprint(folder))
        with self.lock:
            entry = self.entries.get(folder)
            if entry is None or entry.fingerprint != new.fingerprint:
                entry = self.entries[folder] = new
            self.entries.move_to_end(folder)
        if entry is new:
            self.fill(folder, entry, name)
        return entry.model.result()

    def fill(self, folder: Path, entry: CacheEntry, name: str | Path) -> None:
        try:
            self.reserve(entry, pick_device(self.device), weight_bytes(folder))
            model = load(name, device=self.device)
            self.reserve(entry, model.device, model.info.nbytes)  # a full GPU sends it to the CPU
        except BaseException as error:  # those who wait must hear of it, and the next may try again
            with self.lock:
                if self.entries.get(folder) is entry:
                    del self.entries[folder]
            entry.model.set_exception(error)
            return
        entry.model.set_result(model)

    def reserve(self, entry: CacheEntry, device: torch.device, nbytes: int) -> None:
        """Evicts the device's other models until this one fits its budget.

        Whoever still uses an evicted model keeps it alive until they are done.
        """
        budget = min(self.max_bytes, memory_budget(device))
        with self.lock:
            entry.device, entry.nbytes = device, nbytes
            sizes = {f: e.nbytes for f, e in self.entries.items() if e.device.type == device.type}
            excess = remaining = sum(sizes.values()) - budget
            for folder, size in sizes.items():
                if remaining > 0 and self.entries[folder].model.done():
                    del self.entries[folder]
                    remaining -= size
        if remaining < excess:
            gc.collect()  # or any reference cycle would keep the weights

    @property
    def nbytes(self) -> int:
        with self.lock:
            return sum(entry.nbytes for entry in self.entries.values())


def fingerprint(folder: Path) -> Fingerprint:
    files = {path.name: path.stat() for path in folder.iterdir() if path.is_file()}
    return frozenset((name, stat.st_size, stat.st_mtime_ns) for name, stat in files.items())

"""`ServerState`: the models, caches, uploads and jobs that all visitors share."""

from dataclasses import dataclass, field
from typing import Self

from viz_transformer.models.limits import MAX_TRACE_BYTES
from viz_transformer.models.loading import needs_download
from viz_transformer.models.model_cache import ModelCache
from viz_transformer.ui.server import hosting, quotas
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.caches import BlobStore, ResultCache
from viz_transformer.ui.server.jobs import ThreadJobs
from viz_transformer.ui.server.registry import ModelRegistry
from viz_transformer.ui.server.uploads import UploadStore

BLOB_BYTES = 300_000_000


@dataclass(frozen=True)
class ServerState:
    """A cached result is found only by its whole input, so no visitor sees another's."""

    access: Access
    registry: ModelRegistry = field(default_factory=ModelRegistry)
    models: ModelCache = field(default_factory=ModelCache)
    traces: ResultCache = field(default_factory=lambda: ResultCache(MAX_TRACE_BYTES))
    derived: ResultCache = field(default_factory=lambda: ResultCache(MAX_TRACE_BYTES + BLOB_BYTES))
    blobs: BlobStore = field(default_factory=lambda: BlobStore(BLOB_BYTES))
    jobs: ThreadJobs = field(default_factory=ThreadJobs)
    uploads: UploadStore = field(default_factory=UploadStore)
    seen_on_disk: set[str] = field(default_factory=set)

    def is_downloaded(self, name: str) -> bool:
        """For the picker. Checking every model's files would double a quick page's time."""
        if name not in self.seen_on_disk and not needs_download(name):
            self.seen_on_disk.add(name)
        return name in self.seen_on_disk

    @classmethod
    def with_quotas(cls, access: Access, registry: ModelRegistry) -> Self:
        """For public mode."""
        models = ModelCache(quotas.model_bytes(), hosting.device())
        traces = ResultCache(quotas.KEPT_TRACE_BYTES)
        derived = ResultCache(quotas.KEPT_DERIVED_BYTES)
        return cls(access, registry, models, traces, derived)

    @property
    def default_model(self) -> str:
        return self.registry.default

"""What all visitors share."""

from dataclasses import dataclass, field
from typing import Self

from viz_transformer.models.cache import ModelCache
from viz_transformer.models.limits import MAX_TRACE_BYTES
from viz_transformer.models.loading import needs_download
from viz_transformer.ui.server import hosting, quotas
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.caches import BlobStore, ResultCache
from viz_transformer.ui.server.jobs import ThreadJobs
from viz_transformer.ui.server.media import MediaUploads
from viz_transformer.ui.server.registry import ModelRegistry
from viz_transformer.ui.server.uploads import UploadStore

BLOB_BYTES = DATA_FILE_BYTES = 300_000_000


@dataclass(frozen=True)
class ServerState:
    """What all visitors share. A result is found only by its whole input."""

    access: Access
    offer: ModelRegistry = field(default_factory=ModelRegistry)
    models: ModelCache = field(default_factory=ModelCache)
    traces: ResultCache = field(default_factory=lambda: ResultCache(MAX_TRACE_BYTES))
    derived: ResultCache = field(default_factory=lambda: ResultCache(MAX_TRACE_BYTES + BLOB_BYTES))
    blobs: BlobStore = field(default_factory=lambda: BlobStore(BLOB_BYTES))
    jobs: ThreadJobs = field(default_factory=ThreadJobs)
    arrivals: UploadStore = field(default_factory=UploadStore)
    uploads: MediaUploads = field(default_factory=MediaUploads)
    # Apart from what can be computed again, so that no amount of browsing pushes one out.
    data_files: ResultCache = field(default_factory=lambda: ResultCache(DATA_FILE_BYTES))
    seen_on_disk: set[str] = field(default_factory=set)

    def is_downloaded(self, name: str) -> bool:
        """For the picker. Checking every model's files would double a quick page's time."""
        if name not in self.seen_on_disk and not needs_download(name):
            self.seen_on_disk.add(name)
        return name in self.seen_on_disk

    @classmethod
    def capped(cls, access: Access, offer: ModelRegistry) -> Self:
        """One that many people can share."""
        models = ModelCache(quotas.model_bytes(), hosting.device())
        traces, derived = (
            ResultCache(quotas.KEPT_TRACE_BYTES),
            ResultCache(quotas.KEPT_DERIVED_BYTES),
        )
        return cls(access, offer, models, traces, derived, jobs=quotas.FairThreadJobs())

    @property
    def default_model(self) -> str:
        return self.offer.default

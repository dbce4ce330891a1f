"""What all visitors share."""

from dataclasses import dataclass, field
from typing import Self

from viz_transformer.models.cache import ModelCache
from viz_transformer.models.limits import MAX_TRACE_BYTES
from viz_transformer.models.loading import needs_download
from viz_transformer.ui import caps, hosting
from viz_transformer.ui.access import Access
from viz_transformer.ui.arrivals import Arrivals
from viz_transformer.ui.jobs import Jobs
from viz_transformer.ui.media import Uploads
from viz_transformer.ui.offer import Offer
from viz_transformer.ui.stores import Blobs, Memory

BLOB_BYTES = DATA_FILE_BYTES = 300_000_000


@dataclass(frozen=True)
class Server:
    """What all visitors share. A result is found only by its whole input."""

    access: Access
    offer: Offer = field(default_factory=Offer)
    models: ModelCache = field(default_factory=ModelCache)
    traces: Memory = field(default_factory=lambda: Memory(MAX_TRACE_BYTES))
    derived: Memory = field(default_factory=lambda: Memory(MAX_TRACE_BYTES + BLOB_BYTES))
    blobs: Blobs = field(default_factory=lambda: Blobs(BLOB_BYTES))
    jobs: Jobs = field(default_factory=Jobs)
    arrivals: Arrivals = field(default_factory=Arrivals)
    uploads: Uploads = field(default_factory=Uploads)
    # Apart from what can be computed again, so that no amount of browsing pushes one out.
    data_files: Memory = field(default_factory=lambda: Memory(DATA_FILE_BYTES))
    seen_on_disk: set[str] = field(default_factory=set)

    def is_downloaded(self, name: str) -> bool:
        """For the picker. Checking every model's files would double a quick page's time."""
        if name not in self.seen_on_disk and not needs_download(name):
            self.seen_on_disk.add(name)
        return name in self.seen_on_disk

    @classmethod
    def capped(cls, access: Access, offer: Offer) -> Self:
        """One that many people can share."""
        models = ModelCache(caps.model_bytes(), hosting.device())
        traces, derived = Memory(caps.KEPT_TRACE_BYTES), Memory(caps.KEPT_DERIVED_BYTES)
        return cls(access, offer, models, traces, derived, jobs=caps.FairJobs())

    @property
    def default_model(self) -> str:
        return self.offer.default

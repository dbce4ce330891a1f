"""One request for a page: who asks, for what, and the server's means of answering."""

import weakref
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, TypeVar

from pydantic import Field

from viz_transformer.errors import InputError
from viz_transformer.models import catalog
from viz_transformer.models.base import MAX_TRACE_BYTES, Model
from viz_transformer.models.cache import ModelCache
from viz_transformer.models.loading import needs_download
from viz_transformer.settings import read_settings
from viz_transformer.strings import Language, Text
from viz_transformer.trace import Trace
from viz_transformer.ui.access import Access
from viz_transformer.ui.blocks import Value
from viz_transformer.ui.jobs import Jobs
from viz_transformer.ui.ownership import Person, run_example
from viz_transformer.ui.stores import Blobs, Memory
from viz_transformer.views.pictures import Preset

Kept = TypeVar("Kept")

BLOB_BYTES = 300_000_000


@dataclass(frozen=True)
class Server:
    """What all visitors share. A result is found only by its whole input."""

    access: Access
    default_model: str = "zh-en"
    models: ModelCache = field(default_factory=ModelCache)
    traces: Memory = field(default_factory=lambda: Memory(MAX_TRACE_BYTES))
    derived: Memory = field(default_factory=lambda: Memory(MAX_TRACE_BYTES + BLOB_BYTES))
    blobs: Blobs = field(default_factory=lambda: Blobs(BLOB_BYTES))
    jobs: Jobs = field(default_factory=Jobs)


@dataclass(frozen=True)
class Save:
    figure: str
    format: str
    preset: Preset = "fit"


@dataclass(frozen=True)
class Request:
    """What static/app.js sends."""

    parameters: dict[str, str] = field(default_factory=dict)  # the address
    form: dict[str, str] = field(default_factory=dict)  # the private controls
    action: str = ""  # a button that was pressed
    save: Save | None = None
    visitor: Annotated[str, Field(max_length=64)] = ""
    owner_key: str = ""
    browser_language: str = "en"


class NotDownloaded(Exception):
    """The page needs a model that is not on this machine. Only a click may fetch it."""

    def __init__(self, name: str) -> None:
        self.name = name


class Visit:
    def __init__(self, server: Server, request: Request, is_owner: bool) -> None:
        self.server, self.is_owner = server, is_owner
        self.parameters, self.form = dict(request.parameters), request.form
        self.action, self.visitor = request.action, request.visitor
        wanted = self.parameters.get("lang", request.browser_language)
        self.language: Language = "zh" if wanted.lower().startswith("zh") else "en"
        self.model_name = self.parameters.get("model", "").strip() or server.default_model
        self.change: dict[str, Value] = {}  # see `go`
        self.drawn: int | None = None  # the number of keys, when the page shows a trace
        self.download: dict[str, str] | None = None  # see `send_file`
        # For the Share menu: lines that reproduce the page, and the actions that send a file.
        self.python_lines: list[str] = []
        self.files: dict[str, Text] = {}

    def read(self, kind: type[Kept]) -> Kept:
        """The address as a dataclass of settings. An empty parameter counts as left out."""
        return read_settings(kind, {name: v for name, v in self.parameters.items() if v})

    def go(self, **change: Value) -> None:
        """Correct the address in the browser, without a new request."""
        self.change |= change

    def send_file(self, name: str, content: bytes) -> None:
        self.download = {"name": name, "id": self.server.blobs.keep(content)}

    def allowed_name(self, name: str) -> str:
        """The name to load. A visitor's may never reach a folder or a run of the owner's."""
        if self.is_owner or name == self.server.default_model:
            return name
        if entry := catalog.find(name):
            return entry.name
        if run := Person.of(self.is_owner, self.visitor).model_run(name):
            return run.name
        raise InputError("errors.not_in_catalog", "model", model=name[:200])

    def model(self, name: str | None = None) -> Model:
        name = self.allowed_name(name or self.model_name)
        if needs_download(name):
            raise NotDownloaded(name)
        return self.server.models.get(name)

    @cached_property
    def examples(self) -> tuple[catalog.Example, ...]:
        if entry := catalog.find(self.model_name):
            return entry.examples
        if run := Person.of(self.is_owner, self.visitor).model_run(self.model_name):
            return (run_example(run),)
        try:
            return catalog.examples_for(self.model_name, self.model().info.task)
        except (InputError, NotDownloaded):
            return ()  # the page will say why

    @property
    def text(self) -> str:
        """What the user typed, or else the first example."""
        return self.parameters.get("text", self.examples[0].text if self.examples else "")

    @property
    def pair(self) -> str:
        shows_example = "text" not in self.parameters and self.examples
        return self.parameters.get("pair", (self.examples[0].pair or "") if shows_example else "")

    def trace(
        self,
        model: Model | None = None,
        text: str | None = None,
        *,
        target: str | tuple[int, ...] | None = None,
        ablate: Iterable[tuple[str, int, int]] = (),
        capture: bool | Collection[str] = False,
    ) -> Trace:
        """The bar's model on the bar's text, unless others are given. Repeats run no model."""
        model, text = model or self.model(), self.text if text is None else text
        pair, off = self.pair or None, frozenset(ablate)
        names = capture if isinstance(capture, bool) else frozenset(capture)
        return self.server.traces.remember(
            (weakref.ref(model), text, pair, target, off, names),
            lambda: model.trace(text, pair=pair, target=target, ablate=off, capture=capture),
        )

    def derive(self, source: object, key: Hashable, compute: Callable[[], Kept]) -> Kept:
        """Compute something once for this model or trace, without keeping the source alive."""
        return self.server.derived.remember((weakref.ref(source), key), compute)

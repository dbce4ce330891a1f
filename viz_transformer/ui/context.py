"""`PageRequest`, which the browser sends, and `RequestContext`, which a page is rendered from."""

import logging
import secrets
import weakref
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, TypeVar

from pydantic import Field

from viz_transformer.errors import InputError
from viz_transformer.models import catalog
from viz_transformer.models.base import Model
from viz_transformer.models.info import ModelInfo
from viz_transformer.models.loading import needs_download, non_hub_folder
from viz_transformer.models.media import missing_extra
from viz_transformer.models.text import TextModel, text_model
from viz_transformer.parse_settings import read_settings
from viz_transformer.paths import short_name
from viz_transformer.strings import Text
from viz_transformer.trace import Trace
from viz_transformer.ui.parameters import LANGUAGES, Value, interface_language
from viz_transformer.ui.server import quotas
from viz_transformer.ui.server.jobs import ThreadJob
from viz_transformer.ui.server.media import Kind, MediaFile, sample
from viz_transformer.ui.server.model_examples import folder_examples, run_examples
from viz_transformer.ui.server.ownership import RunOwner
from viz_transformer.ui.server.state import ServerState
from viz_transformer.views.builders.attention import StackView
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.builders.stack_view import stack_view
from viz_transformer.views.specs.base import Preset, Region

Result = TypeVar("Result")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SaveRequest:
    figure: str
    format: str
    preset: Preset = "fit"
    part: Region | None = None  # of a matrix that is zoomed in


@dataclass(frozen=True)
class PageRequest:
    """What static/app.js sends."""

    parameters: dict[str, str] = field(default_factory=dict)  # the address
    form: dict[str, str] = field(default_factory=dict)  # the values of the private controls
    action: str = ""  # a button that was pressed
    save: SaveRequest | None = None
    visitor: Annotated[str, Field(max_length=64)] = ""
    owner_key: str = ""
    browser_language: str = "en"


class NotDownloaded(Exception):
    """The page needs a model that is not on this machine. Only a click may fetch it."""

    def __init__(self, name: str) -> None:
        self.name = name


class NeedsText(InputError):
    """The page works on text, and the model takes an image or audio."""

    def __init__(self, name: str, kind: str) -> None:
        super().__init__(f"intake.needs_text_{kind}", "model", model=short_name(name))


class RequestContext:
    """Gives a page its parameters, model and traces, and collects what it adds to the reply."""

    def __init__(self, server: ServerState, request: PageRequest, is_owner: bool) -> None:
        self.server, self.is_owner = server, is_owner
        self.parameters, self.form = dict(request.parameters), request.form
        self.action = request.action
        # Requests with no visitor id must not share one. Each gets one too short to own a run.
        self.visitor = request.visitor or ("" if is_owner else secrets.token_urlsafe(5))
        self.language = interface_language(self.parameters.get("lang", request.browser_language))
        self.model_name = self.parameters.get("model", "").strip() or server.default_model
        self.takes_media = False  # whether the page can work with an image or audio
        self.page_name = ""  # once the page is found
        self.shares_head = True  # whether `layer` and `head` are those of the bar's model
        self.change: dict[str, Value] = {}  # see `update_address`
        self.drawn: int | None = None  # the number of keys, when the page shows a trace
        self.model_used = ""  # the first that the page asked for
        self.download: dict[str, str] | None = None  # see `send_file`
        # For the Share menu: lines that reproduce the page, and the actions that send a file.
        self.python_lines: list[str] = []
        self.files: dict[str, Text] = {}

    def read(self, kind: type[Result]) -> Result:
        """The address as a dataclass of settings. An empty parameter counts as left out."""
        if not self.is_owner:
            quotas.check_characters(self.parameters)
        return read_settings(kind, {name: v for name, v in self.parameters.items() if v})

    def update_address(self, **change: Value) -> None:
        """Change the address in the browser, without a new request."""
        self.change |= change

    def redirect(self, **change: Value) -> None:
        """Like `update_address`, and the rest of this request sees the new address too."""
        self.update_address(**change)
        moved = self.parameters | change
        self.parameters = {name: str(value) for name, value in moved.items() if value is not None}
        if "model" in change:
            self.model_name = self.parameters.get("model") or self.server.default_model
            for name in ("examples", "inputs", "loaded_info"):
                vars(self).pop(name, None)

    def start_job(
        self, key: Hashable, work: Callable[[ThreadJob[Any]], Any], **options: Any
    ) -> ThreadJob[Any]:
        """`ThreadJobs.start`, with the quotas if a visitor asks."""
        return self.server.jobs.start(key, work, None if self.is_owner else self.visitor, **options)

    def send_file(self, name: str, content: bytes) -> None:
        self.download = {"name": name, "id": self.server.blobs.put(content)}

    @cached_property
    def run_owner(self) -> RunOwner:
        return RunOwner.of(self.is_owner, self.visitor)

    @cached_property
    def entries(self) -> tuple[catalog.CatalogEntry, ...]:
        """The models that this server offers to this visitor, without their runs."""
        return self.server.registry.entries(self.is_owner)

    def entry(self, name: str) -> catalog.CatalogEntry | None:
        return self.server.registry.find(name, self.is_owner)

    def allowed_name(self, name: str) -> str:
        """The name to train from. A visitor's may never reach a folder or a run of the owner's."""
        if name in self.server.registry.in_memory:
            raise InputError("notebook.not_saved", "model", model=name)
        if self.is_owner:
            return str(self.server.registry.folders.get(name, name))
        if entry := self.entry(name):
            # A run records its base model's path, and the quotas know only the catalog's sizes.
            if not (catalog.find(entry.name) or self.run_owner.model_run(entry.name)):
                raise InputError("public.view_only", "model", model=entry.name)
            return entry.name
        if run := self.run_owner.model_run(name):
            return run.name
        raise InputError("errors.not_in_catalog", "model", model=name[:200])

    def model(self, name: str | None = None) -> Model:
        name = name or self.model_name
        self.model_used = self.model_used or name
        listed = catalog.find(name)  # so that nobody downloads a model only to be refused
        inputs = listed.inputs if listed else self.any_model(name).info.inputs
        if inputs[0] != "text" and not self.takes_media:
            raise NeedsText(name, inputs[0])
        if error := missing_extra(inputs):
            error.field = "model"
            raise error
        model, spoken = self.any_model(name), "audio" in inputs and self.spoken_language
        if model.info.languages:
            return model.in_language(*(self.parameters.get(name, "") for name in LANGUAGES))
        return model.in_language(spoken) if spoken else model

    def text_model(self) -> TextModel:
        return text_model(self.model())

    @property
    def spoken_language(self) -> str:
        """That of the audio. Empty leaves it to the model."""
        return self.parameters.get("language", "") if self.media_kind == "audio" else ""

    def any_model(self, name: str) -> Model:
        """Whatever its kind of input, provided that this visitor may use it."""
        if self.is_owner:
            return self.load(str(self.server.registry.folders.get(name, name)))
        quotas.check_characters(self.parameters)
        entry = self.entry(name)
        name = entry.name if entry else self.allowed_name(name)
        try:
            model = self.load(str(self.server.registry.folders.get(name, name)))
        except InputError as error:  # its reason may name a path
            logger.error("Cannot load %s: %s", name, error)
            raise InputError("public.cannot_load", "model", model=name) from error
        if isinstance(model, TextModel):
            quotas.check_tokens(model, self.parameters.get("text", ""))
        return model

    def load(self, source: str) -> Model:
        in_memory = self.server.registry.in_memory.get(source)
        if not in_memory and needs_download(source):
            raise NotDownloaded(source)
        model = in_memory or self.server.models.get(source)
        if self.server.access.public:
            reads_text = model.info.inputs == ("text",)
            model.max_trace_bytes = quotas.TRACE_BYTES if reads_text else quotas.MEDIA_TRACE_BYTES
        return model

    @cached_property
    def examples(self) -> tuple[catalog.ExampleInput, ...]:
        if (
            entry := catalog.find(self.model_name) or self.entry(self.model_name)
        ) and entry.examples:
            return entry.examples
        if run := self.run_owner.model_run(self.model_name):
            return run_examples(run)
        if not (info := self.loaded_info):
            return ()
        folder = non_hub_folder(self.server.registry.folders.get(self.model_name, self.model_name))
        own = folder_examples(folder, info) if folder and info.inputs == ("text",) else ()
        return own or catalog.examples_for(self.model_name, info.task, info.inputs)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """What the bar's model takes, known without a download if the catalog lists it."""
        if entry := catalog.find(self.model_name):
            return entry.inputs
        if self.run_owner.model_run(self.model_name):
            return ("text",)
        return self.loaded_info.inputs if self.loaded_info else ("text",)

    @cached_property
    def loaded_info(self) -> ModelInfo | None:
        try:
            return self.any_model(self.model_name).info
        except (InputError, NotDownloaded):
            return None  # the page will say why

    @property
    def media_kind(self) -> Kind | None:
        return "image" if "image" in self.inputs else "audio" if "audio" in self.inputs else None

    @property
    def upload(self) -> str | None:
        """Its id. One of another kind waits in the address for a model that takes it."""
        named = self.parameters.get("upload", "").split(",")
        return next((each for each in named if each.startswith(f"{self.media_kind}-")), None)

    def uploads_with(self, upload: str | None) -> str | None:
        """The `upload` parameter, with this in place of the present upload."""
        others = [
            each for each in self.parameters.get("upload", "").split(",") if each != self.upload
        ]
        return ",".join(filter(None, [*others, upload])) or None

    @property
    def example(self) -> catalog.ExampleInput | None:
        """The one that stands in for whatever the address leaves out."""
        named = (e for e in self.examples if e.sample == self.parameters.get("sample"))
        return next(named, self.examples[0] if self.examples else None)

    @property
    def media_file(self) -> MediaFile | None:
        """The image or audio: the visitor's upload, or else an example."""
        if not (kind := self.media_kind):
            return None
        if self.upload:
            if found := self.server.uploads.get(self.visitor, kind, self.upload):
                return found
            raise InputError("intake.expired", "upload")
        own = self.example and self.example.sample
        if not own or (self.parameters.get("sample") or own) != own:
            name = self.parameters.get("sample", "")[:40]
            raise InputError("intake.no_such_sample", "sample", name=name)
        return sample(kind, own)

    def media_inputs(self) -> dict[str, Any]:
        """The image or audio as a keyword argument of a model."""
        return {media.kind: media.content} if (media := self.media_file) else {}

    @property
    def text(self) -> str:
        """What the user typed, or else the first example."""
        if "text" not in self.inputs:
            return ""
        return self.parameters.get("text", self.example.text if self.example else "")

    @property
    def pair(self) -> str:
        if self.media_kind:
            return ""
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
        norms: bool = False,
    ) -> Trace:
        """The bar's model on the bar's text, unless others are given. Repeats run no model."""
        model, text = model or self.model(), self.text if text is None else text
        pair, heads, media = self.pair or None, frozenset(ablate), self.media_file
        names = capture if isinstance(capture, bool) else frozenset(capture)
        return self.server.traces.get_or_compute(
            (weakref.ref(model), text, media and media.id, pair, target, heads, names, norms),
            lambda: model.trace(
                text,
                pair=pair,
                target=target,
                ablate=heads,
                capture=capture,
                norms=norms,
                **self.media_inputs(),
            ),
        )

    def stack_view(self, trace: Trace, selection: Selection) -> StackView:
        """One view serves all the heads of a stack."""
        options = replace(selection, layer=None, head=None, view="heatmap", query=None, key=None)
        return self.cached(trace, options, lambda: stack_view(trace, options))

    def cached(self, source: object, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Compute something once for this model or trace, without keeping the source alive."""
        return self.server.derived.get_or_compute((weakref.ref(source), key), compute)

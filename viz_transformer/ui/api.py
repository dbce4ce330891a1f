"""The HTTP API: attention and decoding as data. The rights and quotas are those of a page."""

import json
from asyncio import QueueEmpty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from inspect import signature
from typing import Any

import gradio as gr
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as Event

from viz_transformer.decoding.serialization import to_dict
from viz_transformer.decoding.settings import Settings
from viz_transformer.errors import InputError
from viz_transformer.models.devices import mps_serialised
from viz_transformer.models.limits import check_text
from viz_transformer.parse_settings import read_settings
from viz_transformer.strings import Message
from viz_transformer.trace import Trace, check_head, check_position
from viz_transformer.ui.context import NotDownloaded, PageRequest, RequestContext
from viz_transformer.ui.server import quotas
from viz_transformer.ui.server.guard import GRADIO, refuse
from viz_transformer.ui.server.media import Kind, MediaFile
from viz_transformer.ui.server.state import ServerState
from viz_transformer.views.builders.attention import heads_in_stack
from viz_transformer.views.builders.selection import Index

MAX_WEIGHTS = 500_000  # in one reply; Gradio walks through it while no page is answered
MAX_UNCOLLECTED = 100  # calls, with those that still wait
OWNER_HEADER = "x-owner-key"
CALL_ROUTES = (f"{GRADIO}queue/join", f"{GRADIO}call/")


@dataclass(frozen=True)
class HeadFilter:
    """None stands for all."""

    stack: str | None = None
    layer: int | None = None
    head: int | None = None
    query: Index | None = None


class ApiContext(RequestContext):
    """A script brings its own file with each call, and no example stands in for a missing one."""

    sent: MediaFile | None = None

    def attach(self, image: Any, audio: Any) -> None:
        self.takes_media = True
        files: dict[Kind, Any] = {"image": image, "audio": audio}
        for kind, file in files.items():
            if file is None:
                continue
            ticket = str(file.get("ticket")) if isinstance(file, dict) else ""
            try:
                sent = self.server.uploads.take(ticket, quotas.LOCAL_UPLOAD_BYTES)
            except InputError:
                raise InputError("intake.bad_file", kind, name=kind) from None
            self.sent = MediaFile.read(kind, sent.name, sent.content)

    @property
    def media_file(self) -> MediaFile | None:
        return self.sent

    @property
    def text(self) -> str:
        return self.parameters["text"]


@dataclass(frozen=True)
class Endpoints:
    server: ServerState
    app: gr.Blocks

    def attention(
        self,
        http: gr.Request,
        text: str = "",
        model: str | None = None,
        pair: str | None = None,
        target: str | None = None,
        stack: str | None = None,
        layer: int | None = None,
        head: int | None = None,
        image: dict | None = None,
        audio: dict | None = None,
        query: int | None = None,
        source_language: str | None = None,
        target_language: str | None = None,
    ) -> dict:
        """Attention weights as [layer][head][query][key], with the tokens and the answer."""
        part = {"stack": stack, "layer": layer, "head": head, "query": query}
        given = {"text": text, "model": model, "pair": pair, "target": target}
        given |= {"source_language": source_language, "target_language": target_language}
        with self.context(http, image, audio, **given, **part) as context:
            chosen = context.read(HeadFilter)
            trace = context.trace(target=context.parameters.get("target") or None)
            return {
                "model": trace.model,
                "text": trace.text,
                "answer": trace.answer and asdict(trace.answer),
                "notes": [str(note) for note in trace.notes],
                "stacks": stacks_as_data(trace, chosen),
                **media_as_data(trace),
            }

    def decode(
        self,
        http: gr.Request,
        text: str = "",
        model: str | None = None,
        beams: int = 4,
        length_penalty: float | None = None,
        max_new_tokens: int | None = None,
        no_repeat_ngram: int | None = None,
        prefix: str | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        reference: str | None = None,
        audio: dict | None = None,
        source_language: str | None = None,
        target_language: str | None = None,
    ) -> dict:
        """Greedy and beam search side by side, with every candidate that they scored."""
        given = {name: value for name, value in locals().items() if name not in ("self", "http")}
        with self.context(http, None, **given) as context:
            settings, generator = context.read(Settings), context.model()
            if reference := context.parameters.get("reference"):
                check_text(reference, "reference")
            return to_dict(
                generator.decode(context.text, **context.media_inputs(), **vars(settings)),
                reference,
            )

    @contextmanager
    def context(
        self, http: gr.Request, image: Any, audio: Any, **given: object
    ) -> Iterator[RequestContext]:
        """The arguments as an address. Gradio does not hold a caller to their types."""
        drop_uncollected(self.app)
        key, host = http.headers.get(OWNER_HEADER, ""), http.headers.get("host", "")
        parameters = {name: str(v) if type(v) in (int, float) else v for name, v in given.items()}
        sent = {"text": ""} | {name: v for name, v in parameters.items() if v is not None}
        try:
            request = read_settings(PageRequest, {"parameters": sent})
            context = ApiContext(self.server, request, self.server.access.is_owner(key, host))
            context.attach(image, audio)
            with mps_serialised():
                yield context
        except NotDownloaded as missing:
            message = Message("public.fetch_first", model=missing.name)
            raise gr.Error(str(message), print_exception=False) from None
        except InputError as error:
            raise gr.Error(str(error), print_exception=False) from None


ENDPOINTS = (Endpoints.attention, Endpoints.decode)


def stacks_as_data(trace: Trace, part: HeadFilter) -> dict[str, Any]:
    names = [part.stack] if part.stack else trace.stacks
    for name in names:
        check_head(trace.shapes, name, part.layer, part.head)
        check_position("query", part.query or 0, len(trace.stack(name).queries))
    # Slices keep all four axes, so that every reply has the same form.
    chosen = (part.layer, part.head, part.query)
    layers, heads, rows = (slice(n, None if n is None else n + 1) for n in chosen)
    weights = {name: trace.attention(name)[layers, heads, rows] for name in names}
    if (size := sum(array.size for array in weights.values())) > MAX_WEIGHTS:
        raise InputError("public.too_many_weights", size=size, limit=MAX_WEIGHTS)
    return {
        name: {
            "queries": trace.queries(name)[rows],
            "keys": trace.keys(name),
            "predicted": [token.label for token in trace.stack(name).predicted[rows]],
            "layers": list(range(trace.shapes[name][0])[layers]),
            "heads": list(range(trace.shapes[name][1])[heads]),
            "removed": sorted(heads_in_stack(trace.removed, name)),
            "weights": array.tolist(),
        }
        for name, array in weights.items()
    }


def media_as_data(trace: Trace) -> dict[str, Any]:
    """What it takes to place the keys on the image, or in time."""
    if photo := trace.photo:
        height, width, _ = photo.pixels.shape
        grid = {"rows": photo.rows, "columns": photo.columns, "covered": photo.covered}
        return {"photo": {"width": width, "height": height, **grid}}
    if sound := trace.sound:
        return {"sound": {"seconds": sound.seconds, "positions": sound.positions}}
    return {}


def drop_uncollected(app: gr.Blocks) -> None:
    """Gradio keeps a reply until it is collected, and has no public way to limit that."""
    try:
        calls = app._queue.pending_event_ids_session
        replies = app._queue.pending_messages_per_session
    except AttributeError:  # not the tested Gradio: the API works, without this limit
        return
    for session, its_calls in list(calls.items()):  # oldest first
        if sum(map(len, list(calls.values()))) <= MAX_UNCOLLECTED:
            return
        # A caller who is listening leaves nothing in their queue.
        if (waiting := replies.get(session)) and not waiting.empty():
            its_calls.clear()
            with suppress(QueueEmpty):
                while True:
                    waiting.get_nowait()


def plain_arguments(app: ASGIApp) -> ASGIApp:
    """Middleware that hides files from Gradio, which would download any URL given as one."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or not scope["path"].startswith(CALL_ROUTES):
            return await app(scope, receive, send)
        try:
            body = rewrite_call(await Request(scope, receive).body())
        except (ValueError, RecursionError):
            return await refuse(400, Message("hosting.not_json"))(scope, receive, send)
        unread = [{"type": "http.request", "body": body}]

        async def receive_rewritten() -> Event:
            return unread.pop() if unread else await receive()

        await app(scope, receive_rewritten, send)

    return serve


def rewrite_call(body: bytes) -> bytes:
    """Each file becomes its ticket. A list of arguments that stops early is filled with None."""
    call = json.loads(body, object_hook=lambda d: {"ticket": d["path"]} if "path" in d else d)
    if isinstance(call, dict) and isinstance(call.get("data"), list):
        # Gradio ignores the surplus.
        call["data"] += [None] * max(len(signature(f).parameters) for f in ENDPOINTS)
    return json.dumps(call).encode()


def add_endpoints(server: ServerState, app: gr.Blocks) -> None:
    """Call inside `app`. They share one place in the queue, so scripts can't starve pages."""
    endpoints = Endpoints(server, app)
    for function in ENDPOINTS:
        method = getattr(endpoints, function.__name__)
        gr.api(method, api_name=function.__name__, concurrency_limit=1, concurrency_id="api")

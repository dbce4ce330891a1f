"""What stands before Gradio's routes: who may send requests, which ones, and how large."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from gradio.utils import get_upload_folder
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as Event

from viz_transformer.strings import Message
from viz_transformer.ui import caps
from viz_transformer.ui.access import names_this_machine

GRADIO = "/gradio_api/"
# Gradio has more, among them one that fetches any web address, and one that serves every upload.
ROUTES_IN_USE = re.compile(
    r"(component_server|upload|upload_progress|startup-events|info|openapi\.json|app_id|cancel"
    r"|reset|queue/(join|data)|heartbeat/[\w-]+|call/[\w/]+)/?"
)
# A trained model on its way out, under a name that only its owner was told.
ARCHIVE = r"/viz-transformer/[0-9a-f]+/\d+-[0-9a-f]{32}/[^/\\]+\.zip"
FORM_BYTES = 10_000  # around an uploaded file
FORWARDED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


class Guard:
    def __init__(self, app: ASGIApp, public: bool, uploads: set[str]) -> None:
        self.app, self.public, self.uploads = app, public, uploads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_unframed(event: Event) -> None:
            # In a frame, another page could choose the address and lure the owner's clicks.
            if event["type"] == "http.response.start" and not self.public:
                headers = MutableHeaders(scope=event)
                headers.append("Content-Security-Policy", "frame-ancestors 'self'")
            await send(event)

        refusal = self.refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send_unframed)

    def refusal(self, scope: Scope) -> Response | None:
        headers, path = Headers(scope=scope), scope["path"]
        if not self.public and is_relayed(headers):
            return refuse(403, Message("public.local_only"))
        if not is_in_use(path):
            return refuse(403, Message("public.no_such_route"))
        if scope["method"] in ("GET", "HEAD"):
            return None
        if is_from_another_page(headers):
            return refuse(403, Message("public.another_page"))
        if not self.public:
            return None
        # A body that is sent in chunks does not say how large it is.
        length = int(headers.get("content-length", 0))
        is_upload = path.rstrip("/") == f"{GRADIO}upload"
        limit = caps.UPLOAD_BYTES + FORM_BYTES if is_upload else caps.REQUEST_BYTES
        if length > limit or "transfer-encoding" in headers:
            return refuse(413, Message("public.request_too_large", limit=limit / 1e6))
        if is_upload and bytes_on_disk([*self.uploads]) + length > caps.UNREAD_UPLOAD_BYTES:
            return refuse(507, Message("public.no_room"))
        return None


def refuse(status: int, message: Message) -> Response:
    return PlainTextResponse(f"{message.render('en')}\n{message.render('zh')}\n", status)


def is_relayed(headers: Headers) -> bool:
    """A reverse proxy that rewrites the host would otherwise make everyone the owner."""
    return not names_this_machine(headers.get("host", "")) or any(h in headers for h in FORWARDED)


def is_in_use(path: str) -> bool:
    if not path.startswith(GRADIO):
        return True
    route = path.removeprefix(GRADIO)
    folder = re.escape(Path(get_upload_folder()).absolute().as_posix())
    return bool(ROUTES_IN_USE.fullmatch(route) or re.fullmatch(f"file={folder}{ARCHIVE}", route))


def is_from_another_page(headers: Headers) -> bool:
    """Browsers send Sec-Fetch-Site only to HTTPS and localhost. Programs send neither header."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    ours = (headers.get("host"), headers.get("x-forwarded-host"))
    return "origin" in headers and urlsplit(headers["origin"]).netloc not in ours


def bytes_on_disk(files: Iterable[str]) -> int:
    total = 0
    for file in files:
        with suppress(OSError):  # a page deletes an upload as it reads it
            total += Path(file).stat().st_size
    return total

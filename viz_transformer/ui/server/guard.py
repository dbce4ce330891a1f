"""Middleware before Gradio's routes: it checks each request's origin, route and size."""

import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as Event

from viz_transformer.strings import Message
from viz_transformer.ui.server import quotas
from viz_transformer.ui.server.access import Access, is_local_host, same_secret
from viz_transformer.ui.server.uploads import UPLOAD_ROUTE

GRADIO = "/gradio_api/"
# Gradio has more, among them one that fetches any web address, and one that serves files.
ALLOWED_ROUTES = re.compile(
    r"(component_server|upload|startup-events|info|openapi\.json|app_id|cancel"
    r"|reset|queue/(join|data)|heartbeat/[\w-]+|call/[\w/]+)/?"
)
FORM_BYTES = 10_000  # around an uploaded file
FORWARDED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.public, self.owner_key = app, access.public, access.owner_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_unframed(event: Event) -> None:
            if event["type"] == "http.response.start" and not self.may_be_framed(scope):
                headers = MutableHeaders(scope=event)
                headers.append("Content-Security-Policy", "frame-ancestors 'self'")
            await send(event)

        refusal = self.refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send_unframed)

    def may_be_framed(self, scope: Scope) -> bool:
        """Stops clickjacking: another page could frame any address, and lure the owner's clicks.

        A notebook may frame the local app, since it knows the owner's key.
        """
        key = QueryParams(scope["query_string"]).get("owner", "")
        return self.public or same_secret(key, self.owner_key)

    def refusal(self, scope: Scope) -> Response | None:
        headers, path = Headers(scope=scope), scope["path"]
        if not self.public and is_proxied(scope, headers):
            return refuse(403, Message("public.local_only"))
        if not is_allowed_route(path):
            return refuse(403, Message("public.no_such_route"))
        if scope["method"] in ("GET", "HEAD"):
            return None
        if is_cross_origin(headers):
            return refuse(403, Message("public.another_page"))
        if not self.public and origin(headers) not in (None, headers.get("host")):
            return refuse(403, Message("public.local_only"))  # our page, at a proxy's address
        # A body that is sent in chunks does not say how large it is.
        length = int(headers.get("content-length", 0))
        limit = quotas.request_bytes(self.public)
        if path.rstrip("/") == UPLOAD_ROUTE:
            limit = quotas.upload_bytes(self.public) + FORM_BYTES
        if length > limit or "transfer-encoding" in headers:
            return refuse(413, Message("public.request_too_large", limit=limit / 1e6))
        return None


def refuse(status: int, message: Message) -> Response:
    return PlainTextResponse(in_both_languages(message), status)


def in_both_languages(message: Message) -> str:
    return f"{message.render('en')}\n{message.render('zh')}\n"


def is_proxied(scope: Scope, headers: Headers) -> bool:
    """A reverse proxy that rewrites the host would otherwise make everyone the owner."""
    return (
        not is_local_host(headers.get("host", ""))
        or any(name in headers for name in FORWARDED)
        or scope["http_version"] == "1.0"  # nginx by default adds no header, but speaks this
    )


def origin(headers: Headers) -> str | None:
    return urlsplit(headers["origin"]).netloc if "origin" in headers else None


def is_allowed_route(path: str) -> bool:
    return not path.startswith(GRADIO) or bool(ALLOWED_ROUTES.fullmatch(path.removeprefix(GRADIO)))


def is_cross_origin(headers: Headers) -> bool:
    """Stops cross-site request forgery (CSRF).

    Browsers send Sec-Fetch-Site only to HTTPS and localhost. Programs send neither header.
    """
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return origin(headers) not in (None, headers.get("host"), headers.get("x-forwarded-host"))

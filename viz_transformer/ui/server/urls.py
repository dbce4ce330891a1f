"""Middleware that lets the app work under any URL prefix, such as JupyterHub's /proxy/7860/.

A reverse proxy usually strips its prefix, and does not say what it was. So the server never builds
an absolute URL: the browser resolves each one against the address of the page.
"""

import re

from starlette.datastructures import MutableHeaders
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as Event

GRADIO_ROOT = re.compile(rb'("root": ?|const root = )"[^"]*"')  # in its config and its loader
# A client that finds no root in /config keeps the address that it was given.
RELATIVE_ROOTS = {"/": rb'\1"."', "/config": rb'\1""'}


def strip_prefix(app: ASGIApp, prefix: str) -> ASGIApp:
    """For a proxy that passes its prefix on. It comes first, so the guard sees the routed path."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        if prefix and path == prefix:  # relative URLs need the final slash
            query = scope["query_string"].decode("latin-1")
            await RedirectResponse(f"{prefix}/?{query}")(scope, receive, send)
        elif path.startswith(f"{prefix}/"):
            await app({**scope, "path": path.removeprefix(prefix)}, receive, send)
        else:
            await app(scope, receive, send)

    return serve


def relative_root(app: ASGIApp) -> ASGIApp:
    """Gradio writes its guess at the public URL into the page, and has no setting to omit it."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_relative(event: Event) -> None:
            if event["type"] == "http.response.start":
                del MutableHeaders(scope=event)["content-length"]
            else:
                event["body"] = GRADIO_ROOT.sub(root, event.get("body", b""))
            await send(event)

        root = RELATIVE_ROOTS.get(scope.get("path", ""), b"")
        await app(scope, receive, send_relative if root else send)

    return serve


def hide_query(app: ASGIApp) -> ASGIApp:
    """The browser reads the query string. Gradio's "/" would take our `page` for one of its own."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        is_page = scope.get("path") == "/"
        await app({**scope, "query_string": b""} if is_page else scope, receive, send)

    return serve

"""Middleware for one password on the whole server: pages, arrays, uploads and the API.

Gradio's own login asks for a user name too, and leaves our routes open.
"""

import secrets
from html import escape
from pathlib import Path
from string import Template

import anyio
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from viz_transformer.strings import Message
from viz_transformer.ui.parameters import interface_language
from viz_transformer.ui.server.access import same_secret
from viz_transformer.ui.server.guard import GRADIO, refuse

PAUSE = 0.5  # seconds after a wrong password, during which no other is tried
STARTUP = f"{GRADIO}startup-events"  # Gradio calls it on itself; later it does nothing


class Password:
    def __init__(self, app: ASGIApp, password: str) -> None:
        self.app, self.password, self.lock = app, password, anyio.Lock()
        # Cookies ignore ports, so two servers on one machine need two names.
        self.cookie, self.token = f"viz-{secrets.token_hex(4)}", secrets.token_urlsafe(32)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_open = scope["type"] != "http" or scope["path"] == STARTUP
        reply = None if is_open else await self.check(Request(scope, receive))
        await (reply or self.app)(scope, receive, send)

    async def check(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if request.method == "POST" and path in ("/", "/login"):  # our form, and gradio_client
            return await self.log_in(request)
        if same_secret(request.cookies.get(self.cookie, ""), self.token):
            return None
        return form(request) if path == "/" else refuse(401, Message("public.needs_password"))

    async def log_in(self, request: Request) -> Response:
        given = (await request.form(max_files=0)).get("password", "")
        async with self.lock:
            if not same_secret(str(given), self.password):
                await anyio.sleep(PAUSE)
                return form(request, is_wrong=True)
        from_form = request.scope["path"] == "/"
        reply = RedirectResponse(f"./?{request.url.query}", 303) if from_form else Response()
        # A Space's page shows the app in a frame, where only such a cookie is sent.
        is_secure = request.headers.get("x-forwarded-proto", request.url.scheme) == "https"
        same_site = "SameSite=None; Secure; Partitioned" if is_secure else "SameSite=Lax"
        # With no Path, the cookie goes to this app's URL prefix, and to no other app on the host.
        reply.headers["Set-Cookie"] = f"{self.cookie}={self.token}; HttpOnly; {same_site}"
        return reply


def form(request: Request, is_wrong: bool = False) -> Response:
    wanted = request.query_params.get("lang") or request.headers.get("accept-language", "")
    language = interface_language(wanted)
    words = {
        "label": Message("public.password"),
        "enter": Message("public.enter"),
        "note": Message("public.wrong_password") if is_wrong else Message("public.ask_for_it"),
    }
    page = Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8")).substitute(
        {name: escape(message.render(language)) for name, message in words.items()},
        language=language,
        wrong=str(is_wrong).lower(),
    )
    return HTMLResponse(page, 401 if is_wrong else 200, {"Cache-Control": "no-store"})

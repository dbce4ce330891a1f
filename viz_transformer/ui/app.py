"""The Gradio app: one widget that shows the pages, and the server around it."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import anyio
import gradio as gr
from gradio.networking import setup_tunnel
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.responses import JSONResponse, Response

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.parse_settings import read_settings
from viz_transformer.strings import Message
from viz_transformer.ui.api import add_endpoints, plain_arguments
from viz_transformer.ui.context import PageRequest
from viz_transformer.ui.router import handle_request
from viz_transformer.ui.server import assets, hosting, quotas, urls
from viz_transformer.ui.server.access import Access, is_public
from viz_transformer.ui.server.guard import Guard, in_both_languages
from viz_transformer.ui.server.password import Password
from viz_transformer.ui.server.registry import ModelRegistry
from viz_transformer.ui.server.state import ServerState
from viz_transformer.views.specs.colours import palettes

STARTUP_STRINGS = ("offline", "broken")  # what the page may have to say before its first reply


def responder(server: ServerState) -> Callable[..., Awaitable[Response]]:
    turns = anyio.CapacityLimiter(quotas.PAGES_AT_ONCE)

    def reply(request: PageRequest, is_owner: bool) -> Response:
        # Given a dict, FastAPI would walk through it again, while every other visitor waits.
        return JSONResponse(handle_request(server, request, is_owner))

    async def respond(sent: dict[str, Any], http: gr.Request) -> Response:
        try:
            request = read_settings(PageRequest, sent)
        except InputError as error:
            raise HTTPException(400, str(error)) from None
        is_owner = server.access.is_owner(request.owner_key, http.headers.get("host", ""))
        if not is_owner and turns.statistics().tasks_waiting >= quotas.PAGES_WAITING:
            raise HTTPException(503, str(Message("errors.busy")))  # the page tries again
        # The owner's page is the one on the projector, so it never waits for the class.
        limiter = None if is_owner else turns
        return await anyio.to_thread.run_sync(reply, request, is_owner, limiter=limiter)

    return respond


def build(server: ServerState, root: str) -> gr.Blocks:
    with gr.Blocks(title="viz-transformer", analytics_enabled=False) as app:
        gr.HTML(
            html_template='<div id="vt"></div>',
            js_on_load=(assets.STATIC / "boot.js").read_text(encoding="utf-8"),
            # A server function bypasses the queue, which would add more than the model takes.
            server_functions=[responder(server)],
            apply_default_css=False,
            assets=f"{root}/{assets.SHELL}",
            palettes=palettes(),
            words={name: in_both_languages(Message(f"viewer.{name}")) for name in STARTUP_STRINGS},
            max_bytes=quotas.request_bytes(server.access.public),
        )
        add_endpoints(server, app)
    return app.queue(max_size=quotas.CALLS_WAITING)


def middleware(server: ServerState, password: str | None) -> list[Middleware]:
    """Outermost first."""
    return [
        Middleware(urls.strip_prefix, hosting.url_prefix()),
        Middleware(Guard, server.access),
        *([Middleware(Password, password)] if password else []),
        Middleware(urls.hide_query),
        Middleware(urls.relative_root),
        Middleware(plain_arguments),
    ]


def open_share_link(app: gr.Blocks) -> None:
    """Apart from `app.launch`, which must avoid the user's proxy, since the tunnel may need it."""
    try:
        address = setup_tunnel(app.server_name, app.server_port, app.share_token, None, None)
    except Exception as error:  # from Gradio, httpx or the tunnel's own program
        app.close(verbose=False)
        reason = str(error.__cause__ or error).strip().rpartition("\n")[2]
        raise InputError("hosting.no_share_link", reason=reason) from error
    app.share_url = urlsplit(address)._replace(scheme="https").geturl()  # type: ignore[assignment]


def start_server(
    *models: str | Path | Model,
    host: str | None = None,
    port: int | None = None,
    public: bool = False,
    share: bool = False,
    password: str | None = None,
) -> tuple[gr.Blocks, ServerState]:
    """Start serving in a background thread. The page opens with the first of `models`."""
    if password == "":  # as from a variable that was never set
        raise InputError("public.empty_password")
    usual_host = "0.0.0.0" if hosting.on_space() else "127.0.0.1"
    host = host or os.environ.get("GRADIO_SERVER_NAME", usual_host)
    access = Access(is_public(host, share, public or bool(hosting.root_path())))
    registry = ModelRegistry.of(models, hide_paths=access.public)
    server = (ServerState.with_quotas if access.public else ServerState)(access, registry)
    root = assets.root_url()
    try:
        app = build(server, root)
        with hosting.without_proxy():
            app.launch(
                server_name=host,
                server_port=port,
                inline=False,  # `vt.launch` shows its own frame, which needs the owner's key
                share=False,  # left out, Gradio may open a link of its own accord
                root_path="",  # `urls` handles the prefix
                quiet=True,
                prevent_thread_lock=True,
                ssr_mode=False,  # server-side rendering would hide our routes
                num_workers=0,  # and Gradio's file workers would listen behind no guard
                mcp_server=False,
                state_session_capacity=16,  # a session holds nothing but its last API reply
                footer_links=[],
                run_history=False,
                enable_monitoring=False,
                theme=gr.themes.Base(font=["system-ui"], font_mono=["ui-monospace"]),
                head=assets.head_tags(root),
                app_kwargs={
                    "routes": assets.routes(root, server),
                    "middleware": middleware(server, password),
                },
            )
    except (OSError, OverflowError) as error:
        if isinstance(error, OSError) and error.filename:
            where = {"path": error.filename, "reason": error.strerror}
            raise InputError("hosting.temp_folder", **where) from error
        raise InputError("errors.cannot_listen", host=host, port=port or 7860) from error
    if share and not hosting.on_space():
        open_share_link(app)
    return app, server

"""The Gradio app: one widget that shows the pages, and the server around it."""

import os
from collections.abc import Callable
from typing import Any

import gradio as gr
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Receive, Scope, Send

from viz_transformer.errors import InputError
from viz_transformer.settings import read_settings
from viz_transformer.ui import assets
from viz_transformer.ui.access import Access, is_public
from viz_transformer.ui.screen import answer
from viz_transformer.ui.visit import Request, Server
from viz_transformer.views.colours import palettes

MAX_UPLOAD, MAX_PUBLIC_UPLOAD = "50mb", "2mb"
CLEAR_UPLOADS = (600, 3600)  # seconds: how often, and how old


def responder(server: Server) -> Callable[..., dict[str, Any]]:
    def respond(sent: dict[str, Any], http: gr.Request) -> dict[str, Any]:
        request = read_settings(Request, sent)
        is_owner = server.access.is_owner(request.owner_key, http.headers.get("host", ""))
        return answer(server, request, is_owner)

    return respond


def without_our_parameters(app: ASGIApp) -> ASGIApp:
    """The browser reads our address. Gradio's own "/" would take its `page` for one of Gradio's."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        await app(
            {**scope, "query_string": b""} if scope.get("path") == "/" else scope, receive, send
        )

    return serve


def build(server: Server, root: str) -> gr.Blocks:
    with gr.Blocks(
        title="viz-transformer", analytics_enabled=False, delete_cache=CLEAR_UPLOADS
    ) as app:
        gr.HTML(
            html_template='<div id="vt"></div>',
            js_on_load=(assets.STATIC / "boot.js").read_text(encoding="utf-8"),
            # A server function bypasses the queue, which would add more than the model takes.
            server_functions=[responder(server)],
            apply_default_css=False,
            assets=f"{root}/static",
            palettes=palettes(),
        )
    return app


def launch(
    model: str = "zh-en",
    host: str | None = None,
    port: int | None = None,
    public: bool = False,
    share: bool = False,
) -> tuple[gr.Blocks, Server]:
    """Start serving in a background thread."""
    on_space = "SPACE_ID" in os.environ
    host = host or os.environ.get("GRADIO_SERVER_NAME", "0.0.0.0" if on_space else "127.0.0.1")
    server = Server(Access(is_public(host, share, public)), model)
    root = assets.root_url()
    app = build(server, root)
    try:
        app.launch(
            server_name=host,
            server_port=port,
            share=share,  # always given: otherwise Gradio may open a link of its own accord
            quiet=True,
            prevent_thread_lock=True,
            ssr_mode=False,  # server-side rendering would hide our routes
            footer_links=[],
            run_history=False,
            enable_monitoring=False,
            max_file_size=MAX_PUBLIC_UPLOAD if server.access.public else MAX_UPLOAD,
            theme=gr.themes.Base(font=["system-ui"], font_mono=["ui-monospace"]),
            head=assets.head_tags(root),
            app_kwargs={
                "routes": assets.routes(root, server.blobs),
                "middleware": [Middleware(without_our_parameters)],
            },
        )
    except (OSError, OverflowError) as error:
        raise InputError("errors.cannot_listen", host=host, port=port or 7860) from error
    return app, server

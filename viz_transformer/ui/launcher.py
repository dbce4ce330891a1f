"""`vt.launch`: opens the whole app from Python, inline in a notebook or else in a browser."""

import sys
import webbrowser
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from viz_transformer.strings import Message
from viz_transformer.ui.server import hosting

if TYPE_CHECKING:
    import gradio as gr

    from viz_transformer.models.base import Model

FRAME_PERMISSIONS = 'allow="clipboard-write; fullscreen; camera; microphone"'


@dataclass(frozen=True, repr=False)
class RunningApp:
    blocks: "gr.Blocks"
    url: str

    def close(self) -> None:
        """Stop the server, and let go of its models."""
        self.blocks.close(verbose=False)
        if self in _running:
            _running.remove(self)

    def __repr__(self) -> str:
        return str(Message("notebook.running", address=self.url))


_running: list[RunningApp] = []  # at most one


def launch(
    *models: "str | Path | Model",
    port: int | None = None,
    proxy_url: str | None = None,
    share: bool = False,
    password: str | None = None,
    height: int = 860,
    block: bool | None = None,
) -> RunningApp:
    """Open the app with the first of `models`: names, folders, or models that are in memory.

    A notebook shows it in a frame of `height` pixels. A script opens a browser and, unless `block`
    is false, waits for Ctrl+C. A second call replaces the first app, as when a cell is run again.

    `proxy_url` is where a hosted notebook's proxy serves the app; "{port}" is filled in. Like
    `share`, it turns public mode on, in which only the frame or the printed link is the owner's.
    """
    with hosting.importing_gradio():
        from viz_transformer.ui.app import start_server

    for earlier in _running.copy():
        earlier.close()
    blocks, server = start_server(
        *models, port=port, public=bool(proxy_url), share=share, password=password
    )
    proxied = proxy_url and proxy_url.replace("{port}", str(blocks.server_port))
    url = blocks.share_url or proxied or hosting.public_url() or blocks.local_url or ""
    _running.append(app := RunningApp(blocks, f"{url.rstrip('/')}/"))
    owner_url = f"{app.url}?{urlencode({'owner': server.access.owner_key})}"

    if block is None:
        block = not (hasattr(sys, "ps1") or sys.flags.interactive)  # IPython sets ps1 too
    if in_notebook():
        from IPython.display import IFrame, display

        display(IFrame(owner_url, "100%", height, extras=[FRAME_PERMISSIONS]))
    else:
        print(Message("public.running", address=app.url) if block else app, flush=True)
        if server.access.public:
            print(Message("public.owner_link", link=owner_url), flush=True)
        elif sys.stdout.isatty():
            webbrowser.open(app.url)
    if block:
        blocks.block_thread()
        app.close()
    return app


def in_notebook() -> bool:
    """IPython in a terminal has no kernel, and cannot show a frame."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")

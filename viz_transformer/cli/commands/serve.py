"""Open the app in a browser."""

import argparse
import gc
import os
import socket
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.ui.server import hosting
from viz_transformer.ui.server.access import OWNER_KEY, Access

PASSWORD_ENV = "VIZ_TRANSFORMER_PASSWORD"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", action="append", default=[], help="offer this model; the first opens the page")
    add("--models-in", type=Path, metavar="DIR", help="a folder that `fetch --to` wrote")
    add("--device", help="cpu, cuda, cuda:1 or mps; default: a GPU if one works, else the CPU")
    add("--port", type=int, help="default: the first free one from 7860")
    add("--host", help="default: 127.0.0.1; any other turns public mode on")
    add("--public", action="store_true", help="public mode, behind a reverse proxy")
    add("--share", action="store_true", help="make a public gradio.live link")
    add("--password", help=f"ask everyone for this password; or set {PASSWORD_ENV}")
    add("--no-browser", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace) -> None:
    password = os.environ.get(PASSWORD_ENV) if arguments.password is None else arguments.password
    if arguments.models_in:
        use_fetched_folder(arguments.models_in)
    with hosting.importing_gradio(), gc_frozen():
        hosting.register_zero_gpu()
        from viz_transformer.ui.app import start_server
    from viz_transformer.models import devices
    from viz_transformer.training.runs.queue import active_runs
    from viz_transformer.ui.context import PageRequest
    from viz_transformer.ui.router import handle_request

    if arguments.device:
        devices.pick_device(arguments.device)  # a mistake should not wait for the first page
        os.environ[devices.DEVICE_ENV] = arguments.device  # for training workers too
    app, server = start_server(
        *arguments.model,
        host=arguments.host,
        port=arguments.port,
        public=arguments.public,
        share=arguments.share,
        password=password,
    )
    address = app.share_url or hosting.public_url() or app.local_url or ""
    for message in startup_messages(address, app.server_name, server.access):
        print(message, flush=True)
    if hosting.on_space():
        fetch_on_space(arguments.model)
    elif sys.stdout.isatty() and not (server.access.public or arguments.no_browser):
        webbrowser.open(address)
    # While the browser loads Gradio's scripts, load the model and trace its example.
    handle_request(server, PageRequest(), is_owner=True)
    app.block_thread()
    for unfinished, _ in active_runs():
        print(Message("runs.detached", name=unfinished.name))


@contextmanager
def gc_frozen() -> Iterator[None]:
    """The libraries' objects live as long as the server does.

    Searching them for garbage slows the start, and later stalls a page now and then.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def use_fetched_folder(folder: Path) -> None:
    """Before huggingface_hub is imported. Training workers inherit the setting."""
    if not any(folder.glob("models--*")):
        raise InputError("deploy.not_fetched", folder=folder)
    os.environ["HF_HUB_CACHE"] = str(folder.absolute())


def startup_messages(address: str, host: str, access: Access) -> Iterator[Message]:
    yield Message("public.running", address=address)
    if hosting.on_space():  # its log is no place for a key
        yield Message("public.owner_on_space", setting=OWNER_KEY)
    elif access.public:
        if host == "0.0.0.0" and (port := urlsplit(address).port):  # a share link names none
            for other in network_addresses():
                yield Message("public.on_network", host=other, port=port)
        link = f"{address.rstrip('/')}/?{urlencode({'owner': access.owner_key})}"
        yield Message("public.owner_link", link=link)


def network_addresses() -> list[str]:
    import psutil

    cards = psutil.net_if_addrs().values()
    found = [ip_address(a.address) for card in cards for a in card if a.family == socket.AF_INET]
    return [str(address) for address in found if not (address.is_loopback or address.is_link_local)]


def fetch_on_space(models: list[str]) -> None:
    """A Space loses its disk at each restart. After a failure, the page offers the download."""
    from viz_transformer.models.loading import download

    for name in models:
        try:
            download(name)
        except InputError as error:
            print(error, file=sys.stderr, flush=True)

"""Open the app in a browser."""

import argparse
import sys
import webbrowser

from viz_transformer.strings import Message


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="zh-en", help="the model that the page opens with")
    parser.add_argument("--port", type=int, help="default: the first free one from 7860")
    parser.add_argument("--host", help="default: 127.0.0.1; any other turns public mode on")
    parser.add_argument("--public", action="store_true", help="public mode, behind a reverse proxy")
    parser.add_argument("--share", action="store_true", help="make a public gradio.live link")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace) -> None:
    from viz_transformer.training.runs.queue import line
    from viz_transformer.ui.launch import launch

    app, server = launch(
        arguments.model, arguments.host, arguments.port, arguments.public, arguments.share
    )
    address = app.share_url or app.local_url or ""
    print(f"viz-transformer is running at {address} (Ctrl-C stops it)", flush=True)
    if server.access.public:
        owner_link = f"{address.rstrip('/')}/?owner={server.access.owner_key}"
        print(f"Public mode. Keep this owner link to yourself: {owner_link}", flush=True)
    elif sys.stdout.isatty() and not arguments.no_browser:
        webbrowser.open(address)
    app.block_thread()
    for unfinished, _ in line():
        print(Message("runs.detached", name=unfinished.name))

"""`save_view`: saves any picture of the app from its link, with no browser and no server."""

import time
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from viz_transformer.models.loading import download
from viz_transformer.models.media.sources import file_bytes
from viz_transformer.ui.components.blocks import Progress, iter_blocks
from viz_transformer.ui.context import NotDownloaded, PageRequest, RequestContext
from viz_transformer.ui.router import find_picture, render_page
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.media import Kind, MediaFile
from viz_transformer.ui.server.state import ServerState
from viz_transformer.views.export.save import save_picture
from viz_transformer.views.specs.base import Preset


def save_view(
    link: str,
    figure: str,
    path: str | Path,
    preset: Preset = "fit",
    *,
    image: str | Path | None = None,
    audio: str | Path | None = None,
) -> Path:
    """Save the named figure of the page that `link` opens. The Share menu writes this call.

    `image` or `audio` is the file that was uploaded there, which no link holds.
    """
    server = ServerState(Access(public=False))
    request = PageRequest(dict(parse_qsl(urlsplit(link).query, keep_blank_values=True)))
    if file := image or audio:
        kind: Kind = "image" if image else "audio"
        media = MediaFile.read(kind, Path(file).name, file_bytes(file, kind))
        server.uploads.keep(request.visitor, kind, media.id, media)
        request.parameters["upload"] = media.id
    while True:
        context = RequestContext(server, request, is_owner=True)
        try:
            blocks = list(render_page(context))
        except NotDownloaded as missing:
            download(missing.name)
            continue
        # A long search shows its progress first. A bar without a label only keeps a page fresh.
        if not any(isinstance(block, Progress) and block.label for block in iter_blocks(blocks)):
            return save_picture(find_picture(blocks, figure), Path(path), context.language, preset)
        time.sleep(0.1)

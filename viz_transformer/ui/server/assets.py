"""Serves the painters, plotly.js, arrays and trained models, so that the page needs no CDN."""

import mimetypes
from pathlib import Path

from gradio.utils import get_upload_folder
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from viz_transformer import views
from viz_transformer.ui.server.caches import BlobStore

STATIC = Path(views.__file__).parent / "web"
ARCHIVES = "trained-models"  # each under a name that only those who may have it were told
FIRST_MODULES = (
    *("app", "address", "session", "visitor", "download", "navigation", "trouble"),
    *("copyable", "figure", "matrix", "overview"),
)


def root_url() -> str:
    """Changes with the files, so that no browser mixes cached modules with upgraded ones."""
    newest = max(file.stat().st_mtime for file in STATIC.iterdir())
    return f"viz-{int(newest):x}"


def head_tags(root: str) -> str:
    styles = [f'<link rel="stylesheet" href="{root}/static/{f.name}">' for f in stylesheets()]
    modules = [f'<link rel="modulepreload" href="{root}/static/{m}.js">' for m in FIRST_MODULES]
    return "".join(styles + modules)


def stylesheets() -> list[Path]:
    """The general ones first, so that a page's own rules win."""
    general = [STATIC / f"{name}.css" for name in ("app", "controls", "figures")]
    return list(dict.fromkeys(general + sorted(STATIC.glob("*.css"))))


def archives_folder() -> Path:
    return Path(get_upload_folder()) / "viz-transformer"


def routes(root: str, blobs: BlobStore) -> list[BaseRoute]:
    async def blob(request: Request) -> Response:
        content = blobs.find(request.path_params["id"])
        status = 404 if content is None else 200
        return Response(content, status, {"Cache-Control": "no-store"}, "application/octet-stream")

    # Some Windows registries call .js plain text, which a browser refuses as a module.
    mimetypes.add_type("text/javascript", ".js")
    archives_folder().mkdir(parents=True, exist_ok=True)
    return [
        Mount(f"/{ARCHIVES}", StaticFiles(directory=archives_folder())),
        Route(f"/{root}/blob/{{id}}", blob),
        Mount(f"/{root}/static", StaticFiles(directory=STATIC)),
        Mount(f"/{root}/plotly", StaticFiles(packages=[("plotly", "package_data")])),
    ]

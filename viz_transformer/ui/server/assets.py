"""Serves the painters, plotly.js, arrays and trained models, so that the page needs no CDN."""

import mimetypes
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from viz_transformer import views
from viz_transformer.paths import home_folder
from viz_transformer.ui.server.state import ServerState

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
    return home_folder() / "archives"


def routes(root: str, server: ServerState) -> list[BaseRoute]:
    async def blob(request: Request) -> Response:
        content = server.blobs.find(request.path_params["id"])
        status = 404 if content is None else 200
        return Response(content, status, {"Cache-Control": "no-store"}, "application/octet-stream")

    async def archive(request: Request) -> Response:
        files = StaticFiles(directory=archives_folder(), check_dir=False)  # made on first use
        return await files.get_response(request.path_params["path"], request.scope)

    # Some Windows registries call .js plain text, which a browser refuses as a module.
    mimetypes.add_type("text/javascript", ".js")
    return [
        server.arrivals.route(),
        Route(f"/{ARCHIVES}/{{path:path}}", archive),
        Route(f"/{root}/blob/{{id}}", blob),
        Mount(f"/{root}/static", StaticFiles(directory=STATIC)),
        Mount(f"/{root}/plotly", StaticFiles(packages=[("plotly", "package_data")])),
    ]

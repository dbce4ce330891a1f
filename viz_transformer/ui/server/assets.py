"""The app's own routes: scripts, styles, arrays, uploads and trained models. No CDN is used."""

import mimetypes
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

import viz_transformer
from viz_transformer.paths import home_folder
from viz_transformer.ui.server.state import ServerState
from viz_transformer.ui.server.uploads import UPLOAD_ROUTE

PACKAGE = Path(viz_transformer.__file__).parent
# Served under these same paths, so that an import means in the browser what it means on disk.
SHELL, PAINTERS = "ui/static", "views/web"
STATIC = PACKAGE / SHELL
ARCHIVES = "trained-models"  # each under a name that only those who may have it were told
PRELOADED = {
    SHELL: ("app", "address", "session", "visitor", "download", "error-banner", "copyable"),
    PAINTERS: ("renderer", "errors", "figure", "matrix", "overview"),
}


def static_files(pattern: str) -> list[Path]:
    files = [file for folder in (SHELL, PAINTERS) for file in (PACKAGE / folder).glob(pattern)]
    return sorted(files, key=lambda file: file.name)


def root_url() -> str:
    """Changes with the files, so that no browser mixes cached modules with upgraded ones."""
    return f"viz-{int(max(file.stat().st_mtime for file in static_files('*'))):x}"


def head_tags(root: str) -> str:
    # The general style sheets come first, so that a page's own rules win.
    patterns = ("base.css", "app.css", "controls.css", "figures.css", "*.css")
    sheets = dict.fromkeys(file for pattern in patterns for file in static_files(pattern))
    links = [("stylesheet", file.relative_to(PACKAGE).as_posix()) for file in sheets]
    for folder, names in PRELOADED.items():
        links += [("modulepreload", f"{folder}/{name}.js") for name in names]
    return "".join(f'<link rel="{relation}" href="{root}/{path}">' for relation, path in links)


def archives_folder() -> Path:
    return home_folder() / "archives"


def routes(root: str, server: ServerState) -> list[BaseRoute]:
    async def blob(request: Request) -> Response:
        content = server.blobs.get(request.path_params["id"])
        status = 404 if content is None else 200
        return Response(content, status, {"Cache-Control": "no-store"}, "application/octet-stream")

    async def archive(request: Request) -> Response:
        files = StaticFiles(directory=archives_folder(), check_dir=False)  # made on first use
        return await files.get_response(request.path_params["path"], request.scope)

    # Some Windows registries call .js plain text, which a browser refuses as a module.
    mimetypes.add_type("text/javascript", ".js")
    return [
        Route(UPLOAD_ROUTE, server.uploads.receive, methods=["POST"]),
        Route(f"/{ARCHIVES}/{{path:path}}", archive),
        Route(f"/{root}/blob/{{id}}", blob),
        Mount(f"/{root}/{SHELL}", StaticFiles(directory=STATIC)),
        Mount(f"/{root}/{PAINTERS}", StaticFiles(directory=PACKAGE / PAINTERS)),
        Mount(f"/{root}/plotly", StaticFiles(packages=[("plotly", "package_data")])),
    ]

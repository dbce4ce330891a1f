"""Takes in uploaded files, and holds each until a page or an API call claims it.

Gradio's own route names a file by its content. Pupils who upload the same handout would share one
path, and the first to read it would delete it for the others.
"""

import secrets
import threading
from pathlib import PureWindowsPath

from cachetools import TTLCache
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from viz_transformer.data.files.base import DataFile, check_size
from viz_transformer.errors import InputError
from viz_transformer.ui.server import quotas

UPLOAD_ROUTE = "/gradio_api/upload"  # where the page's widget and gradio_client send files
UNREAD_SECONDS = 3600
LEAST_BYTES = 100_000  # that a file counts for, which bounds their number


class UploadStore:
    """In memory only. When there is no room, the oldest go."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.files: TTLCache[str, DataFile, float] = TTLCache(
            quotas.UNREAD_UPLOAD_BYTES,
            UNREAD_SECONDS,
            getsizeof=lambda file: max(LEAST_BYTES, file.nbytes),
        )

    def keep(self, name: str, content: bytes) -> str:
        """The ticket to claim it by, which only its sender is told."""
        ticket, file = secrets.token_hex(16), DataFile(PureWindowsPath(name).name[-100:], content)
        with self.lock:
            self.files[ticket] = file
        return ticket

    def claim(self, ticket: str, most_bytes: int) -> DataFile:
        """It is gone afterwards, even if it is refused."""
        with self.lock:
            file = self.files.pop(ticket, None)
        if file is None:
            raise InputError("train.upload_lost", "files")
        check_size(file.name, file.nbytes, most_bytes)
        return file

    def route(self) -> Route:
        """The guard has refused a request that is too large."""

        async def receive(request: Request) -> Response:
            async with request.form(max_files=10, max_fields=10) as form:
                files = [each for each in form.getlist("files") if isinstance(each, UploadFile)]
                return JSONResponse([self.keep(f.filename or "", await f.read()) for f in files])

        return Route(UPLOAD_ROUTE, receive, methods=["POST"])

"""The store of uploaded files, which stay in memory, and the route that receives them.

An upload has two steps. The route gives its sender a random ticket, and a page or an API call then
claims the file by that ticket. Gradio's own route names a file by its content: pupils who upload
the same handout would share one path, and the first to read it would delete it for the others.
"""

import secrets
import threading
from pathlib import PureWindowsPath
from typing import Any

from cachetools import TTLCache
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from viz_transformer.data.files.base import DataFile, check_size
from viz_transformer.errors import InputError
from viz_transformer.ui.server import quotas
from viz_transformer.ui.server.media import Kind, MediaFile

UPLOAD_ROUTE = "/gradio_api/upload"  # where the page's widget and gradio_client send files
MIN_COUNTED_BYTES = 100_000  # a smaller file counts as this much, which bounds their number


def file_cache(max_bytes: int, hours: int) -> TTLCache:
    return TTLCache(
        max_bytes, hours * 3600, getsizeof=lambda file: max(MIN_COUNTED_BYTES, file.nbytes)
    )


class UploadStore:
    """When there is no room, the least recently used files go."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        # Two budgets, so that a flood of new uploads pushes out no file that is in use.
        self.unclaimed = file_cache(quotas.UNCLAIMED_UPLOAD_BYTES, 1)  # by ticket
        self.claimed = file_cache(quotas.CLAIMED_UPLOAD_BYTES, quotas.UPLOAD_HOURS)

    async def receive(self, request: Request) -> Response:
        """The guard has already refused a request that is too large."""
        async with request.form(max_files=10, max_fields=10) as form:
            files = [each for each in form.getlist("files") if isinstance(each, UploadFile)]
            return JSONResponse([self.put(f.filename or "", await f.read()) for f in files])

    def put(self, name: str, content: bytes) -> str:
        """Returns the file's ticket."""
        ticket, file = secrets.token_hex(16), DataFile(PureWindowsPath(name).name[-100:], content)
        with self.lock:
            self.unclaimed[ticket] = file
        return ticket

    def take(self, ticket: str, max_bytes: int) -> DataFile:
        """The file is gone afterwards, even if it is refused."""
        with self.lock:
            file = self.unclaimed.pop(ticket, None)
        if file is None:
            raise InputError("train.upload_lost", "files")
        check_size(file.name, file.nbytes, max_bytes)
        return file

    def claim_data(self, visitor: str, ticket: str, max_bytes: int) -> DataFile:
        """A form sends its tickets with each request, so this may be called again."""
        file = self.get(visitor, "data", ticket) or self.take(ticket, max_bytes)
        check_size(file.name, file.nbytes, max_bytes)  # the visitor may have been the owner
        self.keep(visitor, "data", ticket, file)
        return file

    def claim_media(self, visitor: str, ticket: str, kind: Kind, max_bytes: int) -> MediaFile:
        """Afterwards `get` finds it by its id, which goes into the address."""
        file = self.take(ticket, max_bytes)
        media = MediaFile.read(kind, file.name, file.content)
        self.keep(visitor, kind, media.id, media)
        return media

    def get(self, visitor: str, kind: str | None, file_id: str) -> Any:
        with self.lock:
            return self.claimed.get((visitor, kind, file_id))

    def keep(self, visitor: str, kind: str, file_id: str, file: DataFile | MediaFile) -> None:
        with self.lock:
            self.claimed[visitor, kind, file_id] = file
            own = [key for key in self.claimed if key[:2] == (visitor, kind)]  # oldest first
            for key in own[: -quotas.UPLOADS_PER_VISITOR[kind]]:
                self.claimed.pop(key, None)

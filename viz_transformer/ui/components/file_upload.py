"""The control that takes data files, and the files that a visitor has given it."""

import json
from dataclasses import dataclass

from viz_transformer.data.files import DataFile
from viz_transformer.errors import InputError
from viz_transformer.strings import Text
from viz_transformer.ui.components.blocks import Control
from viz_transformer.ui.context import RequestContext


@dataclass(frozen=True)
class Upload(Control):
    """Its value in `context.form` is a JSON list of tickets; see server/uploads.py."""

    kind = "upload"
    hint: Text
    max_bytes: int
    too_large: Text
    failed: Text


def uploaded(context: RequestContext, name: str, max_bytes: int) -> list[DataFile]:
    try:
        tickets = [str(ticket) for ticket in json.loads(context.form.get(name, "[]"))]
    except (ValueError, TypeError):
        raise InputError("train.upload_lost", name) from None
    return [context.server.uploads.claim_data(context.visitor, t, max_bytes) for t in tickets]

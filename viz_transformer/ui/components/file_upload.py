"""The control that takes data files, and the files that a visitor has given it."""

import json
from dataclasses import dataclass
from functools import partial

from viz_transformer.data.files import DataFile
from viz_transformer.errors import InputError
from viz_transformer.strings import Text
from viz_transformer.ui.components.blocks import Control
from viz_transformer.ui.context import RequestContext


@dataclass(frozen=True)
class Upload(Control):
    """Its value in `context.form` is a JSON list of tickets; see arrivals.py."""

    kind = "upload"
    hint: Text
    most_bytes: int
    too_large: Text
    failed: Text


def uploaded(context: RequestContext, name: str, most_bytes: int) -> list[DataFile]:
    """Moved into this visitor's share of the cache, where nobody else finds them."""
    try:
        tickets = [str(ticket) for ticket in json.loads(context.form.get(name, "[]"))]
    except (ValueError, TypeError):
        raise InputError("train.upload_lost", name) from None
    server = context.server
    return [
        server.data_files.remember(
            (context.visitor, most_bytes, ticket),
            partial(server.arrivals.claim, ticket, most_bytes),
        )
        for ticket in tickets
    ]

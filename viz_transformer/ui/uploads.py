"""The control that takes data files, and the files that a visitor has given it."""

import json
from dataclasses import dataclass
from functools import partial

from viz_transformer.errors import InputError
from viz_transformer.strings import Text
from viz_transformer.training.files import Source
from viz_transformer.ui.blocks import Control
from viz_transformer.ui.visit import Visit


@dataclass(frozen=True)
class Upload(Control):
    """Its value in `visit.form` is a JSON list of tickets; see arrivals.py."""

    kind = "upload"
    hint: Text
    most_bytes: int
    too_large: Text
    failed: Text


def uploaded(visit: Visit, name: str, most_bytes: int) -> list[Source]:
    """Moved into this visitor's share of the cache, where nobody else finds them."""
    try:
        tickets = [str(ticket) for ticket in json.loads(visit.form.get(name, "[]"))]
    except (ValueError, TypeError):
        raise InputError("train.upload_lost", name) from None
    server = visit.server
    return [
        server.data_files.remember(
            (visit.visitor, most_bytes, ticket), partial(server.arrivals.claim, ticket, most_bytes)
        )
        for ticket in tickets
    ]

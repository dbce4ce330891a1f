"""What the parts of the Train page share."""

from viz_transformer.ui.blocks import Change
from viz_transformer.ui.visit import Visit

POLL_SECONDS = 1.0

# The parameters that mean something for one run only.
LEAVE_RUN: Change = dict.fromkeys(
    ("run", "overlay", "moment", "play", "stack", "layer", "head", "deleting", "point")
)


def move(visit: Visit, change: Change) -> None:
    """Go on with this request at another address."""
    visit.go(**change)
    merged = {**visit.parameters, **change}
    visit.parameters = {name: str(value) for name, value in merged.items() if value is not None}

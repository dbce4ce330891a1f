"""What the parts of the Train page share."""

from viz_transformer.ui.components.blocks import Change
from viz_transformer.ui.context import RequestContext

POLL_SECONDS = 1.0

# The parameters that mean something for one run only.
LEAVE_RUN: Change = dict.fromkeys(
    ("run", "overlay", "moment", "play", "stack", "layer", "head", "deleting", "point")
)


def move(context: RequestContext, change: Change) -> None:
    """Go on with this request at another address."""
    context.go(**change)
    merged = {**context.parameters, **change}
    context.parameters = {name: str(value) for name, value in merged.items() if value is not None}

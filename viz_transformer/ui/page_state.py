"""Each page keeps its own state while the user looks at another; views/web/session.js holds it.

The model or the input may change meanwhile. These rules say which parameters then lose their sense.
"""

from collections.abc import Mapping
from types import ModuleType

from viz_transformer.ui.components.bar import HEAD
from viz_transformer.ui.components.blocks import Control
from viz_transformer.ui.context import LANGUAGES, RequestContext

TEXT_INPUTS = ("text", "pair", "sample", "upload", "language", *LANGUAGES)


def state_rules(
    context: RequestContext, page: ModuleType, controls: Mapping[str, Control]
) -> dict[str, object]:
    to_text = list(getattr(page, "TIED_TO_TEXT", ()))
    to_model = [*to_text, *getattr(page, "TIED_TO_MODEL", ())]
    # A run and the blackboard have heads of their own, which are not those of the bar's model.
    shares_head = context.shares_head and "run" not in context.parameters
    # Run writes the example's text into the address, which is no change of text.
    implied = {"text", "pair"} & controls.keys() - context.parameters.keys()
    return {
        "tied_to": [
            (TEXT_INPUTS, to_text),
            (["target"], getattr(page, "TIED_TO_TARGET", ())),
            (["model"], [*to_model, *HEAD] if shares_head else to_model),
        ],
        "defaults": {name: controls[name].value for name in implied}
        | {"model": context.server.default_model},
        "shares_head": shares_head,
    }

"""`Page`, the record that describes a page to the router."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from viz_transformer.ui.components.bar import input_bar, model_bar
from viz_transformer.ui.components.blocks import Block, Change, Control
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.parameters import HEAD, TEXT_INPUTS


@dataclass(frozen=True)
class Page:
    render: Callable[[RequestContext], Iterator[Block]]
    bar: Literal["input", "model"] | None = "input"  # the model and its input, or the model alone
    takes_media: bool = False  # whether it works with images and audio
    # The page's parameters that mean nothing for another text, target or model, and are then reset.
    tied_to_text: Sequence[str] = ()
    tied_to_target: Sequence[str] = ()
    tied_to_model: Sequence[str] = ()
    on_run: Change = field(default_factory=dict)  # what the bar's Run button changes too
    banner: Callable[[RequestContext], Block | None] | None = None  # shown above the other pages

    def bar_blocks(self, context: RequestContext) -> Iterator[Block]:
        if self.bar == "input":
            yield input_bar(context, self.tied_to_text, self.on_run)
        elif self.bar == "model":
            yield model_bar(context)

    def state_rules(
        self, context: RequestContext, controls: Mapping[str, Control]
    ) -> dict[str, object]:
        """For static/session.js, which keeps this page's state while the user is on another."""
        # A run and the blackboard have heads of their own, which are not those of the bar's model.
        shares_head = context.shares_head and "run" not in context.parameters
        to_model = [*self.tied_to_text, *self.tied_to_model, *(HEAD if shares_head else ())]
        # Run writes the example's text into the address, which is no change of text.
        implied = {"text", "pair"} & controls.keys() - context.parameters.keys()
        return {
            "tied_to": [
                (TEXT_INPUTS, self.tied_to_text),
                (["target"], self.tied_to_target),
                (["model"], to_model),
            ],
            "defaults": {name: controls[name].value for name in implied}
            | {"model": context.server.default_model},
            "shares_head": shares_head,
        }

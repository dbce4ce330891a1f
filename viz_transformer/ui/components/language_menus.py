"""The bar's two menus for a multilingual translator."""

from viz_transformer.models import catalog
from viz_transformer.strings import Message, Text
from viz_transformer.ui.components.blocks import Block, Change, Choice, Group
from viz_transformer.ui.context import LANGUAGES, RequestContext


def language_menus(context: RequestContext, forget: Change) -> Block | None:
    info = (
        None if catalog.find(context.model_name) else context.loaded_info
    )  # the catalog has no such model
    if not info or not info.languages:
        return None
    menus = []
    for name, own in zip(LANGUAGES, info.translates, strict=True):
        chosen = context.parameters.get(name) or own
        codes: dict[str, Text] = {code: code[:40] or "–" for code in (chosen, *info.languages)}
        options = dict(sorted(codes.items()))
        menus.append(Choice(name, Message(f"hub.{name}"), chosen, options, "menu", also=forget))
    return Group("languages row", menus)

"""A value that was refused stays in its field, with the reason beside it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from viz_transformer.strings import Message, Text
from viz_transformer.ui.components.blocks import Block, Control, Fold, Group, Paragraph

BAR_FIELDS = ("text", "model")  # their errors have a card, with a way to an example


def every_block(blocks: Iterable[Block | None]) -> Iterator[Block]:
    for block in filter(None, blocks):
        yield block
        yield from every_block(getattr(block, "children", ()))


def rewritten(
    blocks: Iterable[Block | None], change: Callable[[Block], Block | None]
) -> list[Block]:
    """With `change` applied to all but the containers. None removes a block."""
    changed = (
        replace(block, children=rewritten(block.children, change))
        if isinstance(block, Group | Fold)
        else change(block)
        for block in filter(None, blocks)
    )
    return list(filter(None, changed))


def controls(blocks: Iterable[Block]) -> dict[str, Control]:
    return {block.name: block for block in every_block(blocks) if isinstance(block, Control)}


def typed_fields(blocks: Iterable[Block]) -> set[str]:
    typed = (name for name, control in controls(blocks).items() if control.is_typed)
    return set(typed).difference(BAR_FIELDS)


def under_label(message: Message, control: Control | None) -> Message:
    """A check knows a setting by its parameter's name, and the user by its control's label."""
    if control is None or message.values.get("name") != control.name:
        return message
    key = "errors.bad_value" if message.key == "errors.bad_setting" else message.key
    return Message(key, **message.values | {"name": control.label})


def with_refusal(
    blocks: Sequence[Block], name: str, typed: str | None, why: Message
) -> list[Block]:
    def refuse(block: Block) -> Block | None:
        if isinstance(block, Control) and block.is_typed and block.name == name:
            value = block.value if typed is None else typed
            return replace(block, value=value, error=under_label(why, block))
        return None if error_text(block) == why else block

    return rewritten(blocks, refuse)


def error_text(block: Block) -> Text | None:
    return block.text if isinstance(block, Paragraph) and block.style == "error" else None


def objections(blocks: Sequence[Block]) -> dict[str, Message]:
    """What a form has said about one of its own fields, by that field."""
    fields, said = typed_fields(blocks), map(error_text, every_block(blocks))
    named = {str(why.values.get("name")): why for why in said if isinstance(why, Message)}
    return {name: why for name, why in named.items() if name in fields}

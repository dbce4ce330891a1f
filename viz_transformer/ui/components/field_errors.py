"""Field errors: an invalid value stays in its field, with the reason beside it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from viz_transformer.strings import Message, Text
from viz_transformer.ui.components.blocks import Block, Control, Fold, Group, Paragraph, iter_blocks

BAR_FIELDS = ("text", "model")  # their errors have a card, with a button that shows an example


def map_blocks(
    blocks: Iterable[Block | None], change: Callable[[Block], Block | None]
) -> list[Block]:
    """With `change` applied to all but the containers. None removes a block."""
    changed = (
        replace(block, children=map_blocks(block.children, change))
        if isinstance(block, Group | Fold)
        else change(block)
        for block in filter(None, blocks)
    )
    return list(filter(None, changed))


def controls(blocks: Iterable[Block]) -> dict[str, Control]:
    return {block.name: block for block in iter_blocks(blocks) if isinstance(block, Control)}


def text_fields(blocks: Iterable[Block]) -> set[str]:
    typed = (name for name, control in controls(blocks).items() if control.is_typed)
    return set(typed).difference(BAR_FIELDS)


def with_label(message: Message, control: Control | None) -> Message:
    """A check knows a setting by its parameter's name, and the user by its control's label."""
    if control is None or message.values.get("name") != control.name:
        return message
    key = "errors.bad_value" if message.key == "errors.bad_setting" else message.key
    return Message(key, **message.values | {"name": control.label})


def with_field_error(
    blocks: Sequence[Block], name: str, typed: str | None, message: Message
) -> list[Block]:
    def refuse(block: Block) -> Block | None:
        if isinstance(block, Control) and block.is_typed and block.name == name:
            value = block.value if typed is None else typed
            return replace(block, value=value, error=with_label(message, block))
        return None if error_text(block) == message else block

    return map_blocks(blocks, refuse)


def error_text(block: Block) -> Text | None:
    return block.text if isinstance(block, Paragraph) and block.style == "error" else None


def errors_by_field(blocks: Sequence[Block]) -> dict[str, Message]:
    """The error paragraphs that a page has yielded about its own text fields."""
    fields, texts = text_fields(blocks), map(error_text, iter_blocks(blocks))
    named = {
        str(message.values.get("name")): message
        for message in texts
        if isinstance(message, Message)
    }
    return {name: message for name, message in named.items() if name in fields}

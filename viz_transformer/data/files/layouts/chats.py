"""Conversations for chat fine-tuning: lists of messages, and instructions with their outputs."""

from collections.abc import Iterable, Iterator
from typing import Any

from viz_transformer.data.files import column_names
from viz_transformer.data.files.base import NO_COLUMN, as_list, as_text, first_of
from viz_transformer.data.files.columns import ChosenColumns, TableColumn, named
from viz_transformer.data.files.table import DataTable, TableLayout
from viz_transformer.training.examples import Conversation

# OpenAI's names come first, then ShareGPT's.
ROLE_KEYS, CONTENT_KEYS = ("role", "from", "speaker"), ("content", "value", "text", "parts")
TOOL_KEYS = ("tool_calls", "function_call")
ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human", "prompter"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "bot", "model"), "assistant"),
}
DIALOGUES = ("messages", "conversations", "conversation", "dialog", "dialogue")
SYSTEM_PROMPTS = ("system", "system_prompt")
INSTRUCTION_NAMES = ("instruction", "指令")

Turn = tuple[str | None, str | None]  # (role, content); None for one that cannot be trained on


def is_message(item: Any) -> bool:
    """{"role": …, "content": …}, or a whole exchange such as {"human": …, "assistant": …}."""
    if not isinstance(item, dict):
        return False
    has_role = any(key in item for key in ROLE_KEYS) and any(key in item for key in CONTENT_KEYS)
    return has_role or len(item.keys() & ROLES.keys()) > 1


def has_messages(column: TableColumn) -> bool:
    is_dialogue = column.has_lists and column.name.casefold() in DIALOGUES
    return is_dialogue or any(map(is_message, column.items[:20]))


def find_messages(table: DataTable) -> ChosenColumns | None:
    """TRL splits a conversation into a prompt and a completion, which are both such lists."""
    lists = list(filter(has_messages, table.free))
    text = table.given.text or named([*DIALOGUES, "prompt"], lists)
    # Preference data has two lists, `chosen` and `rejected`, and is not for this task.
    if text is None and lists and (len(lists) == 1 or table.options.task):
        text = lists[0]
    if text is None or not has_messages(text):
        return None
    is_prompt = text.name.casefold() not in DIALOGUES
    replies = [column for column in table.free if is_prompt and column is not text]
    answer = table.given.answer or named(column_names.TARGETS, replies)
    return ChosenColumns(text, answer, others=[named(SYSTEM_PROMPTS, table.free)])


def read_messages(table: DataTable, chosen: ChosenColumns) -> Iterator[Conversation]:
    for line, messages, reply, system in table.cells(chosen.text, chosen.answer, *chosen.others):
        turns = [*turns_of(messages), *turns_of(reply, ("assistant",))]
        yield from conversation(table, line, system, turns)


def find_instructions(table: DataTable) -> ChosenColumns | None:
    """Alpaca's layout. When the task is asked for, any text and its target are one exchange."""
    free, given = table.free, table.given
    system, history = named(SYSTEM_PROMPTS, free), named(["history"], free)
    text = given.text or named(
        [*INSTRUCTION_NAMES, "prompt", *column_names.QUESTIONS, "input"], free
    )
    answer = given.answer or named([*column_names.TARGETS, "回答"], free)
    is_chat = system or history or (text and text.name.casefold() in INSTRUCTION_NAMES)
    if table.options.task and not (text and answer) and table.plain_choice:
        text, answer = table.plain_choice.text, table.plain_choice.answer
    if not (text and answer and (is_chat or table.options.task)):
        return None
    inputs = [c for c in free if c is not text and table.options.pair_column != NO_COLUMN]
    pair = given.pair or named(["input", "输入", *column_names.PASSAGES], inputs)
    return ChosenColumns(text, answer, pair, [system, history])


def read_instructions(table: DataTable, chosen: ChosenColumns) -> Iterator[Conversation]:
    rows = table.cells(chosen.text, chosen.pair, chosen.answer, *chosen.others)
    for line, instruction, given, output, system, history in rows:
        prompt = "\n\n".join(filter(None, [as_text(instruction), as_text(given)]))
        turns = [*turns_of(history), ("user", prompt), ("assistant", as_text(output))]
        yield from conversation(table, line, system, turns)


def turns_of(cell: Any, roles: tuple[str, ...] = ("user", "assistant")) -> Iterator[Turn]:
    """Texts that come without a role take the `roles` in turn."""
    for number, item in enumerate(as_list(cell)):
        if isinstance(item, list):  # Alpaca's history is a list of [question, reply]
            yield from turns_of(item)
        elif not isinstance(item, dict):
            yield roles[number % len(roles)], as_text(item)
        elif (role := first_of(item, ROLE_KEYS)) is None:
            yield from ((ROLES[key], as_text(item[key])) for key in ROLES if item.get(key))
        else:
            content = (
                None if first_of(item, TOOL_KEYS) else content_of(first_of(item, CONTENT_KEYS))
            )
            yield ROLES.get(as_text(role).casefold()), content


def content_of(content: Any) -> str | None:
    """Content may be a list of parts. None if one of them is not text, such as an image."""
    if isinstance(content, str):
        return content.strip()
    parts = [part.get("text") if isinstance(part, dict) else part for part in as_list(content)]
    texts = [part for part in parts if isinstance(part, str)]
    return "\n".join(texts).strip() if len(texts) == len(parts) else None


def conversation(
    table: DataTable, line: int, system: Any, given: Iterable[Turn]
) -> Iterator[Conversation]:
    """One conversation, or none and a note."""
    turns = [turn for turn in [("system", as_text(system)), *given] if turn != ("system", "")]
    if len(turns) > 1 and turns[0] == turns[1]:  # the system prompt was given in both places
        del turns[0]
    roles = [role for role, _ in turns]
    if any(None in turn for turn in turns):
        table.note("files.not_only_text", line)
    elif "user" not in roles or "assistant" not in roles or not all(text for _, text in turns):
        table.note("files.incomplete_chats", line)
    else:
        end = len(roles) - roles[::-1].index("assistant")
        if end < len(turns):
            table.note("files.unanswered_turns", line)
        yield Conversation(*zip(*turns[:end], strict=True))


MESSAGE_FIELDS = frozenset((*ROLE_KEYS, *CONTENT_KEYS, *TOOL_KEYS, *ROLES))
MESSAGES = TableLayout(["chat"], find_messages, read_messages, MESSAGE_FIELDS)
INSTRUCTIONS = TableLayout(["chat"], find_instructions, read_instructions, MESSAGE_FIELDS)

"""`InputError`, the one exception that stands for a user's mistake, and how others are read."""

from viz_transformer.strings import Message


class InputError(ValueError):
    """Says what was wrong and what to do. `field` names the input that the page shows it beside."""

    def __init__(self, key: str, /, field: str | None = None, **values: object) -> None:
        super().__init__(key)
        self.message = Message(key, **values)
        self.field = field

    def __str__(self) -> str:
        return self.message.render()


def is_out_of_memory(error: BaseException) -> bool:
    """Libraries written in C++ and Rust name the cause only in their error's text."""
    text = str(error).lower()
    return isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text


def first_line(error: BaseException) -> str:
    """A library's error as a reason to quote inside a sentence of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")

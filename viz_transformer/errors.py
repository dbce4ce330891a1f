"""`InputError`, the one exception that stands for a user's mistake."""

from viz_transformer.strings import Message


class InputError(ValueError):
    """Says what was wrong and what to do. `field` names the input that the page shows it beside."""

    def __init__(self, key: str, /, field: str | None = None, **values: object) -> None:
        super().__init__(key)
        self.message = Message(key, **values)
        self.field = field

    def __str__(self) -> str:
        return self.message.render()

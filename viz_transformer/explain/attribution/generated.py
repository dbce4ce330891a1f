"""The outputs of a model that generates: each token that it writes, or one in a contrast."""

from collections.abc import Sequence
from typing import Any

from viz_transformer.decoding.rules import Ids
from viz_transformer.decoding.settings import Settings
from viz_transformer.errors import InputError
from viz_transformer.explain.attribution.targets import Output
from viz_transformer.models import limits
from viz_transformer.models.text import TextModel
from viz_transformer.trace import Token


def written_tokens(
    model: TextModel, prompt: Sequence[Token], target: Any, max_new_tokens: int | None
) -> list[Token]:
    """The `target`, or else the model's own greedy output."""
    if target is None:
        settings = Settings.of(1, {"max_new_tokens": max_new_tokens})
        ids = model.generator.generate([tuple(token.id for token in prompt)], settings)[0]
    elif model.task.is_seq2seq:
        ids = tuple(token.id for token in model.generator.target_tokens(target))
    else:
        ids = beginning(model, prompt, target, "target")
    if not ids:
        raise InputError("errors.empty_text", "target")
    return model.processor.tokens_of_ids(ids)


def beginning(model: TextModel, prompt: Sequence[Token], text: Any, field: str) -> Ids:
    """The ids of an output that begins with `text`."""
    if not isinstance(text, str):
        return model.generator.checked_ids([text] if isinstance(text, int) else text, field)
    limits.check_is_str(text, field)
    if model.task.continues_text and (prompt[-1].spelt or text.isspace()):
        return model.processor.prefix_ids(text)  # "que" goes on with "stion", and no space
    limits.check_text(text, field)
    continued = tuple(token.id for token in prompt) if model.task.continues_text else ()
    return model.generator.forced_ids(text, continued)


def each_token(written: Sequence[Token]) -> list[Output]:
    return [Output(token.label, ((i, token.id),)) for i, token in enumerate(written)]


def contrast(
    model: TextModel, prompt: Sequence[Token], written: Sequence[Token], against: Any, start: int
) -> Output:
    """`against` takes the place of the tokens from `start` on. The first that differs is explained.

    Up to there, both outputs give the model the same input, so their logits can be compared.
    """
    if isinstance(against, str) and (kept := "".join(token.text for token in written[:start])):
        has_space = written[start].text[:1] == " " and against[:1] != " "
        other = beginning(model, prompt, kept + " " * has_space + against, "against")
    else:
        other = beginning(model, prompt, against, "against")
    for index, (own, rival) in enumerate(zip(written, other, strict=False)):
        if own.id != rival:
            name = model.processor.tokens_of_ids(other)[index].label
            return Output(own.label, ((index, own.id),), name, (rival,))
    raise InputError("attribution.against_itself", "against")

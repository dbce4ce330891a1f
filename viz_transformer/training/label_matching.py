"""Which of a model's labels a file means: the same name, in another case, or its index."""

from collections.abc import Sequence

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.tasks import TASKS
from viz_transformer.training.examples import Example, labels_of

LABELS_NAMED = 10


def matching_labels(given: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """Numbers count as indices only if all of them are, since 1 and 2 may count from 1."""
    spellings = {label.casefold(): label for label in known} | {label: label for label in known}
    found = {label: spellings.get(label) or spellings.get(label.casefold()) for label in given}
    indexed = {str(index): label for index, label in enumerate(known)}
    if not any(found.values()) and indexed.keys() >= set(given):
        return {label: indexed[label] for label in given}
    return {label: own for label, own in found.items() if own}


def relabelled(
    examples: Sequence[Example], known: Sequence[str]
) -> tuple[list[Example], list[Message]]:
    """The examples with the model's labels, and a note that says which were read as which."""
    given = [label for label in labels_of(examples) if label != "O"] if examples else []
    names = matching_labels(given, known)
    if given and not names:
        labels, own = (", ".join(each[:LABELS_NAMED]) for each in (given, known))
        raise InputError("training.no_label_matches", "data", labels=labels, known=own)
    changes = [f"{label} → {own}" for label, own in names.items() if label != own]
    listed = ", ".join(changes[:LABELS_NAMED]) + " …" * (len(changes) > LABELS_NAMED)
    notes = [Message("training.labels_matched", labels=listed)] if changes else []
    return [TASKS[example.task].relabel(example, names) for example in examples], notes

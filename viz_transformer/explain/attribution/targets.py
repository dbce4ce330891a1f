"""Which outputs are explained: a class, an entity, a span, a [MASK], or each generated token."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from numbers import Integral
from typing import Any

from viz_transformer.errors import InputError
from viz_transformer.models import limits
from viz_transformer.models.base import Model
from viz_transformer.models.text import text_model
from viz_transformer.tasks.base import UNUSED
from viz_transformer.tasks.classification import MULTI_LABEL
from viz_transformer.tasks.iob import entity_spans
from viz_transformer.tasks.question_answering import in_passage, span_text
from viz_transformer.trace import Answer, Token, Trace

LABELS_LISTED = 12


@dataclass(frozen=True)
class Output:
    """One or more choices, each a (decision, option) of the task's logits."""

    label: str
    choices: tuple[tuple[int, int], ...]
    against: str = ""
    rivals: tuple[int, ...] = ()  # in a contrast, the other option of each choice
    positions: tuple[int, ...] = ()  # the input tokens that it points at


def input_tokens(trace: Trace) -> tuple[Token, ...]:
    return trace.stack(trace.stacks[0]).keys


def classes(model: Model, trace: Trace, answer: Answer, target: Any, against: Any) -> list[Output]:
    labels, kind = model.task.labels, getattr(model.task, "problem_type", None)
    if target is not None:
        chosen = [label_index(labels, target, "target")]
    elif kind == "regression":
        chosen = list(range(len(labels)))
    elif kind == MULTI_LABEL and answer.text:
        chosen = [i for i, label in enumerate(labels) if f", {label}, " in f", {answer.text}, "]
    else:
        chosen = [answer.choices[0]]
    outputs = [Output(labels[index], ((0, index),)) for index in chosen]
    if against is None:
        return outputs
    rival = label_index(labels, against, "against")
    others = [each for each in outputs if each.choices[0][1] != rival] or outputs
    return [replace(each, against=labels[rival], rivals=(rival,)) for each in others]


def label_index(labels: Sequence[str], wanted: Any, field: str) -> int:
    """By number, by name, or by one of the synonyms that ImageNet lists in a name."""
    if isinstance(wanted, Integral) and wanted in range(len(labels)):
        return int(wanted)
    if wanted in labels:
        return labels.index(wanted)
    name = str(wanted).strip().lower()
    for index, label in enumerate(labels):
        if name == label.lower() or name in label.lower().split(", "):
            return index
    listed = ", ".join(labels[:LABELS_LISTED]) + ", …" * (len(labels) > LABELS_LISTED)
    raise InputError("attribution.no_such_label", field, label=str(wanted)[:60], labels=listed)


def entities(model: Model, trace: Trace, answer: Answer, target: Any, against: Any) -> list[Output]:
    """`target` names words of the text, whose tags are explained even if they form no entity."""
    tokens, labels = input_tokens(trace), model.task.labels
    tagged = [at for at, tag in enumerate(answer.choices) if tag != UNUSED]
    if target is None:
        spans = entity_spans([labels[answer.choices[at]] for at in tagged])
        groups = [tagged[start:end] for start, end, _ in spans]
    else:
        found = find_phrase(tokens, target, "target")
        first = max((at for at in tagged if at <= found[0]), default=tagged[0])
        groups = [[first, *(at for at in tagged if first < at <= found[-1])]]
    if not groups:
        raise InputError("attribution.no_entity", "target")
    outputs = []
    for group in groups:
        end = group[-1] + 1
        while end < len(tokens) and end not in tagged and tokens[end].continues:
            end += 1
        tags = [labels[answer.choices[at]] for at in group]
        kinds = "/".join(dict.fromkeys(tag[2:] if tag[1:2] == "-" else tag for tag in tags))
        output = Output(
            f"{span_text(tokens, group[0], end - 1)} ({kinds})",
            tuple((at, answer.choices[at]) for at in group),
            positions=tuple(range(group[0], end)),
        )
        if against is not None:
            rivals = [rival_tag(labels, against, tag, i == 0) for i, tag in enumerate(tags)]
            output = replace(output, against=str(against), rivals=tuple(rivals))
        outputs.append(output)
    return [each for each in outputs if not is_against_itself(each)] or outputs


def rival_tag(labels: Sequence[str], against: Any, own: str, is_first: bool) -> int:
    """Against the type LOC, B-PER stands against B-LOC, and I-PER against I-LOC."""
    prefix = own[:2] if own[1:2] == "-" else "B-" if is_first else "I-"
    tag = f"{prefix}{against}".lower()
    return label_index(labels, tag if tag in map(str.lower, labels) else against, "against")


def find_phrase(tokens: Sequence[Token], phrase: Any, field: str, start: int = 0) -> range:
    """The tokens that spell its first mention from token `start` on, as whole tokens if any do."""
    limits.check_text(phrase, field)
    texts = ["".join(token.text.casefold().split()) for token in tokens]
    whole, wanted = "".join(texts), "".join(phrase.casefold().split())
    edges = list(accumulate(map(len, texts), initial=0))
    mentions = [at for at in range(edges[start], len(whole)) if whole.startswith(wanted, at)]
    if not mentions:
        raise InputError("attribution.not_in_text", field, words=phrase[:60])
    first = next((at for at in mentions if {at, at + len(wanted)} <= set(edges)), mentions[0])
    last = first + len(wanted)
    inside = [
        i for i, text in enumerate(texts) if text and edges[i] < last and edges[i + 1] > first
    ]
    return range(inside[0], inside[-1] + 1)


def span(model: Model, trace: Trace, answer: Answer, target: Any, against: Any) -> list[Output]:
    tokens = input_tokens(trace)
    passage = [*map(in_passage, tokens)].index(True)
    start, end = answer.choices
    if target is not None:
        found = find_phrase(tokens, target, "target", passage)
        start, end = found[0], found[-1]
    label = span_text(tokens, start, end) or tokens[start].label
    output = Output(label, ((0, start), (1, end)), positions=tuple(range(start, end + 1)))
    if against is None:
        return [output]
    other = find_phrase(tokens, against, "against", passage)
    name, positions = span_text(tokens, other[0], other[-1]), (*output.positions, *other)
    return [replace(output, against=name, rivals=(other[0], other[-1]), positions=positions)]


def blanks(model: Model, trace: Trace, answer: Answer, target: Any, against: Any) -> list[Output]:
    """`target` and `against` are words for the first [MASK]."""

    def label(token: int) -> str:
        return model.processor.tokens_of_ids([token])[0].label

    outputs = [Output(label(token), ((i, token),)) for i, token in enumerate(answer.choices)]
    if target is not None:
        token = filling(model, trace, target, "target")
        outputs = [Output(label(token), ((0, token),))]
    if against is not None:
        token = filling(model, trace, against, "against")
        outputs = [replace(outputs[0], against=label(token), rivals=(token,))]
    return outputs


def filling(model: Model, trace: Trace, word: Any, field: str) -> int:
    """The word is tokenized in its place, since a space before it may make it another token."""
    limits.check_text(word, field)
    tokens, mask = input_tokens(trace), model.info.mask_token
    text, pair = model.task.prepare(trace.text), model.task.prepare(trace.pair or "")
    if mask in text:
        text = text.replace(mask, word.strip(), 1)
    else:
        pair = pair.replace(mask, word.strip(), 1)
    filled = text_model(model).processor.tokenize(text, pair or None)
    position = (model.task.decision_positions(tokens) or [0])[0]
    if len(filled) != len(tokens) or filled[position].unknown:
        raise InputError("attribution.not_one_token", field, word=word[:60])
    return filled[position].id


def is_against_itself(output: Output) -> bool:
    return output.rivals == tuple(option for _, option in output.choices)


# The outputs of each task that answers in one forward pass
OUTPUTS = {
    "classification": classes,
    "tagging": entities,
    "question_answering": span,
    "fill_mask": blanks,
}

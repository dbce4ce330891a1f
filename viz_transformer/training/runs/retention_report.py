"""What a fine-tune learnt and forgot, in words: on the page, in the terminal and in its card."""

from collections.abc import Iterator
from typing import NamedTuple

from viz_transformer.strings import Message
from viz_transformer.training.runs import wording
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.records import Attempt, Check, Sample

EXAMPLES_SHOWN = 4


class Change(NamedTuple):
    sample: Sample
    before: str
    after: str
    is_right: bool  # after


class Side(NamedTuple):
    """Of the comparison: learnt, or forgotten."""

    title: Message
    score: Message
    counts: Message
    changes: list[Change]
    has_answers: bool = True  # if not, what a sample wants is only the model's earlier answer


def sides(run: Run) -> Iterator[Side]:
    """Nothing until the run has stopped or finished."""
    found = run.retention()
    if run.history().after is None:
        return
    if found.learnt and found.learnt.after:
        yield learnt(found.learnt, found.learnt.after)
    yield from (forgotten(check, check.after) for check in found.forgotten if check.after)


def learnt(check: Check, after: Attempt) -> Side:
    """The examples that were missed come first, then those that gained most."""
    marks, first = after.marks, check.before.marks
    order = sorted(range(len(marks)), key=lambda i: (marks[i] == 100, first[i] - marks[i]))
    missed = [index for index in order if marks[index] < 100]
    gained = order[len(missed) :]
    shown = missed[: max(EXAMPLES_SHOWN // 2, EXAMPLES_SHOWN - len(gained))] + gained
    counts = Message(
        "runs.learnt_text" if check.metric == "perplexity" else "runs.learnt_counts",
        after=len(gained),
        before=first.count(100),
        count=len(marks),
    )
    return Side(Message("runs.learnt"), score(check, after), counts, changes(check, after, shown))


def forgotten(check: Check, after: Attempt) -> Side:
    """The examples that lost most."""
    gains = [new - old for new, old in zip(after.marks, check.before.marks, strict=True)]
    worse = sorted((i for i, gain in enumerate(gains) if gain < 0), key=gains.__getitem__)
    keys = {"perplexity": "runs.forgotten_text", "agreement": "runs.forgotten_unanswered"}
    counts = Message(
        keys.get(check.metric, "runs.forgotten_counts"),
        source=check.source,
        count=len(gains),
        worse=len(worse),
        better=sum(gain > 0 for gain in gains),
    )
    shown = list(range(len(gains))) if check.metric == "perplexity" else worse
    title, examples = Message("runs.forgotten"), changes(check, after, shown)
    return Side(title, score(check, after), counts, examples, bool(check.examples))


def score(check: Check, after: Attempt) -> Message:
    old, new = (wording.figure(check.metric, each.score) for each in (check.before, after))
    return Message("runs.from_to", metric=wording.metric_name(check.metric), before=old, after=new)


def changes(check: Check, after: Attempt, indices: list[int]) -> list[Change]:
    return [
        Change(check.samples[i], check.before.outputs[i], after.outputs[i], after.marks[i] == 100)
        for i in indices[:EXAMPLES_SHOWN]
    ]


def headline(side: Side) -> Message:
    return Message("runs.side", title=side.title, score=side.score)


def summary(side: Side) -> Message:
    return Message("runs.side_summary", headline=headline(side), counts=side.counts)

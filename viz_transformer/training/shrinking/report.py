"""A run's findings in words, the same on the page and on the command line."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from viz_transformer.models.native.checkpoint import removed_heads
from viz_transformer.strings import Message, Text
from viz_transformer.training.examples import Example
from viz_transformer.training.runs import base_model, wording
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.records import Findings, Measure
from viz_transformer.training.shrinking.sets import size_of

NOISE = 1.05  # timings closer than this are not told apart
CLOSE = 0.003  # nor are scores that differ by less than this share


def findings_of(run: Run) -> Findings:
    """Of two students, only the last to finish measured both."""
    return max((each.findings() for each in run.together), key=lambda found: len(found.measures))


def leading_metric(run: Run, findings: Findings) -> str | None:
    metrics = findings.measures[0].metrics
    return (run.order.metric or next(iter(metrics))) if metrics else None


def table(run: Run, findings: Findings) -> tuple[list[Text], list[list[Text]]]:
    """A column for each model, and a row for each measure."""
    measures, metric = findings.measures, leading_metric(run, findings)
    rows: list[list[Text]] = []
    if metric:
        scores = (wording.figure(metric, each.metrics[metric]) for each in measures)
        rows.append([wording.metric_name(metric), *scores])
    if measures[0].agreement is not None:
        is_next = run.order.task == "language_model" and metric
        label = Message("shrinking.same_token" if is_next else "shrinking.same_answer")
        rows.append([label, "–", *(f"{each.agreement:.1f}%" for each in measures[1:])])
    rows += [
        [Message("shrinking.parameters"), *(f"{each.parameters:,}" for each in measures)],
        [Message("shrinking.memory"), *(megabytes(each.memory_bytes) for each in measures)],
        [Message("shrinking.file"), *(megabytes(each.file_bytes) for each in measures)],
        [Message("shrinking.bits"), *map(stored_bits, measures)],
        [Message("shrinking.time_one"), *(f"{each.milliseconds:.2f} ms" for each in measures)],
        [Message("shrinking.time_many"), *(f"{m.batch_milliseconds:.1f} ms" for m in measures)],
    ]
    heads = run.shrinking and run.shrinking.heads
    return ["", *(Message(f"shrinking.role_{each.role}", heads=heads) for each in measures)], rows


def cuts_table(findings: Findings) -> tuple[list[Text], list[list[Text]]]:
    metric = findings.metric
    header: list[Text] = [Message("shrinking.heads_removed"), Message("shrinking.parameters")]
    header += [wording.metric_name(metric), by_chance(findings)]
    return header, [
        [
            str(len(cut.heads)),
            f"{cut.parameters:,}",
            *(wording.figure(metric, score) for score in (cut.score, cut.at_random)),
        ]
        for cut in findings.cuts
    ]


def by_chance(findings: Findings) -> Message:
    key = "shrinking.at_random" if findings.shuffles > 1 else "shrinking.one_order"
    return Message(key, count=findings.shuffles)


def megabytes(count: int) -> str:
    return f"{count / 1e6:.{1 if count >= 10**7 else 2}f} MB"


def stored_bits(measure: Measure) -> str:
    """A shipped model's file is in half precision, so it is half of what the model takes."""
    each = measure.file_bytes / measure.parameters
    if measure.memory_bytes < 4 * measure.parameters:  # int8, in which some floats remain
        return "8" if each < 1.3 else "8/32"
    return "16" if each < 3 else "32"


def verdicts(run: Run, findings: Findings) -> Iterator[Message]:
    """What was gained and what was lost, in the same plain words."""
    original, result, *others = findings.measures
    share = result.memory_bytes / original.memory_bytes
    yield Message(
        "shrinking.verdict_size",
        share=f"{share:.0%}" if share >= 0.1 else f"{share:.1%}",
        one=pace(original.milliseconds / result.milliseconds),
        many=pace(original.batch_milliseconds / result.batch_milliseconds),
    )
    if metric := leading_metric(run, findings):
        for other in (original, *others):
            yield scored_against(metric, result, other)
    if shares := [s for s in shares_moved(run, findings).values() if s is not None]:
        mean, most = fmean(shares), max(shares)
        yield Message("shrinking.verdict_moved", mean=mean, most=most, count=findings.traced)


def shares_moved(run: Run, findings: Findings) -> dict[tuple[str, int, int], float | None]:
    """None for a pruned head, which has no attention to move. Another may move by exactly 0."""
    removed = removed_heads(run.model) if findings.moved else []
    return {
        (stack, layer, head): None if (stack, layer, head) in removed else share
        for stack, layers in findings.moved.items()
        for layer, heads in enumerate(layers)
        for head, share in enumerate(heads)
    }


def pace(gain: float) -> Message:
    if gain >= NOISE:
        return Message("shrinking.faster", times=gain)
    if gain <= 1 / NOISE:
        return Message("shrinking.slower", times=1 / gain)
    return Message("shrinking.as_fast")


def scored_against(metric: str, result: Measure, other: Measure) -> Message:
    mine, its = result.metrics[metric], other.metrics[metric]
    shown = {"mine": wording.figure(metric, mine), "its": wording.figure(metric, its)}
    key = "shrinking.better" if (mine > its) != (metric == "perplexity") else "shrinking.worse"
    return Message(
        "shrinking.equal" if math.isclose(mine, its, rel_tol=CLOSE) else key,
        metric=wording.metric_name(metric),
        other=Message(f"shrinking.than_{other.role}"),
        **shown,
    )


def what_is_rounded(activations: bool) -> Message:
    return Message("shrinking.how_activations" if activations else "shrinking.how_weights")


def what_students_see(train: Sequence[Example], answers: int | None) -> Message:
    if answers is None:
        return Message("shrinking.see_the_same", size=size_of(train))
    return Message("shrinking.see_more", given=answers, rest=len(train) - answers)


def changed_original(run: Run) -> Message | None:
    name = base_model.short_name(run)
    return (
        Message("shrinking.original_changed", model=name) if base_model.has_changed(run) else None
    )


def method_notes(run: Run, findings: Findings) -> Iterator[Message]:
    if run.trains and run.shrinking:
        yield what_students_see(run.data().train, run.shrinking.answers)
    if findings.measures[0].metrics:
        yield Message("shrinking.scored_on", size=findings.scored_on, source=run.order.source)
    else:
        yield Message("shrinking.not_scored", source=run.order.source)
    if run.shrinking and run.shrinking.method == "quantise":
        yield what_is_rounded(run.shrinking.activations)
    yield Message("shrinking.timed_on", count=findings.answered, tokens=findings.tokens)

"""A compression run's results as tables and messages, for the page and the terminal."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from viz_transformer.models.native.checkpoint import removed_heads
from viz_transformer.strings import Message, Text
from viz_transformer.tasks import TASKS
from viz_transformer.training.examples import Example
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.messages import format_metric, metric_name
from viz_transformer.training.shrinking.records import (
    CompressionResults,
    ModelBenchmark,
    compression_of,
)
from viz_transformer.training.shrinking.sets import size_of

TIMING_NOISE = 1.05  # timings closer than this ratio are not told apart
SCORE_TOLERANCE = 0.003  # nor are scores that differ by less than this share


def main_metric(run: Run, results: CompressionResults) -> str | None:
    metrics = results.benchmarks[0].metrics
    return (run.config.metric or next(iter(metrics))) if metrics else None


def benchmark_table(run: Run, results: CompressionResults) -> tuple[list[Text], list[list[Text]]]:
    """(header, rows): a column for each model, and a row for each measure."""
    models, metric = results.benchmarks, main_metric(run, results)
    rows: list[list[Text]] = []
    if metric:
        scores = (format_metric(metric, each.metrics[metric]) for each in models)
        rows.append([metric_name(metric), *scores])
    if models[0].agreement is not None:
        is_next = TASKS[run.config.task].continues_text and metric
        label = Message("shrinking.same_token" if is_next else "shrinking.same_answer")
        rows.append([label, "–", *(f"{each.agreement:.1f}%" for each in models[1:])])
    rows += [
        [Message("shrinking.parameters"), *(f"{each.parameters:,}" for each in models)],
        [Message("shrinking.memory"), *(megabytes(each.memory_bytes) for each in models)],
        [Message("shrinking.file"), *(megabytes(each.file_bytes) for each in models)],
        [Message("shrinking.bits"), *map(stored_bits, models)],
        [Message("shrinking.time_one"), *(f"{each.milliseconds:.2f} ms" for each in models)],
        [Message("shrinking.time_many"), *(f"{each.batch_milliseconds:.1f} ms" for each in models)],
    ]
    heads = config.heads if (config := compression_of(run)) else 0
    return ["", *(Message(f"shrinking.role_{each.role}", heads=heads) for each in models)], rows


def stages_table(results: CompressionResults) -> tuple[list[Text], list[list[Text]]]:
    header: list[Text] = [Message("shrinking.heads_removed"), Message("shrinking.parameters")]
    header += [metric_name(results.metric), random_label(results)]
    rows: list[list[Text]] = []
    for stage in results.stages:
        scores = (format_metric(results.metric, s) for s in (stage.score, stage.random_score))
        rows.append([str(len(stage.heads)), f"{stage.parameters:,}", *scores])
    return header, rows


def random_label(results: CompressionResults) -> Message:
    key = "shrinking.at_random" if results.random_orders > 1 else "shrinking.one_order"
    return Message(key, count=results.random_orders)


def megabytes(count: int) -> str:
    return f"{count / 1e6:.{1 if count >= 10**7 else 2}f} MB"


def stored_bits(model: ModelBenchmark) -> str:
    """A shipped model's file is in half precision, so it is half of what the model takes."""
    bytes_each = model.file_bytes / model.parameters
    if model.memory_bytes < 4 * model.parameters:  # int8, in which some floats remain
        return "8" if bytes_each < 1.3 else "8/32"
    return "16" if bytes_each < 3 else "32"


def conclusions(run: Run, results: CompressionResults) -> Iterator[Message]:
    """What was gained and what was lost, said equally plainly."""
    original, compressed, *others = results.benchmarks
    share = compressed.memory_bytes / original.memory_bytes
    yield Message(
        "shrinking.verdict_size",
        share=f"{share:.0%}" if share >= 0.1 else f"{share:.1%}",
        one=speedup(original.milliseconds / compressed.milliseconds),
        many=speedup(original.batch_milliseconds / compressed.batch_milliseconds),
    )
    if metric := main_metric(run, results):
        for other in (original, *others):
            yield compared_score(metric, compressed, other)
    if shifts := [shift for shift in head_shifts(run, results).values() if shift is not None]:
        mean, most = fmean(shifts), max(shifts)
        yield Message("shrinking.verdict_moved", mean=mean, most=most, count=results.traced_texts)


def head_shifts(run: Run, results: CompressionResults) -> dict[tuple[str, int, int], float | None]:
    """None for a pruned head, which has no attention to move. Another may move by exactly 0."""
    removed = removed_heads(run.model) if results.attention_shift else []
    return {
        (stack, layer, head): None if (stack, layer, head) in removed else shift
        for stack, layers in results.attention_shift.items()
        for layer, heads in enumerate(layers)
        for head, shift in enumerate(heads)
    }


def speedup(ratio: float) -> Message:
    if ratio >= TIMING_NOISE:
        return Message("shrinking.faster", times=ratio)
    if ratio <= 1 / TIMING_NOISE:
        return Message("shrinking.slower", times=1 / ratio)
    return Message("shrinking.as_fast")


def compared_score(metric: str, model: ModelBenchmark, other: ModelBenchmark) -> Message:
    mine, its = model.metrics[metric], other.metrics[metric]
    key = "shrinking.better" if (mine > its) != (metric == "perplexity") else "shrinking.worse"
    return Message(
        "shrinking.equal" if math.isclose(mine, its, rel_tol=SCORE_TOLERANCE) else key,
        metric=metric_name(metric),
        other=Message(f"shrinking.than_{other.role}"),
        mine=format_metric(metric, mine),
        its=format_metric(metric, its),
    )


def quantisation_note(activations: bool) -> Message:
    return Message("shrinking.how_activations" if activations else "shrinking.how_weights")


def student_data_note(train: Sequence[Example], labelled: int | None) -> Message:
    if labelled is None:
        return Message("shrinking.see_the_same", size=size_of(train))
    return Message("shrinking.see_more", given=labelled, rest=len(train) - labelled)


def method_notes(run: Run, results: CompressionResults) -> Iterator[Message]:
    config, source = compression_of(run), run.config.data_name
    if config and config.method == "distil":
        yield student_data_note(run.data().train, config.labelled)
    if results.benchmarks[0].metrics:
        yield Message("shrinking.scored_on", size=results.scored_on, source=source)
    else:
        yield Message("shrinking.not_scored", source=source)
    if config and config.method == "quantise":
        yield quantisation_note(config.activations)
    yield Message("shrinking.timed_on", count=results.compared_texts, tokens=results.timed_tokens)

"""Benchmarks of a model and its compressed copies: size, latency, score and change in attention."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch

from viz_transformer.analysis.difference import total_variation
from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.experiments.rerun import source_and_target
from viz_transformer.models.loading import download, load
from viz_transformer.models.text import TextModel, text_model
from viz_transformer.tasks import Task
from viz_transformer.tasks.tokenization import is_unspaced
from viz_transformer.training.evaluation import Evaluator, evenly_spaced
from viz_transformer.training.examples import Example, Pair, Passage, Splits
from viz_transformer.training.runs.base_files import weight_files
from viz_transformer.training.runs.eval_sets import can_score, chunked, subsample
from viz_transformer.training.runs.records import RunStatus
from viz_transformer.training.shrinking.records import CompressionResults, ModelBenchmark
from viz_transformer.training.shrinking.sets import size_of

MAX_PROMPTS = 200
PROMPT_CHARACTERS = 80
BATCH_SIZE = 16
ROUNDS = 4
MIN_SECONDS = 0.1  # of one timing: the CPU clock on Windows ticks every 16 ms


class Prompt(NamedTuple):
    text: str
    pair: str | None = None


def compare(
    names: Mapping[str, str | Path], data: Splits, results: CompressionResults, status: RunStatus
) -> Iterator[None]:
    """Fill in `results.benchmarks`, step by step. `names` is by role, the original first."""
    models = [text_model(load(name, device="cpu")) for name in names.values()]
    examples, is_scored = subsample(data.dev), can_score(models[0], data)
    prompts = prompts_for(models, examples)
    scores, outputs = [], []
    for model in models:
        evaluator = Evaluator(model, examples) if is_scored else None
        scores.append(evaluator.score().metrics if evaluator else {})
        status.add_notes(*evaluator.notes if evaluator else ())
        outputs.append(predictions(model, prompts))
        yield
    torch.set_num_threads(1)  # this process is the run's own
    median = sorted(prompts, key=lambda prompt: len(prompt.text))[len(prompts) // 2]
    single = latency_ms(models, median, 1)
    yield
    batched = latency_ms(models, median, BATCH_SIZE)
    results.scored_on, results.compared_texts = size_of(examples), len(prompts)
    results.timed_tokens = len(models[0].tokenize(*median))
    results.benchmarks = [
        ModelBenchmark(
            role,
            model.info.name,
            parameter_count(model),
            model.info.nbytes,
            weight_bytes(download(name)),
            single[index],
            batched[index],
            scores[index],
            100 * fmean(map(str.__eq__, outputs[0], outputs[index])) if outputs[0] else None,
        )
        for index, ((role, name), model) in enumerate(zip(names.items(), models, strict=True))
    ]
    yield


def parameter_count(model: Model) -> int:
    named = model.network.named_parameters()
    return sum(p.numel() for name, p in named if not name.endswith("row_scales"))


def weight_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in weight_files(folder))


def prompts_for(models: Sequence[TextModel], examples: Sequence[Example]) -> list[Prompt]:
    """Inputs that all of the models can read, whether or not they have a label or target."""
    if isinstance(examples[0], Passage):
        examples = chunked(examples, PROMPT_CHARACTERS)
    prompts = []
    for example in evenly_spaced(examples, MAX_PROMPTS):
        prompt = as_prompt(models[0].task, example)
        with suppress(InputError):  # too long, or empty
            for model in models:
                model.tokenize(*prompt)
            prompts.append(prompt)
    if not prompts:
        limit = min(model.info.max_length for model in models)
        raise InputError("training.no_usable_rows", "data", count=len(examples), limit=limit)
    return prompts


def as_prompt(task: Task, example: Example) -> Prompt:
    gap = "" if is_unspaced(example.text) else " "
    words = example.text.split(gap) if gap else list(example.text)
    half = len(words) // 2
    if task.continues_text:  # after a whole sentence, every model predicts the same
        return Prompt(gap.join(words[: half + 1]))
    if task.name == "fill_mask":
        return Prompt(gap.join([*words[:half], "[MASK]", *words[half + 1 :]]))
    if task.name == "question_answering" and isinstance(example, Pair):  # see eval_sets.py
        return Prompt(example.text, example.target)
    return Prompt(example.text, getattr(example, "pair", "") or None)


def predictions(model: TextModel, prompts: Sequence[Prompt]) -> list[str]:
    """A language model's is its next token. A model without a task head has none."""
    if not model.task.generates:
        return [answer.text for answer in model.answers(prompts)] if model.task.has_answer else []
    texts = [prompt.text for prompt in prompts]
    return model.predict(texts, max_new_tokens=1 if model.task.continues_text else None)


def attention_shift(
    original: Model, changed: Model, prompts: Sequence[Prompt]
) -> dict[str, list[list[float]]]:
    """stack → (layer, head): the total variation distance, the share of weight that moved."""
    shift = {stack: np.zeros(shape) for stack, shape in original.info.stacks.items()}
    for text, pair in prompts:
        before = original.trace(text, pair=pair)
        # The same translation for both, or their rows would be different tokens.
        target = before.stack("cross").predicted if original.task.is_seq2seq else ()
        after = changed.trace(text, pair=pair, target=[token.id for token in target] or None)
        for stack, total in shift.items():
            total += total_variation(after.attention(stack) - before.attention(stack))
    return {stack: (total / len(prompts)).tolist() for stack, total in shift.items()}


@torch.inference_mode()
def latency_ms(models: Sequence[TextModel], prompt: Prompt, copies: int) -> list[float]:
    """For each model, one forward pass over so many copies of the prompt.

    The models take turns and the best round counts, so that a busy moment favours none.
    """
    _, target = source_and_target(models[0].trace(prompt.text, pair=prompt.pair))
    passes = []
    for model in models:
        tokens, decoded = model.tokenize(*prompt), target if "cross" in model.info.stacks else ()
        is_one_by_one = model.batch_size(len(tokens)) == 1
        batches = [[tokens]] * copies if is_one_by_one else [[tokens] * copies]
        passes.append([partial(model.logits, batch, decoded) for batch in batches])
    rounds = [[cpu_seconds(calls) for calls in passes] for _ in range(ROUNDS)]
    return [1000 * min(times) for times in zip(*rounds, strict=True)]


def cpu_seconds(calls: Sequence[Callable[[], object]]) -> float:
    """Not wall-clock time, since a run has a lower priority than every other program."""
    began, count = time.process_time(), 0
    while (spent := time.process_time() - began) < MIN_SECONDS or not count:
        for call in calls:
            call()
        count += 1
    return spent / count

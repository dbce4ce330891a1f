"""A model beside its smaller copies: size, speed, score, and how far attention moved."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from viz_transformer.analysis.difference import total_variation
from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.experiments.rerun import source_and_target
from viz_transformer.models.tasks import Labeller
from viz_transformer.training.examples import Example, Passage, is_unspaced
from viz_transformer.training.learners import as_learner
from viz_transformer.training.runs.base_files import weight_files
from viz_transformer.training.scoring import Scorer, spread
from viz_transformer.training.shrinking.sets import cut

MOST_PROMPTS = 200
PROMPT_CHARACTERS = 80
BATCH = 16
ROUNDS = 4
LEAST_SECONDS = 0.1  # of one timing: the processor's clock on Windows ticks every 16 ms


class Prompt(NamedTuple):
    text: str
    pair: str | None = None


def parameters_of(model: Model) -> int:
    named = model.network.named_parameters()
    return sum(p.numel() for name, p in named if not name.endswith("row_scales"))


def stored_bytes(folder: Path) -> int:
    """Of the weights alone."""
    return sum(file.stat().st_size for file in weight_files(folder))


def scorer_of(model: Model, examples: Sequence[Example]) -> Scorer:
    return Scorer(as_learner(model, examples[0].task), examples)


def prompts_for(models: Sequence[Model], examples: Sequence[Example]) -> list[Prompt]:
    """Texts that all of the models can answer, be there a right answer or not."""
    if isinstance(examples[0], Passage):
        examples = cut(examples, PROMPT_CHARACTERS)
    prompts = []
    for example in spread(examples, MOST_PROMPTS):
        prompt = as_prompt(models[0].info.task, example)
        with suppress(InputError):  # too long, or empty
            for model in models:
                model.read(*prompt)
            prompts.append(prompt)
    if not prompts:
        limit = min(model.info.max_length for model in models)
        raise InputError("training.no_usable_rows", "data", count=len(examples), limit=limit)
    return prompts


def as_prompt(task: str, example: Example) -> Prompt:
    gap = "" if is_unspaced(example.text) else " "
    words = example.text.split(gap) if gap else list(example.text)
    half = len(words) // 2
    if task == "language_model":  # after a whole sentence, every model expects the same
        return Prompt(gap.join(words[: half + 1]))
    if task == "fill_mask":
        return Prompt(gap.join([*words[:half], "[MASK]", *words[half + 1 :]]))
    if task == "question_answering":
        return Prompt(example.text, getattr(example, "target", None))
    return Prompt(example.text)


def answers(model: Any, prompts: Sequence[Prompt]) -> list[str]:
    """A language model's answer is its next token. A body without a head has none."""
    texts = [prompt.text for prompt in prompts]
    if model.info.task == "encoding":
        return []
    if isinstance(model, Labeller):
        pairs = [prompt.pair for prompt in prompts if prompt.pair]
        return [answer.text for answer in model.answers(texts, pairs)]
    return model.predict(texts, max_new_tokens=1 if model.info.task == "language_model" else None)


def attention_moved(
    original: Model, changed: Model, prompts: Sequence[Prompt]
) -> dict[str, list[list[float]]]:
    """stack → (layer, head): the share of a row's weight that went to other keys, on average."""
    moved = {stack: np.zeros(shape) for stack, shape in original.info.stacks.items()}
    for text, pair in prompts:
        before = original.trace(text, pair=pair)
        # The same translation for both, or their rows would be different tokens.
        written = before.stack("cross").predicted if original.info.task == "translation" else ()
        after = changed.trace(text, pair=pair, target=[token.id for token in written] or None)
        for stack, total in moved.items():
            total += total_variation(after.attention(stack) - before.attention(stack))
    return {stack: (total / len(prompts)).tolist() for stack, total in moved.items()}


@torch.inference_mode()
def milliseconds(models: Sequence[Model], prompt: Prompt, copies: int) -> list[float]:
    """For each model, one forward pass over so many copies of the prompt.

    The models take turns and the best round counts, so that a busy moment favours none.
    """
    _, written = source_and_target(models[0].trace(prompt.text, pair=prompt.pair))
    passes = []
    for model in models:
        tokens, decoded = model.read(*prompt), written if "cross" in model.info.stacks else ()
        is_one_by_one = isinstance(model, Labeller) and model.batch_size(len(tokens)) == 1
        batches = [[tokens]] * copies if is_one_by_one else [[tokens] * copies]
        passes.append([partial(model.logits, batch, decoded) for batch in batches])
    rounds = [[seconds(calls) for calls in passes] for _ in range(ROUNDS)]
    return [1000 * min(times) for times in zip(*rounds, strict=True)]


def seconds(calls: Sequence[Callable[[], object]]) -> float:
    """Of processor time, since a run gives way to every other program."""
    began, count = time.process_time(), 0
    while (spent := time.process_time() - began) < LEAST_SECONDS or not count:
        for call in calls:
            call()
        count += 1
    return spent / count

"""Samples, a few validation examples whose outputs are shown as a run trains, and the probe."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.text import text_model
from viz_transformer.tasks import TASKS, Task
from viz_transformer.tasks.causal_lm import PROMPT_CHARACTERS
from viz_transformer.tasks.tokenization import is_unspaced
from viz_transformer.trace import Trace
from viz_transformer.training.examples import Example, Passage, Splits
from viz_transformer.training.runs.records import ProbeInput, Sample

SAMPLES = 5
LEGIBLE_BYTES = 40  # of UTF-8: about eight English words, or thirteen Chinese characters
MAX_PROBE_LENGTH = 120  # characters; every head is stored in every snapshot
UNSPACED_PAIR_LENGTH = 40  # in Chinese, where each character is a token
MAX_NEW_TOKENS = PROMPT_CHARACTERS  # of a language model's sample


def choose(data: Splits) -> list[Sample]:
    """Of a legible length, and with different references where there are enough."""
    # Lengths within 32 bytes tie, so that the samples are not all of one form.
    candidates = sorted(validation_samples(data), key=lambda sample: illegibility(sample, 32))
    different: dict[str, Sample] = {}
    for sample in candidates:
        different.setdefault(sample.reference, sample)
    return list(dict.fromkeys([*different.values(), *candidates]))[:SAMPLES]


def illegibility(sample: Sample, unit: int = 1) -> tuple[bool, int]:
    return not sample.reference, abs(len(sample.text.encode()) - LEGIBLE_BYTES) // unit


def validation_examples(data: Splits) -> Iterator[Example]:
    """A long passage gives several, each from the start of a line where there is one."""
    for example in data.dev:
        text = example.text
        if not isinstance(example, Passage) or len(text) < 4 * PROMPT_CHARACTERS * SAMPLES:
            yield example
            continue
        for start in range(0, len(text) - 4 * PROMPT_CHARACTERS, len(text) // SAMPLES):
            line = max(start, text.find("\n", start, start + 2 * PROMPT_CHARACTERS))
            yield replace(example, text=text[line:].lstrip() or text)


def validation_samples(data: Splits) -> Iterator[Sample]:
    return map(as_sample, validation_examples(data))


def as_sample(example: Example) -> Sample:
    task = TASKS[example.task]
    messages = task.model_input(example) if task.needs_chat_template else []
    return Sample(*task.text_and_reference(example), getattr(example, "pair", ""), messages)


def make_probe(data: Splits, text: str = "", target: str = "", pair: str = "") -> ProbeInput:
    """The user's own text, or else one from the validation set. So is its pair, if it needs one."""
    if max(map(len, (text, target, pair))) > MAX_PROBE_LENGTH:
        raise InputError("runs.long_probe", "probe", limit=MAX_PROBE_LENGTH)
    task = TASKS[data.task]
    example = min(validation_examples(data), key=lambda each: illegibility(as_sample(each)))
    if not text.strip():
        text, target = (each[:MAX_PROBE_LENGTH] for each in task.text_and_reference(example))
    if data.has_pairs:
        length = UNSPACED_PAIR_LENGTH if is_unspaced(text) else MAX_PROBE_LENGTH
        return ProbeInput(text, pair=pair.strip() or task.pair_excerpt(example, length))
    if not (task.is_seq2seq or task.needs_chat_template):
        return ProbeInput(text)
    pairs = map(task.text_and_reference, chain(data.dev, data.train))
    known = (reference for source, reference in pairs if source == text)
    return ProbeInput(text, target.strip() or next(known, "")[:MAX_PROBE_LENGTH] or None)


def trace_probe(model: Model, probe: ProbeInput, task: Task) -> Trace:
    """A chat's text is a user's turn, in the template that the model is trained on."""
    text = text_model(model).prompt(probe.text) if task.needs_chat_template else probe.text
    return model.trace(text, pair=probe.pair, target=probe.target)


def outputs(model: Model, samples: Sequence[Sample]) -> list[str]:
    model, continues = text_model(model), model.task.continues_text
    longest = min(MAX_NEW_TOKENS, max(1, *(len(sample.reference) for sample in samples)))
    try:
        inputs = [sample.model_input for sample in samples]
        if not model.task.generates:
            return [answer.text for answer in model.answers(inputs)]
        predictions = model.predict(inputs, max_new_tokens=longest if continues else None)
    except InputError:  # one is longer than the model reads
        return ["…"] if len(samples) == 1 else [outputs(model, [s])[0] for s in samples]
    # Running text has no end, so it is cut where its reference is.
    return [
        text[: len(sample.reference)] if continues and not sample.messages else text
        for text, sample in zip(predictions, samples, strict=True)
    ]

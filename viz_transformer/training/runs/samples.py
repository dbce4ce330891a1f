"""Samples, a few validation examples whose outputs are shown as a run trains, and the probe."""

from collections.abc import Iterator, Sequence
from itertools import chain

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.text import text_model
from viz_transformer.tasks import TASKS
from viz_transformer.tasks.causal_lm import PROMPT_CHARACTERS
from viz_transformer.training.examples import Example, Pair, Passage, Splits
from viz_transformer.training.runs.records import ProbeInput, Sample

SAMPLES = 5
LEGIBLE_BYTES = 40  # of UTF-8: about eight English words, or thirteen Chinese characters
MAX_PROBE_LENGTH = 120  # characters; every head is stored in every snapshot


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


def validation_samples(data: Splits) -> Iterator[Sample]:
    """A long passage gives several, each from the start of a line where there is one."""
    for example in data.dev:
        text = example.text
        if not isinstance(example, Passage) or len(text) < 4 * PROMPT_CHARACTERS * SAMPLES:
            yield as_sample(example)
            continue
        for start in range(0, len(text) - 4 * PROMPT_CHARACTERS, len(text) // SAMPLES):
            line = max(start, text.find("\n", start, start + 2 * PROMPT_CHARACTERS))
            yield as_sample(Passage(text[line:].lstrip() or text))


def as_sample(example: Example) -> Sample:
    return Sample(*TASKS[example.task].text_and_reference(example))


def make_probe(data: Splits, text: str = "", target: str = "") -> ProbeInput:
    """The user's own text, or else one from the validation set."""
    if max(len(text), len(target)) > MAX_PROBE_LENGTH:
        raise InputError("runs.long_probe", "probe", limit=MAX_PROBE_LENGTH)
    if not text.strip():
        sample = min(validation_samples(data), key=illegibility)
        text, target = sample.text[:MAX_PROBE_LENGTH], sample.reference[:MAX_PROBE_LENGTH]
    if not TASKS[data.task].is_seq2seq:
        return ProbeInput(text)
    examples = chain(data.dev, data.train)
    known = (e.target for e in examples if isinstance(e, Pair) and e.text == text)
    return ProbeInput(text, target.strip() or next(known, "")[:MAX_PROBE_LENGTH] or None)


def outputs(model: Model, samples: Sequence[Sample]) -> list[str]:
    model, continues = text_model(model), model.task.continues_text
    longest = max(1, *(len(sample.reference) for sample in samples))
    try:
        texts = [sample.text for sample in samples]
        if not model.task.generates:
            return [answer.text for answer in model.answers(texts)]
        predictions = model.predict(texts, max_new_tokens=longest if continues else None)
    except InputError:  # one is longer than the model reads
        return ["…"] if len(samples) == 1 else [outputs(model, [s])[0] for s in samples]
    if continues:
        return [text[: len(s.reference)] for text, s in zip(predictions, samples, strict=True)]
    return predictions

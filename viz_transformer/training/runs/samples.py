"""A few held-out examples to watch as a run trains, and the probe among them."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from viz_transformer.errors import InputError
from viz_transformer.models.entities import entity_spans
from viz_transformer.training.examples import Example, Labelled, Pair, Passage, Splits, Tagged
from viz_transformer.training.runs.records import Probe, Sample

SAMPLES = 5
LEGIBLE_BYTES = 40  # of UTF-8: about eight English words, or thirteen Chinese characters
LONGEST_PROBE = 120  # characters; every head is stored at every moment
PROMPT = 32


def choose(data: Splits) -> list[Sample]:
    """Of a legible length, and with different answers where there are enough."""
    candidates = sorted(held_out_samples(data), key=awkwardness)
    different: dict[str, Sample] = {}
    for sample in candidates:
        different.setdefault(sample.wanted, sample)
    return list(dict.fromkeys([*different.values(), *candidates]))[:SAMPLES]


def held_out_samples(data: Splits) -> Iterator[Sample]:
    """A long passage gives several, each from the start of a line where there is one."""
    for example in data.dev:
        text = example.text
        if not isinstance(example, Passage) or len(text) < 4 * PROMPT * SAMPLES:
            yield as_sample(example)
            continue
        for start in range(0, len(text) - 4 * PROMPT, len(text) // SAMPLES):
            line = max(start, text.find("\n", start, start + 2 * PROMPT))
            yield as_sample(Passage(text[line:].lstrip() or text))


def awkwardness(sample: Sample) -> tuple[bool, int]:
    """Lengths that are about as good tie, so that the samples are not all of one form."""
    return not sample.wanted, abs(len(sample.text.encode()) - LEGIBLE_BYTES) // 32


def as_sample(example: Example) -> Sample:
    if isinstance(example, Pair):
        return Sample(example.text, example.target)
    if isinstance(example, Labelled):
        return Sample(example.text, example.label)
    if isinstance(example, Tagged):
        spans = entity_spans(example.tags)
        found = (f"{Tagged(example.words[a:b], ()).text} ({kind})" for a, b, kind in spans)
        return Sample(example.text, ", ".join(found))
    cut = min(PROMPT, (len(example.text) + 1) // 2)
    space = example.text.rfind(" ", cut // 2 + 1, cut + 1)
    cut = space if space > 0 else cut  # half a word is another token, which no model expects
    return Sample(example.text[:cut], example.text[cut : cut + PROMPT])


def make_probe(data: Splits, text: str = "", target: str = "") -> Probe:
    """The user's own text, or else a held-out one."""
    if max(len(text), len(target)) > LONGEST_PROBE:
        raise InputError("runs.long_probe", "probe", limit=LONGEST_PROBE)
    if not text.strip():
        sample = min(
            held_out_samples(data),
            key=lambda s: (not s.wanted, abs(len(s.text.encode()) - LEGIBLE_BYTES)),
        )
        text, target = sample.text[:LONGEST_PROBE], sample.wanted[:LONGEST_PROBE]
    if data.task != "translation":
        return Probe(text)
    known = (
        e.target for e in chain(data.dev, data.train) if isinstance(e, Pair) and e.text == text
    )
    return Probe(text, target.strip() or next(known, "")[:LONGEST_PROBE] or None)


def outputs(model: Any, samples: Sequence[Sample]) -> list[str]:
    continues = model.info.task == "language_model"
    most = max(1, *(len(sample.wanted) for sample in samples))
    try:
        texts = [sample.text for sample in samples]
        answers = model.predict(texts, **({"max_new_tokens": most} if continues else {}))
    except InputError:  # one is longer than the model reads
        return ["…"] if len(samples) == 1 else [outputs(model, [s])[0] for s in samples]
    if continues:
        return [text[: len(s.wanted)] for text, s in zip(answers, samples, strict=True)]
    if model.info.task == "tagging":
        return [", ".join(f"{e.text} ({e.tag})" for e in entities) for entities in answers]
    return answers

"""The trained model that suits a user's data, going by its task and its language."""

from collections.abc import Sequence

from viz_transformer.models.catalog import Script, shipped_names
from viz_transformer.models.notes import script_shares
from viz_transformer.training.examples import Pair, Splits, TrainingTask

TEXTS_READ = 200
MOST_FOR_THE_HUB = 5000  # examples; on a CPU, a Hub model would need hours for more

# (task, the script of its texts, that of its targets)
FITTING: dict[tuple[TrainingTask, Script | None, Script | None], str] = {
    ("translation", "chinese", "latin"): "zh-en",
    ("translation", "chinese", "chinese"): "zh-en",
    ("translation", "latin", "chinese"): "en-zh",
    ("translation", "latin", "latin"): "google-t5/t5-small",
    ("classification", "chinese", None): "intent-zh",
    ("classification", "latin", None): "en-zh",  # its encoder has read English
    ("tagging", "chinese", None): "ner-zh",
    ("tagging", "latin", None): "dslim/bert-base-NER",
    ("language_model", "latin", None): "shakespeare",
}


def proposed_model(data: Splits) -> str | None:
    """None where no model knows the language, as with digits, or Chinese running text."""
    examples = data.train[:: max(1, len(data.train) // TEXTS_READ)]
    targets = [example.target for example in examples if isinstance(example, Pair)]
    model = FITTING.get((data.task, script_of([e.text for e in examples]), script_of(targets)))
    return None if model not in shipped_names() and len(data.train) > MOST_FOR_THE_HUB else model


def script_of(texts: Sequence[str]) -> Script | None:
    """The main one, unless the texts are mostly digits and signs."""
    joined = "".join(text[:2000] for text in texts).replace(" ", "")
    is_wordy = 2 * sum(map(str.isalpha, joined)) > len(joined)
    return next(iter(script_shares(joined)), None) if is_wordy else None

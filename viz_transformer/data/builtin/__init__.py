"""The built-in datasets, which start with one click. Only the chat needs a download, its model.

The three .tsv files here were written, translated and labelled by a language model, most of the
reviews by filling in templates. They are for watching a model learn, not for measuring one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from viz_transformer.data.builtin import stories, synthetic
from viz_transformer.data.files import read_examples
from viz_transformer.strings import Message, Text
from viz_transformer.tasks.tokenization import is_unspaced
from viz_transformer.training.examples import Example, Pair, Passage, Splits
from viz_transformer.training.settings import Settings
from viz_transformer.training.splitting import hold_out

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@dataclass(frozen=True)
class BuiltinDataset:
    name: str
    examples: Callable[[], Sequence[Example]]
    settings: Settings
    probe: Example | None = None  # whose attention is recorded; never trained on
    stack: str | None = None  # the stack that the replay opens on
    head_score: str | None = None  # picks the head that the replay opens on
    is_model_written: bool = False
    held_out: float = 0.2  # the share of the examples

    @property
    def title(self) -> Message:
        return Message(f"builtin.{self.name.replace('-', '_')}")

    @property
    def summary(self) -> Message:
        return Message(f"{self.title.key}_summary")

    @property
    def lesson(self) -> Message:
        return Message(f"{self.title.key}_lesson")

    def settings_for(self, model: str) -> Settings:
        """The steps and the shape were chosen for one model. Another starts from the defaults."""
        if model == self.settings.model:
            return self.settings
        return Settings(model, look_ahead_mask=self.settings.look_ahead_mask)


def from_file(name: str) -> Callable[[], Sequence[Example]]:
    return lambda: read_examples([Path(__file__).with_name(name)]).examples


# With endless examples and no noise in them, dropout and label smoothing would only blur the heads.
SYNTHETIC = Settings("tiny", label_smoothing=0, network={"dropout": 0.0})
SMALL_DATA = Settings("tiny", steps=300, batch_size=32, unknown_rate=0.1)
REVERSE = BuiltinDataset(
    "reverse",
    synthetic.reversals,
    replace(SYNTHETIC, steps=1000),
    Pair("31415926", "62951413"),
)

DATASETS = {
    dataset.name: dataset
    for dataset in (
        BuiltinDataset(
            "dates",
            synthetic.dates,
            replace(SYNTHETIC, steps=1200),
            Pair("25 March 1987", "1987-03-25"),
        ),
        REVERSE,
        replace(
            REVERSE, name="sort", examples=synthetic.sortings, probe=Pair("5927031", "0123579")
        ),
        BuiltinDataset(
            "repeat",
            synthetic.repeats,
            replace(
                SYNTHETIC,
                steps=1500,
                batch_size=32,
                network={"dropout": 0.0, "positions": "rotary"},
            ),
            Passage(" ".join("kdwpaxm" * 3)),
            head_score="induction",
        ),
        replace(
            REVERSE,
            name="no-mask",
            settings=replace(REVERSE.settings, look_ahead_mask=False),
            stack="decoder",
            head_score="next",
        ),
        BuiltinDataset(
            "sentiment", from_file("sentiment_en.tsv"), SMALL_DATA, is_model_written=True
        ),
        BuiltinDataset(
            "sentiment-zh", from_file("sentiment_zh.tsv"), SMALL_DATA, is_model_written=True
        ),
        BuiltinDataset(
            "phrases", from_file("phrases.tsv"), Settings("zh-en"), is_model_written=True
        ),
        BuiltinDataset(
            "entailment", stories.entailments, replace(SYNTHETIC, steps=1200, batch_size=32)
        ),
        BuiltinDataset(
            "who-lives-where", stories.questions, replace(SYNTHETIC, steps=1500, batch_size=32)
        ),
        BuiltinDataset(
            "masked", stories.unlabelled_reviews, replace(SYNTHETIC, steps=1200, batch_size=32)
        ),
        BuiltinDataset(
            "few-labels", stories.labelled_reviews, Settings("tiny", steps=150), held_out=0.95
        ),
        BuiltinDataset("pirate", stories.pirate_chats, Settings(CHAT_MODEL), is_model_written=True),
    )
}


def labels_for(pretrained_on: Text, text: str) -> BuiltinDataset:
    """Labelled examples to fine-tune a masked language model on. `text` shows its language."""
    if pretrained_on == DATASETS["masked"].title:
        return DATASETS["few-labels"]
    return DATASETS["sentiment-zh" if is_unspaced(text) else "sentiment"]


@cache
def load_splits(name: str) -> Splits:
    dataset = DATASETS[name]
    data = hold_out(dataset.examples(), dataset.held_out)
    return Splits([example for example in data.train if example != dataset.probe], data.dev)

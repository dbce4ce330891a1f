"""Tasks that start with one click and need no download.

The three .tsv files here were written, translated and labelled by a language model, most of the
reviews by filling in sentence frames. They are for watching a model learn, not for measuring one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from viz_transformer.data.builtin import synthetic
from viz_transformer.data.files import read_examples
from viz_transformer.strings import Message
from viz_transformer.training.examples import Example, Pair, Passage, Splits
from viz_transformer.training.settings import Settings
from viz_transformer.training.splitting import hold_out


@dataclass(frozen=True)
class BuiltinDataset:
    name: str
    examples: Callable[[], Sequence[Example]]
    settings: Settings
    probe: Example | None = None  # the probe, which is never trained on
    stack: str | None = None  # where there is most to see
    head_score: str | None = None  # the head score that finds the head to show first
    is_model_written: bool = False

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


def written(file: str) -> Callable[[], Sequence[Example]]:
    return partial(read_own, Path(__file__).with_name(file))


def read_own(path: Path) -> Sequence[Example]:
    return read_examples([path]).examples


# With endless examples and no noise in them, dropout and label smoothing would only blur the heads.
SYNTHETIC_SETTINGS = Settings("tiny", label_smoothing=0, network={"dropout": 0.0})
SMALL_DATA_SETTINGS = Settings("tiny", steps=300, batch_size=32, unknown_rate=0.1)
REVERSE = BuiltinDataset(
    "reverse",
    synthetic.reversals,
    replace(SYNTHETIC_SETTINGS, steps=1000),
    Pair("31415926", "62951413"),
)

DATASETS = {
    task.name: task
    for task in (
        BuiltinDataset(
            "dates",
            synthetic.dates,
            replace(SYNTHETIC_SETTINGS, steps=1200),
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
                SYNTHETIC_SETTINGS,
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
            "sentiment", written("sentiment_en.tsv"), SMALL_DATA_SETTINGS, is_model_written=True
        ),
        BuiltinDataset(
            "sentiment-zh", written("sentiment_zh.tsv"), SMALL_DATA_SETTINGS, is_model_written=True
        ),
        BuiltinDataset("phrases", written("phrases.tsv"), Settings("zh-en"), is_model_written=True),
    )
}


@cache
def load_splits(name: str) -> Splits:
    task = DATASETS[name]
    data = hold_out(task.examples(), share=0.2)
    return Splits([example for example in data.train if example != task.probe], data.dev)

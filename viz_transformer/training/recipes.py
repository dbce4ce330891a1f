"""A recipe: a TOML file that names the data and the settings of a training run.

[data]
train = ["pairs/train.tsv"]   # one file, or two parallel ones
dev = ["pairs/dev.tsv"]       # without this, a tenth of `train` is held out
text_column = "en"            # and any other field of ReadOptions

[settings]
model = "small"               # and any other field of Settings
"""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from viz_transformer.data.files import ReadOptions, read_examples
from viz_transformer.errors import InputError
from viz_transformer.parse_settings import check_names, read_settings
from viz_transformer.training.examples import Example, Splits
from viz_transformer.training.settings import Settings
from viz_transformer.training.splitting import hold_out

Table = TypeVar("Table")


@dataclass(frozen=True)
class RecipeFiles(ReadOptions):
    """Paths start at the data folder."""

    train: list[str] = field(default_factory=list)
    dev: list[str] = field(default_factory=list)
    test: list[str] = field(default_factory=list)  # for benchmarks; training never reads it


@dataclass(frozen=True)
class Recipe:
    data: RecipeFiles
    settings: Settings

    @classmethod
    def from_file(cls, path: Path) -> Self:
        try:
            tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            check_names(tables, cls)
            given = {name: dict(tables.get(name, {})) for name in ("data", "settings")}
        except InputError:
            raise
        except (OSError, ValueError, TypeError) as error:
            reason = getattr(error, "strerror", None) or str(error)
            raise InputError("training.bad_recipe", file=path.name, reason=reason) from error
        recipe = cls(
            from_table(RecipeFiles, given["data"]), from_table(Settings, given["settings"])
        )
        if not recipe.data.train:
            raise InputError("training.recipe_without_data", file=path.name)
        return recipe

    def examples(self, names: Sequence[str], folder: Path) -> Sequence[Example]:
        for name in names:
            if not (folder / name).is_file():
                raise InputError("training.recipe_data_missing", "data", file=folder / name)
        return read_examples([folder / name for name in names], self.data).examples

    def read(self, folder: Path) -> Splits:
        train = self.examples(self.data.train, folder)
        if not self.data.dev:
            return hold_out(train)
        return Splits(train, self.examples(self.data.dev, folder))


def read_recipe(path: Path, data_folder: Path) -> tuple[Splits, Settings]:
    recipe = Recipe.from_file(path)
    return recipe.read(data_folder), recipe.settings


def from_table(kind: type[Table], values: Mapping[str, Any]) -> Table:
    check_names(values, kind)
    return read_settings(kind, values)

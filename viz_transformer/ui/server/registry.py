"""The models that one server offers: the catalog, or a teacher's own choice."""

import copy
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Self

from viz_transformer.errors import InputError
from viz_transformer.models import catalog
from viz_transformer.models.base import Model
from viz_transformer.models.loading import display_name, hub_id, is_native_format, non_hub_folder
from viz_transformer.paths import short_name
from viz_transformer.strings import Message

DEFAULT_MODEL = "zh-en"


@dataclass(frozen=True)
class ModelRegistry:
    chosen: tuple[catalog.CatalogEntry, ...] = ()
    folders: dict[str, Path] = field(default_factory=dict)  # by the name that visitors know
    in_memory: dict[str, Model] = field(default_factory=dict)  # given to `vt.launch`

    @classmethod
    def of(cls, models: Sequence[str | Path | Model], hide_paths: bool) -> Self:
        """Refuses a name that can be no model, so that the teacher hears of it before the class."""
        chosen: dict[str, catalog.CatalogEntry] = {}
        folders: dict[str, Path] = {}
        in_memory: dict[str, Model] = {}
        for given in dict.fromkeys(map(checked, models)):
            if isinstance(given, Model):
                entry = in_memory_entry(given, chosen)
                # A shallow copy shares the weights, but not the caps that a public server sets.
                chosen[entry.name], in_memory[entry.name] = entry, copy.copy(given)
                continue
            name, folder = given, non_hub_folder(given)
            if folder is None:
                name = hub_id(given)
            elif given not in catalog.shipped_names():
                shown = display_name(given, folder.resolve())
                is_native_format(shown, folder)  # raises if the folder holds no model
                if hide_paths:
                    name = unused_name(shown, chosen)
                    folders[name] = folder.resolve()
            own = catalog.CatalogEntry(name, Message("public.chosen_model"), 0, ())
            chosen[name] = catalog.find(name) or own
        return cls(tuple(chosen.values()), folders, in_memory)

    @property
    def default(self) -> str:
        return self.chosen[0].name if self.chosen else DEFAULT_MODEL

    def entries(self, is_owner: bool) -> tuple[catalog.CatalogEntry, ...]:
        """A choice replaces the catalog's downloads. Lessons need the shipped models to stay."""
        whole = is_owner or not self.chosen
        others = [entry for entry in catalog.entries() if whole or not entry.download_bytes]
        return tuple(dict.fromkeys([*self.chosen, *others]))

    def find(self, name: str, is_owner: bool) -> catalog.CatalogEntry | None:
        """By its full name, or else by a Hub model's name without the owner."""
        entries = self.entries(is_owner)
        listed = catalog.find(name)
        return next((entry for entry in entries if entry.name == name or entry == listed), None)


def checked(model: object) -> str | Model:
    if not isinstance(model, str | Path | Model):
        raise InputError("notebook.not_a_model", kind=type(model).__name__)
    return model if isinstance(model, Model) else str(model)


def in_memory_entry(model: Model, taken: Collection[str]) -> catalog.CatalogEntry:
    """It has a name of its own, since its weights may differ from those that it was loaded with."""
    info = model.info
    name = unused_name(f"{short_name(info.name)} (in memory)", taken)
    listed = catalog.find(info.name)
    examples = listed.examples if listed else ()
    return catalog.CatalogEntry(name, Message("notebook.in_memory"), 0, examples, info.inputs)


def unused_name(wanted: str, taken: Collection[str]) -> str:
    """A folder called gpt2 must not pass for the catalog's model of that name."""
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if name not in taken and not catalog.find(name))

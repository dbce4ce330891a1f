"""The models that one server offers: the catalog, or a teacher's own choice."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Self

from viz_transformer.models import catalog
from viz_transformer.models.loading import hub_id, is_ours, own_folder, shown_name
from viz_transformer.strings import Message

DEFAULT_MODEL = "zh-en"


@dataclass(frozen=True)
class ModelRegistry:
    chosen: tuple[catalog.CatalogEntry, ...] = ()
    folders: dict[str, Path] = field(default_factory=dict)  # by the name that visitors know

    @classmethod
    def of(cls, models: Sequence[str], hide_paths: bool) -> Self:
        """Refuses a name that can be no model, so that the teacher hears of it before the class."""
        chosen: dict[str, catalog.CatalogEntry] = {}
        folders: dict[str, Path] = {}
        for given in dict.fromkeys(models):
            name, folder = given, own_folder(given)
            if folder is None:
                name = hub_id(given)
            elif given not in catalog.shipped_names():
                shown = shown_name(given, folder.resolve())
                is_ours(shown, folder)  # raises if the folder holds no model
                if hide_paths:
                    name = unused_name(shown, chosen)
                    folders[name] = folder.resolve()
            own = catalog.CatalogEntry(name, Message("public.chosen_model"), 0, ())
            chosen[name] = catalog.find(name) or own
        return cls(tuple(chosen.values()), folders)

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


def unused_name(wanted: str, taken: Collection[str]) -> str:
    """A folder called gpt2 must not pass for the catalog's model of that name."""
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if name not in taken and not catalog.find(name))

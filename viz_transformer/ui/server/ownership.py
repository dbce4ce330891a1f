"""Access control for training runs. The app finds a run by name only through here."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from viz_transformer.errors import InputError
from viz_transformer.training.runs.folder import MAX_NAME_LENGTH, Run, all_runs, find_run


@dataclass(frozen=True)
class RunOwner:
    mark: str  # a visitor's digest, as in `RunConfig.visitor`; empty for the server's owner

    @classmethod
    def of(cls, is_owner: bool, visitor: str) -> Self:
        """A digest, since whoever knows a visitor's id can act as them."""
        return cls("" if is_owner else hashlib.sha256(visitor.encode(errors="replace")).hexdigest())

    def owns(self, run: Run) -> bool:
        try:
            return run.config.visitor == self.mark
        except InputError:
            return not self.mark  # only the owner is told that a folder is damaged

    def may_see(self, run: Run) -> bool:
        return self.owns(run) or run.published_flag.exists()

    def may_end(self, run: Run) -> bool:
        """The owner can stop and delete a visitor's run, though the page does not open it."""
        return self.owns(run) or not self.mark

    def find(self, name: str, to_end: bool = False) -> Run:
        """Someone else's run gets the same answer as one that does not exist."""
        run = find_run(name)
        if self.may_end(run) if to_end else self.may_see(run):
            return run
        raise InputError("runs.no_such_run", "run", name=name[:MAX_NAME_LENGTH])

    def model_run(self, name: str) -> Run | None:
        """The run of this name, if it has a model for this person to load."""
        with suppress(InputError):
            if (run := self.find(name)).model.is_dir() and run.config:
                return run
        return None

    def own_model_run(self, name: str) -> Run | None:
        """A published run shows its model, but its data stays its owner's."""
        run = self.model_run(name)
        return run if run and self.owns(run) else None

    def model_runs(self) -> list[Run]:
        return [run for run in all_runs() if self.model_run(run.name)]

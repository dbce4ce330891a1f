"""Migration of runs of formats 1 and 2, which name their base model but keep no copy or checksum.

Their checkpoint.pt holds every weight that trains, so to resume they need only the base's
configuration and tokenizer. `legacy_configs/` has those of the models of versions 0.1 and 0.2.
"""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from viz_transformer.paths import checkpoints_folder
from viz_transformer.strings import Message
from viz_transformer.training.examples import Example, Labelled, Pair, Passage, Splits, Tagged
from viz_transformer.training.runs import base_files
from viz_transformer.training.runs.folder import Run, run_of_model
from viz_transformer.training.runs.records import TRAINING

RELEASED = Path(__file__).with_name("legacy_configs")


def is_unchanged(run: Run, folder: Path) -> bool:
    """Whether `folder` still holds the weights that the run last read from it."""
    if released := released_copy(folder):
        return base_files.checksum(released) == base_files.checksum(folder)
    if base := run_of_model(folder):  # runs train one at a time, in the order queued
        return base.status().queued_at <= run.status().queued_at
    files = base_files.weight_files(folder)
    return all(file.stat().st_mtime <= run.status().queued_at for file in files)


def released_copy(folder: Path) -> Path | None:
    is_shipped = folder.parent == checkpoints_folder()
    return RELEASED / folder.name if is_shipped and (RELEASED / folder.name).is_dir() else None


def substitute(run: Run, folder: Path | None) -> Path | None:
    """For a base that has changed or is gone: a model for the checkpoint to be loaded into."""
    if run.kind != TRAINING or run.config.settings.lora or not run.checkpoint.exists():
        return None  # these read the base's own weights
    if folder and (released := released_copy(folder)):
        return released
    if run.model.is_dir():
        return run.model
    base = run_of_model(folder) if folder else None
    # A run that trained on has kept its shape. A later one of the same name has not.
    return folder if base and base.created <= run.created else None


def can_restart(run: Run, folder: Path | None) -> bool:
    """A run that has saved nothing loses nothing by starting from today's base."""
    return bool(folder) and run.kind == TRAINING and not run.checkpoint.exists()


def migrate(run: Run, folder: Path | None, has_changed: bool) -> None:
    """Give the run what one of today's format keeps. `folder` is where its base is now."""
    from viz_transformer.models.native.checkpoint import read_checkpoint

    if not has_changed:
        base_files.copy_into(run.folder, folder)
    elif model := substitute(run, folder):
        with tempfile.TemporaryDirectory() as scratch:
            if not base_files.weight_files(model):  # random ones, for the checkpoint to replace
                read_checkpoint(model, with_weights=False).save(Path(scratch, model.name))
                model = Path(scratch, model.name)
            base_files.copy_into(run.folder, model, has_weights=False)
    elif can_restart(run, folder):
        restart(run)
        base_files.copy_into(run.folder, folder)


def restart(run: Run) -> None:
    """Drop the scores and the attention that were recorded, which are those of another model."""
    (run.folder / "history.json").unlink(missing_ok=True)
    shutil.rmtree(run.folder / "snapshots", ignore_errors=True)
    notes = [Message("runs.started_over")]
    run.write("status.json", replace(run.status(), step=0, hyperparameters={}, notes=notes))


def training_data(run: Run) -> Splits:
    """The examples as the run first read them.

    Before format 3, cleaning for Chinese removed the spaces between Latin words too. With them,
    the run would build another vocabulary, which its checkpoint would not fit.
    """
    data, settings = run.data(), run.config.settings
    if run.read("run.json")["format_version"] >= 3:
        return data
    sides: dict[str, str] = {"source": settings.source_cleaning, "target": settings.target_cleaning}
    if run.base_name:  # a trained model keeps its own cleaning
        config = json.loads((run.base_copy / "config.json").read_bytes()) if run.base_copy else {}
        sides = config.get("text") or {}
    source, target = (sides.get(side, "").startswith("chinese") for side in ("source", "target"))

    def unspaced(example: Example) -> Example:
        if target and isinstance(example, Pair):
            example = replace(example, target="".join(example.target.split()))
        if source and isinstance(example, Tagged):
            words = tuple("".join(word.split()) for word in example.words)
            return Tagged(words, example.tags, unspaced=True)
        if source and isinstance(example, Pair | Labelled | Passage):
            return replace(example, text="".join(example.text.split()))
        return example

    return Splits([*map(unspaced, data.train)], [*map(unspaced, data.dev)])

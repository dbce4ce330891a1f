"""Download models ahead of a class, or into a folder for a machine with no internet."""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from viz_transformer.errors import InputError
from viz_transformer.strings import Message


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL", help="Hub ids, or names from the catalog")
    add("--model", action="append", default=[], help="the same, spelt as for `serve`")
    add("--all", action="store_true", help="the whole catalog")
    add("--to", type=Path, metavar="DIR", help="also copy them here, for `serve --models-in DIR`")


def run(arguments: Namespace) -> None:
    from viz_transformer.models import catalog
    from viz_transformer.models.loading import hub_id, non_hub_folder

    names = [*arguments.models, *arguments.model]
    names += [entry.name for entry in catalog.HUB_MODELS if arguments.all]
    if not names:
        size = sum(entry.download_bytes for entry in catalog.HUB_MODELS)
        raise InputError("deploy.which_models", gigabytes=size / 1e9)
    # All names are checked first, so that a typing mistake does not wait for a download.
    repositories = dict.fromkeys(hub_id(name) for name in names if not non_hub_folder(name))
    for name in filter(non_hub_folder, names):
        print(Message("deploy.not_from_hub", model=name))
    for repository in repositories:
        snapshot = fetch(repository)
        if arguments.to:
            copy_model(repository, snapshot, arguments.to)
        print(Message("deploy.fetched", model=repository), flush=True)
    if arguments.to and repositories:
        print(Message("deploy.take_along", folder=arguments.to))


def fetch(repository: str) -> Path:
    from tqdm import tqdm

    from viz_transformer.models.loading import download

    with tqdm(desc=repository, unit="B", unit_scale=True, leave=False, disable=None) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        return download(repository, show)


def copy_model(repository: str, snapshot: Path, cache: Path) -> None:
    """In the layout of the Hub's cache, but without its links, which a USB stick can't hold."""
    from viz_transformer.models.hf import files
    from viz_transformer.models.hf.download import repo_arguments

    present = {path.name for path in snapshot.iterdir()}
    entry = files.weights_entry(present) or ""
    wanted = {*files.SETTINGS, *files.tokenizer_files(present), entry}
    wanted.update(files.weight_files(snapshot, entry))
    revision = repo_arguments(repository)["revision"] or "main"
    model = cache / snapshot.parent.parent.name
    copy, reference = model / "snapshots" / snapshot.name, model / "refs" / revision
    if copy.resolve() == snapshot.resolve():
        return
    try:
        for folder in (copy, reference.parent):
            folder.mkdir(parents=True, exist_ok=True)
        reference.unlink(missing_ok=True)  # and written last, so that half a copy is never found
        for name in wanted & present:
            shutil.copyfile(snapshot / name, copy / name)
        reference.write_text(snapshot.name, encoding="ascii")
    except OSError as error:
        raise InputError("errors.cannot_write", path=cache, reason=error.strerror) from error

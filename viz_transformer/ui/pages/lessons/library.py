"""Which lessons there are: those that ship with the app, and a teacher's own."""

from pathlib import Path

from viz_transformer.errors import InputError
from viz_transformer.paths import home_folder
from viz_transformer.ui.pages.lessons.reading import Lesson, read_lesson


def own_folder() -> Path:
    return home_folder() / "lessons"


def files_in(folder: Path) -> list[Path]:
    """Without the hidden twins that macOS and editors leave beside a file."""
    return sorted(folder.glob("[!.]*.[tT][oO][mM][lL]"))


def shipped_files() -> dict[str, Path]:
    """The number in 03-scaling.toml gives the order. Links say "scaling", so it may change."""
    return {p.stem.partition("-")[2]: p for p in files_in(Path(__file__).with_name("shipped"))}


def own_files() -> dict[str, Path]:
    """With a prefix, so that a copy of a shipped lesson stands beside it."""
    return {f"own.{path.stem}": path for path in files_in(own_folder())}


def find_lesson(name: str) -> Lesson:
    path = shipped_files().get(name) or own_files().get(name)
    if path is None:
        raise InputError("lessons.no_such_lesson", "lesson", name=name[:60])
    return read_lesson(path)

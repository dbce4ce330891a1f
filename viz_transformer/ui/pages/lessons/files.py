"""Finds and reads the lessons' TOML files. docs/teaching.md describes the format."""

import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from viz_transformer.errors import InputError
from viz_transformer.paths import home_folder
from viz_transformer.strings import Language, Message, Text

FORMAT_VERSION = 1
MAX_BYTES = 200_000


def from_one_language(value: object) -> object:
    return {"en": value} if isinstance(value, str) else value


def from_link_or_table(value: object) -> object:
    """A link as the Share menu gives it, or a table of parameters."""
    if isinstance(value, str):
        query = value.strip().partition("?")[2]
        return dict(parse_qsl(query, keep_blank_values=True)) or value
    if isinstance(value, dict):
        return {name: int(v) if isinstance(v, bool) else v for name, v in value.items()}
    return value


NonEmptyText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Translations = Annotated[
    dict[Language, NonEmptyText], Field(min_length=1), BeforeValidator(from_one_language)
]
Address = Annotated[dict[str, str], BeforeValidator(from_link_or_table)]


def in_language(words: Translations, language: Language) -> str:
    """A lesson that has only one language shows that one to everybody."""
    return words.get(language) or next(iter(words.values()))


class TomlTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class LessonStep(TomlTable):
    address: Address = {}
    text: Translations
    question: Translations | None = None
    answer: Translations | None = None
    claims: list[dict[str, Any]] = []  # what the words say of a model, for tests/lessons to check

    @model_validator(mode="after")
    def question_has_answer(self) -> Self:
        if (self.question is None) != (self.answer is None):
            raise ValueError("answer" if self.question else "question")
        return self


class Lesson(TomlTable):
    format_version: int
    title: Translations
    summary: Translations | None = None
    address: Address = {}  # what all steps share
    steps: Annotated[list[LessonStep], Field(min_length=1)]

    def address_of(self, step: LessonStep) -> dict[str, str]:
        return {"page": "attention", **self.address, **step.address}


def read_lesson(path: Path) -> Lesson:
    try:
        with path.open("rb") as file:
            return parse_lesson(path.name, file.read(MAX_BYTES + 1))
    except OSError:
        raise InputError("lessons.unreadable", file=path.name) from None


@lru_cache(maxsize=64)  # by content, so that an edit shows at the next click
def parse_lesson(file: str, content: bytes) -> Lesson:
    if len(content) > MAX_BYTES:
        raise InputError("lessons.too_large", file=file, kilobytes=MAX_BYTES // 1000)
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("lessons.not_utf8", file=file) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError("lessons.not_toml", file=file, reason=str(error)) from None
    if table.get("format_version") != FORMAT_VERSION:
        raise InputError("lessons.wrong_version", file=file, version=FORMAT_VERSION)
    try:
        return Lesson.model_validate(table)
    except ValidationError as invalid:
        raise as_input_error(file, invalid) from None


def as_input_error(file: str, invalid: ValidationError) -> InputError:
    # A misspelt name is both unknown and missing, and the first says more.
    error = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
    kind, path = error["type"], error["loc"]
    place: Text = file
    if len(path) > 1 and isinstance(path[1], int):
        place, path = Message("lessons.in_step", file=file, step=path[1] + 1), path[2:]
    name = str(path[0]) if path else "steps"
    if kind == "value_error":
        return InputError("lessons.missing", place=place, name=error["ctx"]["error"])
    if kind == "missing":
        return InputError("lessons.missing", place=place, name=name)
    if kind == "extra_forbidden":
        return InputError("lessons.unknown_name", place=place, name=name[:40])
    expected = name if name in ("address", "steps", "claims") else "words"
    return InputError(f"lessons.bad_{expected}", place=place, name=name)


def user_lessons_folder() -> Path:
    return home_folder() / "lessons"


def files_in(folder: Path) -> list[Path]:
    """Without the hidden copies that macOS and editors leave beside a file."""
    return sorted(folder.glob("[!.]*.[tT][oO][mM][lL]"))


def shipped_files() -> dict[str, Path]:
    """The number in 03-scaling.toml gives the order. Links say "scaling", so it may change."""
    return {p.stem.partition("-")[2]: p for p in files_in(Path(__file__).with_name("shipped"))}


def user_files() -> dict[str, Path]:
    """With a prefix, so that a copy of a shipped lesson stands beside it."""
    return {f"own.{path.stem}": path for path in files_in(user_lessons_folder())}


def find_lesson(name: str) -> Lesson:
    path = shipped_files().get(name) or user_files().get(name)
    if path is None:
        raise InputError("lessons.no_such_lesson", "lesson", name=name[:60])
    return read_lesson(path)

"""The folder that a Hugging Face Space runs. Files are taken by name, so no stray one gets in."""

import json
import shutil
import tomllib
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path

import viz_transformer
from viz_transformer.models.catalog import SHIPPED
from viz_transformer.paths import checkpoints_folder
from viz_transformer.strings import Message

PACKAGE = Path(viz_transformer.__file__).parent
SOURCE_SUFFIXES = (".py", ".toml", ".js", ".css", ".html", ".tsv", ".txt")
CHECKPOINT_FILES = ("config.json", "model.safetensors", "tokenizer.json", "README.md")

# The newest that ZeroGPU lists, and the oldest torch that torchao takes.
# Other hardware takes these too.
PYTHON, ZERO_GPU_TORCH = "3.12.12", "torch>=2.11,<2.12"

APP = '''\
"""Launches the app. Written by `viz-transformer deploy`."""

import sys

from viz_transformer.cli import main

OPTIONS = {options}

if __name__ == "__main__":
    sys.exit(main(["serve", *OPTIONS, *sys.argv[1:]]))
'''


def write_space(folder: Path, title: str, models: Sequence[str], for_zero_gpu: bool) -> None:
    for source, name in copied_files():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    written = {
        "app.py": APP.format(options=json.dumps([f"--model={name}" for name in models])),
        "requirements.txt": "\n".join([*requirements(for_zero_gpu), ""]),
        "README.md": card(title, [name.partition("@")[0] for name in models if "/" in name]),
        "LICENSE": licence(),
    }
    for file, content in written.items():
        (folder / file).write_text(content, encoding="utf-8", newline="\n")


def copied_files() -> Iterator[tuple[Path, Path]]:
    """(where it is, its name in the Space)"""
    for path in sorted(PACKAGE.rglob("*")):
        name = path.relative_to(PACKAGE.parent)
        is_apart = name.parts[1] == "checkpoints" or any(p.startswith(".") for p in name.parts)
        # Old runs need the settings and vocabularies of the checkpoints that they began from.
        is_legacy = "legacy_configs" in name.parts and path.name in CHECKPOINT_FILES
        if (path.suffix in SOURCE_SUFFIXES or is_legacy) and path.is_file() and not is_apart:
            yield path, name
    for entry in SHIPPED:
        for file in CHECKPOINT_FILES:
            if (path := checkpoints_folder() / entry.name / file).is_file():
                yield path, Path("checkpoints", entry.name, file)


def is_installed() -> bool:
    """From a wheel. A clone has its checkpoints, requirements and licence beside the package."""
    return checkpoints_folder().parent == PACKAGE


def requirements(for_zero_gpu: bool) -> list[str]:
    """With the `media` extra, so that the Space can read audio."""
    if is_installed():
        listed = (line.partition(";") for line in metadata.requires("viz-transformer") or ())
        lines = [line for line, _, extra in listed if not extra or "media" in extra]
    else:
        lines = (PACKAGE.parent / "requirements.txt").read_text(encoding="utf-8").splitlines()
        project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text(encoding="utf-8"))
        lines += project["project"]["optional-dependencies"]["media"]
    if for_zero_gpu:
        lines = [ZERO_GPU_TORCH if line.startswith("torch>") else line for line in lines]
    return [*lines, "spaces"]


def licence() -> str:
    if is_installed():
        return metadata.distribution("viz-transformer").read_text("licenses/LICENSE") or ""
    return (PACKAGE.parent / "LICENSE").read_text(encoding="utf-8")


def card(title: str, hub_models: Sequence[str]) -> str:
    front_matter = {
        "title": title,
        "emoji": "🔍",
        "colorFrom": "blue",
        "colorTo": "yellow",
        "sdk": "gradio",
        "sdk_version": metadata.version("gradio"),
        "python_version": PYTHON,
        "app_file": "app.py",
        "license": "mit",
        "short_description": str(Message("deploy.summary")),
        "models": hub_models,
    }
    # JSON is YAML, and its quotes keep a version from being read as a number.
    lines = [f"{key}: {json.dumps(v, ensure_ascii=False)}" for key, v in front_matter.items() if v]
    about = Message("deploy.card")
    return "\n".join(["---", *lines, "---", "", about.render("en"), "", about.render("zh"), ""])

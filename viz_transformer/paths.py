"""Locations: of the shipped checkpoints, of the user's files, and of a model on the Hub."""

import os
import re
from functools import lru_cache
from pathlib import Path, PureWindowsPath

import platformdirs

PACKAGE = Path(__file__).parent
HUB_URL = re.compile(r"https://(?:huggingface\.co|hf\.co|hf-mirror\.com)/([^/]+/[^/?#]+)(.*)")
REVISION_PATH = re.compile(r"/(?:tree|blob|resolve|commit)/(refs/pr/\d+|[^/?#]+)")


def checkpoints_folder() -> Path:
    """Inside the package when installed from a wheel, and beside it in a clone."""
    packaged = PACKAGE / "checkpoints"
    return packaged if packaged.is_dir() else PACKAGE.parent / "checkpoints"


def home_folder() -> Path:
    chosen = os.environ.get("VIZ_TRANSFORMER_HOME")
    return Path(chosen) if chosen else platformdirs.user_data_path("viz-transformer", False)


def url_to_hub_id(name: str) -> str:
    """The URL of a page on the Hub as owner/name@revision. Any other name is left as it is."""
    if not (url := HUB_URL.match(name)):
        return name
    revision = found[1] if (found := REVISION_PATH.match(url[2])) else "main"
    return url[1] if revision == "main" else f"{url[1]}@{revision.replace('/', '%2F')}"


@lru_cache(maxsize=256)  # every page asks for the whole catalog's, many times
def short_name(model: str) -> str:
    """Without the Hub's owner, or the path to a folder, which a screenshot should not show."""
    # A Windows path splits at both kinds of slash.
    return PureWindowsPath(url_to_hub_id(model)).name or model

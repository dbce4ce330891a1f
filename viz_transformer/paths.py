"""Where the shipped checkpoints and the user's own files are."""

import os
from pathlib import Path

import platformdirs


def checkpoints_folder() -> Path:
    """Inside the package when installed from a wheel, and beside it in a clone."""
    package = Path(__file__).parent
    packaged = package / "checkpoints"
    return packaged if packaged.is_dir() else package.parent / "checkpoints"


def home_folder() -> Path:
    chosen = os.environ.get("VIZ_TRANSFORMER_HOME")
    return Path(chosen) if chosen else platformdirs.user_data_path("viz-transformer", False)

"""What the browser asks for."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from viz_transformer.views.specs.base import Preset, Region


@dataclass(frozen=True)
class SaveRequest:
    figure: str
    format: str
    preset: Preset = "fit"
    part: Region | None = None  # of a matrix that is zoomed in


@dataclass(frozen=True)
class PageRequest:
    """What static/app.js sends."""

    parameters: dict[str, str] = field(default_factory=dict)  # the address
    form: dict[str, str] = field(default_factory=dict)  # the private controls
    action: str = ""  # a button that was pressed
    save: SaveRequest | None = None
    visitor: Annotated[str, Field(max_length=64)] = ""
    owner_key: str = ""
    browser_language: str = "en"

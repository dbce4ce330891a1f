"""The app's pages. Each is a package that defines `PAGE`, and none imports another."""

from importlib import import_module

from viz_transformer.errors import InputError
from viz_transformer.ui.components.page import Page
from viz_transformer.ui.parameters import PAGES


def load_page(name: str) -> Page:
    """A page is imported when it is first opened, so that the app starts quickly."""
    if name not in PAGES:
        raise InputError("errors.no_such_page", "page", page=name[:40], pages=", ".join(PAGES))
    return import_module(f"{__name__}.{name}").PAGE

"""`Result`: what each method of this package returns."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

# Long work calls this with (steps done, steps in all). It may raise to stop the work.
Progress = Callable[[int, int], None]


class Result:
    """Plain data, with no model in it, that saves itself and shows itself in a notebook."""

    kind: ClassVar[str]  # views/builders/explain/<kind>.py makes its pictures and its table
    model: str

    def save(self, path: str | Path, **options: Any) -> Path:
        """Write a figure as .png, .svg or .pdf, all figures as .html, or the numbers as .csv.

        The options are `lang`, `preset`, and `figure` to name another than the first.
        """
        from viz_transformer.views.export.results import save_result

        return save_result(self, Path(path), **options)

    def _repr_html_(self) -> str:
        """What Jupyter and Colab show."""
        from viz_transformer.views.export.results import result_html

        return result_html(self)

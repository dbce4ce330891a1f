"""A confusion matrix: counts, with a row for each true class and a column for each predicted."""

from dataclasses import dataclass

from viz_transformer.views.specs.matrix import Matrix


@dataclass(frozen=True, kw_only=True, eq=False)
class Confusion(Matrix):
    """Its labels are written out, since the names of classes often differ only at the end."""

    kind = "confusion"
    decimals: int = 0

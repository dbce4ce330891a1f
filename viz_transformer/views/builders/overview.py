"""Builds the overview of a stack's heads: as a layer × head grid, or ranked by a score."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from viz_transformer.analysis.heads import dominant_patterns, is_text
from viz_transformer.formatting import decimals_to_rank
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Floats, Photo, Trace
from viz_transformer.views.builders.attention import StackView
from viz_transformer.views.builders.captions import head_title
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.specs.base import Provenance
from viz_transformer.views.specs.colours import MASKED, Levels, Scale
from viz_transformer.views.specs.overview import REMOVED, Overview, Thumbnail
from viz_transformer.views.text import format_number

HeadIndex = tuple[int | Literal["mean"], int | Literal["mean"]]  # (layer, head)

BADGES = {
    "previous": "←",
    "next": "→",
    "self": "•",
    "first": "1",
    "special": "S",
    "duplicate": "D",
    "induction": "I",
}
RANKED_SHOWN = 25


@dataclass(frozen=True, eq=False)
class HeadGrid:
    """The thumbnails of a stack, which stay the same while the user moves from head to head."""

    levels: Mapping[HeadIndex, Levels]
    shape: tuple[int, int]  # (layers, heads)
    options: Selection
    badges: Mapping[tuple[int, int], str]
    ablated: frozenset[tuple[int, int]]
    removed: frozenset[HeadIndex]
    subtitle: Message
    source: Provenance
    scale: Scale
    backdrop: Photo | None
    notes: Sequence[Message]

    @classmethod
    def of(cls, trace: Trace, shown: StackView, options: Selection) -> Self:
        # From the model's own tokens, so that hiding or merging changes no badge.
        has_badges = not options.rollout and is_text(trace, shown.name)
        badges = dominant_patterns(trace.stack(shown.name), shown.name) if has_badges else {}
        small = shown.thumbnail_levels(options)
        levels: dict[HeadIndex, Levels] = {("mean", "mean"): small.model_mean}
        for layer, heads in enumerate(small.heads):
            levels |= {(layer, head): thumbnail for head, thumbnail in enumerate(heads)}
            levels[layer, "mean"] = small.layer_means[layer]
        removed = frozenset(p for p in levels if shown.is_removed(Selection(None, *p)))
        levels |= dict.fromkeys(removed, np.full_like(small.model_mean, MASKED))
        return cls(
            levels,
            shown.stack.weights.shape[:2],
            options,
            badges,
            shown.ablated,
            removed,
            shown.subtitle,
            Provenance(shown.model, shown.name),
            shown.thumbnail_scale(options),
            shown.backdrop,
            shown.overview_notes,
        )

    @property
    def nbytes(self) -> int:
        return sum(levels.nbytes for levels in self.levels.values())

    def by_layer(self, selection: Selection) -> tuple[Overview, list[HeadIndex | None]]:
        """The picture, and the head that each of its cells shows."""
        layers, heads = self.shape
        if selection.rollout:
            ranks: list[HeadIndex | None] = [(layer, "mean") for layer in range(layers)]
            captions: list[str] = [f"0–{layer}" for layer in range(layers)]
            return self.picture(ranks, selection, math.isqrt(layers - 1) + 1, captions), ranks
        places: list[HeadIndex | None] = []
        for layer in range(layers):
            places += [*((layer, head) for head in range(heads)), (layer, "mean")]
        places += [*[None] * heads, ("mean", "mean")]
        mean: Text = Message("picture.mean")
        picture = replace(
            self.picture(places, selection, heads + 1),
            row_labels=[*map(str, range(layers)), Message("picture.all")],
            column_labels=[*map(str, range(heads)), mean],
            row_title=Message("picture.layer_axis"),
            column_title=Message("picture.head_axis"),
        )
        return picture, places

    def by_score(
        self, selection: Selection, scores: Floats
    ) -> tuple[Overview, list[HeadIndex | None]]:
        """The heads with the highest of these (layer, head) scores."""
        best = np.argsort(-scores, axis=None, kind="stable").tolist()
        every = (divmod(index, scores.shape[1]) for index in best)
        present = [head for head in every if head not in self.removed and np.isfinite(scores[head])]
        heads = present[:RANKED_SHOWN]
        if not heads:
            return self.by_layer(selection)
        style = f".{decimals_to_rank(float(scores[head]) for head in heads)}f"
        captions = [f"{a}.{b} ({format_number(scores[a, b], style)})" for a, b in heads]
        places: list[HeadIndex | None] = [*heads]
        picture = self.picture(places, selection, math.isqrt(len(heads) - 1) + 1, captions)
        note = Message("picture.ranked", shown=len(heads), heads=len(present))
        return replace(picture, notes=[note, *picture.notes]), places

    def picture(
        self,
        places: list[HeadIndex | None],
        selection: Selection,
        per_row: int,
        captions: list[str] | None = None,
    ) -> Overview:
        thumbnails = [
            place and self.thumbnail(place, captions[index] if captions else "")
            for index, place in enumerate(places)
        ]
        chosen = (selection.layer, selection.head)
        total, pruned = math.prod(self.shape), sum(head != "mean" for _, head in self.removed)
        heads = Message("attention.all_heads", heads=total)
        if pruned:
            heads = Message("attention.heads_left", left=total - pruned, heads=total)
        present = [name for name in BADGES if name in self.badges.values()]
        legend = [(BADGES[name], Message(f"attention.sort_{name}")) for name in present]
        if self.removed.intersection(places):
            legend.append((REMOVED, Message("viewer.removed")))
        return Overview(
            title=Message("attention.all_depths") if selection.rollout else heads,
            subtitle=self.subtitle,
            source=self.source,
            notes=self.notes,
            legend=legend,
            backdrop=self.backdrop,
            levels=np.stack([self.levels[place or (0, 0)] for place in places]),
            thumbnails=thumbnails,
            per_row=per_row,
            scale=self.scale,
            selected=next((i for i, place in enumerate(places) if place == chosen), None),
        )

    def thumbnail(self, place: HeadIndex, caption: str) -> Thumbnail:
        layer, head = place
        name = head_title(Selection(layer=layer, head=head, rollout=self.options.rollout))
        if place in self.removed:
            return Thumbnail(Message("picture.removed", title=name), caption, removed=True)
        if layer == "mean" or head == "mean":
            return Thumbnail(name, caption)
        badge = BADGES.get(self.badges.get((layer, head), ""), "")
        return Thumbnail(name, caption, badge, (layer, head) in self.ablated)

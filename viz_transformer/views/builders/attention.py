"""Builds the picture of one attention head, or of a mean of heads, from a trace and a selection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from viz_transformer.analysis import default_head
from viz_transformer.analysis.heads import is_text
from viz_transformer.analysis.transforms import hide_tokens, kept_positions, merge_words, rollout
from viz_transformer.analysis.words import word_starts
from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.trace import Answer, Floats, Head, Photo, Stack, Trace, check_head
from viz_transformer.views.builders.captions import (
    head_names,
    head_title,
    hiding_note,
    stack_title,
    token_label,
)
from viz_transformer.views.builders.selection import Mean, Selection
from viz_transformer.views.builders.token_positions import TokenPositions
from viz_transformer.views.pooling import max_pool
from viz_transformer.views.specs.base import Picture, Provenance
from viz_transformer.views.specs.colours import Levels, Scale
from viz_transformer.views.specs.matrix import Matrix

THUMBNAIL_BYTES = 500_000  # for all thumbnails together
THUMBNAIL_SIDE = 96


def meaningful_answer(trace: Trace) -> Answer | None:
    """None for an untrained model, whose random weights also pick a class or a token."""
    return None if Message("hub.untrained") in trace.notes else trace.answer


def default_stack(trace: Trace) -> str:
    return "cross" if "cross" in trace.stacks else trace.stacks[0]


def heads_in_stack(heads: Sequence[Head], stack: str) -> frozenset[tuple[int, int]]:
    return frozenset((layer, head) for name, layer, head in heads if name == stack)


class Thumbnails(NamedTuple):
    heads: Levels  # (layer, head, height, width)
    layer_means: Levels
    model_mean: Levels


@dataclass(frozen=True, eq=False)
class StackView:
    """One stack of a trace after rollout, hiding and merging, with the notes that state those."""

    stack: Stack
    removed: frozenset[tuple[int, int]]  # the (layer, head) of each pruned head
    trace: Trace  # for its model, answer, image and audio: it has no stacks
    name: str
    ablated: frozenset[tuple[int, int]]
    notes: tuple[Message, ...]
    rows: TokenPositions
    columns: TokenPositions
    # These two are from the model's own tokens and weights, so no option changes them.
    text_head: tuple[int, int]
    answer_rows: Sequence[int]

    @classmethod
    def of(cls, trace: Trace, selection: Selection) -> Self:
        name = selection.stack or default_stack(trace)
        stack, notes = trace.stack(name), list(trace.notes)
        ablated, removed = heads_in_stack(trace.ablated, name), heads_in_stack(trace.removed, name)
        if trace.ablated:
            notes.append(Message("picture.heads_off", heads=head_names(trace)))
        if name == "cross" and stack.predicted:
            # Labelled with the token read, every alignment would look one row late.
            stack = replace(stack, queries=stack.predicted)
        if selection.norms:
            if selection.rollout:
                raise InputError("errors.rollout_of_norms", "norms")
            stack = replace(stack, weights=stack.weighted_by_norms())
            notes.append(Message("picture.norms"))
        if selection.rollout:
            if name == "cross":
                raise InputError("errors.rollout_of_cross", "rollout")
            stack = rollout(stack, ablated, removed)
            ablated = removed = frozenset()
        rows, columns = (
            TokenPositions.of("query", stack.queries),
            TokenPositions.of("key", stack.keys),
        )
        if selection.hide != "none":
            whole, kept = stack, kept_positions(stack, selection.hide, name == "cross")
            rows, columns = rows.keeping(kept[0]), columns.keeping(kept[1])
            stack = hide_tokens(stack, selection.hide, selection.renormalise, name == "cross")
            notes.append(hiding_note(whole, stack, selection))
        if selection.words:
            rows = rows.merged(word_starts(stack.queries))
            columns = columns.merged(word_starts(stack.keys))
            stack = merge_words(stack)
            notes.append(Message("picture.merged"))
        # Without the weights of the other stacks, which this must not keep in memory.
        summary = replace(trace, by_stack={}, internals={})
        read = default_head.answer_rows(trace, name, meaningful_answer(trace))
        head = default_head.choose_head(trace, name, read) if is_text(trace, name) else (0, 0)
        return cls(stack, removed, summary, name, ablated, tuple(notes), rows, columns, head, read)

    @property
    def model(self) -> str:
        return self.trace.model

    @property
    def views(self) -> dict[str, Message]:
        return {view: Message(f"attention.view_{view}") for view in ("heatmap", "lines", "text")}

    @property
    def backdrop(self) -> Photo | None:
        return None

    @property
    def subtitle(self) -> Message:
        return Message("picture.subtitle", stack=stack_title(self.name), model=self.model)

    @property
    def overview_notes(self) -> list[Message]:
        return []

    @property
    def faint_lines(self) -> Message:
        return Message("picture.faint_lines")

    def source(self, selection: Selection) -> Provenance:
        return Provenance(self.model, self.name, selection.layer, selection.head)

    @property
    def nbytes(self) -> int:
        return self.stack.weights.nbytes

    @cached_property
    def head_counts(self) -> Floats:
        """For each layer, the heads that pruning has left."""
        layers, heads = self.stack.weights.shape[:2]
        pruned = np.bincount([layer for layer, _ in self.removed], minlength=layers)
        return (heads - pruned).astype(np.float32)

    def mean_of_heads(self, weights: Floats) -> Floats:
        """(layer, head, row, column) → (layer, row, column). A removed head's weights are 0."""
        return weights.sum(axis=1) / np.maximum(self.head_counts, 1)[:, None, None]

    def mean_of_layers(self, means: Floats) -> Floats:
        """Every head counts the same, so a layer counts by its heads."""
        return np.tensordot(self.head_counts / max(self.head_counts.sum(), 1), means, 1)

    def values(
        self, selection: Selection, rows: slice = np.s_[:], columns: slice = np.s_[:]
    ) -> Floats:
        """(query, key) for a resolved selection. Only these rows and columns are read."""
        weights = self.stack.weights[..., rows, columns]
        layer, head = selection.layer, selection.head
        if not isinstance(layer, int):
            return self.mean_of_layers(self.mean_of_heads(weights))
        if head == "mean":
            return weights[layer].sum(axis=0) / max(self.head_counts[layer], 1)
        return weights[layer, head]

    def is_removed(self, selection: Selection) -> bool:
        layer, head = selection.layer, selection.head
        if head != "mean":
            return (layer, head) in self.removed
        return not (self.head_counts[layer] if isinstance(layer, int) else self.head_counts.any())

    @cached_property
    def thumbnail_side(self) -> int:
        layers, heads = self.stack.weights.shape[:2]
        return min(THUMBNAIL_SIDE, int((THUMBNAIL_BYTES / ((layers + 1) * (heads + 1))) ** 0.5))

    @cached_property
    def thumbnails(self) -> Floats:
        """(layer, head, height, width)"""
        return max_pool(self.stack.weights, self.thumbnail_side)

    def thumbnail_scale(self, selection: Selection) -> Scale:
        return weight_scale(selection)

    def thumbnail_query(self, selection: Selection) -> int | None:
        """The query that the thumbnails show, if they show only one."""
        return None

    def thumbnail_levels(self, selection: Selection) -> Thumbnails:
        scale, side = self.thumbnail_scale(selection), self.thumbnail_side
        masks, means = max_pool(self.stack.mask, side), self.mean_of_heads(self.stack.weights)
        return Thumbnails(
            scale.levels(self.thumbnails, masks[:, None]),
            scale.levels(max_pool(means, side), masks),
            scale.levels(max_pool(self.mean_of_layers(means), side), masks.any(axis=0)),
        )

    @cached_property
    def default_head(self) -> tuple[int, int | Mean]:
        """The one shown until the user picks another."""
        return self.text_head

    def resolve(self, selection: Selection) -> Selection:
        """The selection with defaults in place of None, checked against this stack's shape."""
        layer, head = selection.layer, selection.head
        if layer is None and selection.rollout:
            layer = len(self.stack.weights) - 1
        elif layer is None and head is None:
            layer, head = self.default_head
        if layer == "mean" or (layer is None and head == "mean"):
            layer = head = "mean"
        elif head is None or selection.rollout:
            head = "mean"
        layer = layer or 0
        numbers = [None if index == "mean" else index for index in (layer, head)]
        check_head({self.name: self.stack.weights.shape[:2]}, self.name, *numbers)
        self.marked(selection)
        view = selection.view if selection.view in self.views else "heatmap"
        return replace(selection, stack=self.name, layer=layer, head=head, view=view)

    def marked(self, selection: Selection) -> tuple[int | None, int | None]:
        """The row and the column of `stack` that show the selection's query and key."""
        query, key = selection.query, selection.key
        return (
            None if query is None else self.rows.index(query),
            None if key is None else self.columns.index(key),
        )

    def title(self, selection: Selection) -> Message:
        title = head_title(selection)
        return Message("picture.removed", title=title) if self.is_removed(selection) else title

    def head_notes(self, selection: Selection) -> list[Message]:
        notes = list(self.notes)
        if self.is_removed(selection):
            notes.append(Message("picture.this_head_removed"))
        elif self.removed and selection.head == "mean":
            notes.append(Message("picture.mean_of_remaining"))
        elif (selection.layer, selection.head) in self.ablated:
            notes.append(Message("picture.this_head_off"))
        return notes

    def axis_titles(self) -> tuple[Message, Message]:
        side = "cross" if self.name == "cross" else "self"
        return Message(f"picture.{side}_rows"), Message(f"picture.{side}_columns")

    def picture(self, selection: Selection) -> Picture:
        """One head, in the form that suits its keys."""
        return self.matrix(selection)

    def matrix(self, selection: Selection) -> Matrix:
        selection = self.resolve(selection)
        layer, values, notes = selection.layer, self.values(selection), self.head_notes(selection)
        masks = self.stack.mask
        mask = np.asarray(masks[layer] if isinstance(layer, int) else masks.any(axis=0))
        removed = self.is_removed(selection)
        if selection.view == "lines":
            notes.append(self.faint_lines)
        row, column = self.marked(selection)
        if row is None and selection.view == "text":
            row = self.most_peaked_row(values) if self.answer_row is None else self.answer_row
        row_title, column_title = self.axis_titles()
        return Matrix(
            title=self.title(selection),
            subtitle=self.subtitle,
            source=self.source(selection),
            notes=notes,
            values=values,
            mask=np.zeros_like(mask) if removed else mask,
            removed=removed,
            rows=self.rows.axis(self.stack.queries, row_title),
            columns=self.columns.axis(self.stack.keys, column_title),
            scale=weight_scale(selection),
            view="heatmap" if selection.view == "matrix" else selection.view,
            row=row,
            column=column,
        )

    def caption(self, selection: Selection, can_link: bool = True) -> Message:
        """How to read the picture."""
        what = Message(
            "attention.read_rollout" if selection.rollout else f"attention.is_{self.name}"
        )
        if (row := self.answer_row) is not None and not selection.rollout:
            is_sure = self.trace.answer and self.trace.answer.task != "classification"
            key = "attention.answer_row" if is_sure else "attention.class_row"
            what = Message(key, what=what, token=token_label(self.stack.queries[row]))
        silent = selection.view != "text" and not can_link
        how = "" if silent else Message(f"attention.read_{selection.view}")
        return Message("attention.caption", what=what, how=how)

    @property
    def answer_row(self) -> int | None:
        """The row that the answer is read from, if there is just one and it is shown."""
        rows = [i for i, row in enumerate(self.rows.shown) if row[-1] in self.answer_rows]
        return rows[0] if rows and len(self.answer_rows) == 1 else None

    def most_peaked_row(self, values: Floats) -> int:
        """The query with the largest weight on a word. Not the first, which a causal mask fixes."""
        words = np.array([token.label.isalnum() for token in self.stack.keys])
        strengths = (values * words).max(axis=-1)
        return int(strengths[1:].argmax()) + 1 if len(strengths) > 1 else 0


def weight_scale(selection: Selection) -> Scale:
    label = Message("picture.weight_boosted" if selection.boost else "picture.weight")
    return Scale(label, square_root=bool(selection.boost))

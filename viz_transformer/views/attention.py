"""From a trace and a selection to pictures: one head large, or the difference of two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from viz_transformer.analysis.difference import matching_positions
from viz_transformer.analysis.simplify import hide_tokens, merge_words, rollout
from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.trace import Answer, Floats, Stack, Token, Trace, check_head
from viz_transformer.views.colours import Scale
from viz_transformer.views.pictures import Axis, Matrix
from viz_transformer.views.pooling import shrink
from viz_transformer.views.selection import Selection

THUMBNAIL_BYTES = 500_000  # for all thumbnails together
THUMBNAIL_SIDE = 96
LEAST_REACH = 0.1  # of a difference's scale, so that a change of 0.001 does not look dramatic


def token_label(token: Token) -> str:
    """As on a picture: play -ing, and 龘<unk> for what the model cannot read."""
    if token.unknown:
        return token.label if token.label.startswith("<unk>") else f"{token.label}<unk>"
    is_piece = token.continues and token.text and not token.spelt
    return f"-{token.label}" if is_piece else token.label


def token_axis(tokens: Sequence[Token], title: Message) -> Axis:
    return Axis([token_label(token) for token in tokens], title)


def meaningful_answer(trace: Trace) -> Answer | None:
    """Random weights also pick a class or a token, but that is no answer."""
    return None if Message("hub.untrained") in trace.notes else trace.answer


def default_stack(trace: Trace) -> str:
    return "cross" if "cross" in trace.stacks else trace.stacks[0]


@dataclass(frozen=True, eq=False)
class ShownStack:
    """One stack of a trace after the selection's options, with all that must be said about it."""

    model: str
    name: str
    stack: Stack
    off: frozenset[tuple[int, int]]
    notes: tuple[Message, ...]

    @classmethod
    def of(cls, trace: Trace, selection: Selection) -> Self:
        name = selection.stack or default_stack(trace)
        stack, notes = trace.stack(name), list(trace.notes)
        off = [(head.layer, head.head) for head in trace.ablated if head.stack == name]
        if trace.ablated:
            notes.append(Message("picture.heads_off", heads=head_names(trace)))
        if name == "cross":
            # Labelled with the token read, every alignment would look one row late.
            stack = replace(stack, queries=stack.predicted)
        if selection.rollout:
            if name == "cross":
                raise InputError("errors.rollout_of_cross", "rollout")
            stack, off = rollout(stack, off), []
        if selection.hide != "none":
            whole = stack
            stack = hide_tokens(stack, selection.hide, selection.renormalise, name == "cross")
            notes.append(hiding_note(whole, stack, selection))
        if selection.words:
            stack = merge_words(stack)
            notes.append(Message("picture.merged"))
        return cls(trace.model, name, stack, frozenset(off), tuple(notes))

    @property
    def subtitle(self) -> Message:
        return Message("picture.subtitle", stack=stack_title(self.name), model=self.model)

    @property
    def nbytes(self) -> int:
        return self.stack.weights.nbytes

    @cached_property
    def layer_means(self) -> Floats:
        return self.stack.weights.mean(axis=1)

    @cached_property
    def thumbnail_side(self) -> int:
        layers, heads = self.stack.weights.shape[:2]
        return min(THUMBNAIL_SIDE, int((THUMBNAIL_BYTES / ((layers + 1) * (heads + 1))) ** 0.5))

    @cached_property
    def thumbnails(self) -> Floats:
        """(layer, head, height, width)"""
        return shrink(self.stack.weights, self.thumbnail_side)

    @cached_property
    def clearest_head(self) -> tuple[int, int]:
        """The head that singles out the most different keys."""
        thumbnails = self.thumbnails
        if self.name == "cross":
            # Only where the later layers agree. An early head often looks at the source of the
            # token just read, which as a first picture would seem to be one row late.
            agreed = thumbnails[len(thumbnails) // 2 :].mean(axis=(0, 1))
            counts = agreed / np.maximum(agreed.max(axis=0), 1e-9)
        else:
            counts = 1 - np.eye(*thumbnails.shape[-2:])  # not a query's own key
        clarity = (thumbnails * counts.astype(np.float32)).max(axis=-2).mean(axis=-1)
        layer, head = np.unravel_index(clarity.argmax(), clarity.shape)
        return int(layer), int(head)

    def resolve(self, selection: Selection) -> Selection:
        """The selection with its open choices made, once it is known to exist here."""
        layer, head = selection.layer, selection.head
        if layer is None and selection.rollout:
            layer = len(self.stack.weights) - 1
        elif layer is None and head is None:
            layer, head = self.clearest_head
        if layer == "mean" or (layer is None and head == "mean"):
            layer = head = "mean"
        elif head is None or selection.rollout:
            head = "mean"
        layer = layer or 0
        numbers = [None if index == "mean" else index for index in (layer, head)]
        check_head({self.name: self.stack.weights.shape[:2]}, self.name, *numbers)
        for name, index, tokens in (
            ("query", selection.query, self.stack.queries),
            ("key", selection.key, self.stack.keys),
        ):
            if index is not None and index >= len(tokens):
                last = len(tokens) - 1
                raise InputError("errors.no_such_token", name, name=name, index=index, last=last)
        return replace(selection, stack=self.name, layer=layer, head=head)

    def matrix(self, selection: Selection) -> Matrix:
        selection = self.resolve(selection)
        layer, head, notes = selection.layer, selection.head, list(self.notes)
        if isinstance(layer, int):
            values = self.layer_means[layer] if head == "mean" else self.stack.weights[layer, head]
            mask = self.stack.mask[layer]
        else:
            values, mask = self.layer_means.mean(axis=0), self.stack.mask.any(axis=0)
        if (layer, head) in self.off:
            notes.append(Message("picture.this_head_off"))
        if selection.view == "lines":
            notes.append(Message("picture.faint_lines"))
        row = selection.query
        if row is None and selection.view == "text":
            row = self.most_decided_row(values)
        side = "cross" if self.name == "cross" else "self"
        return Matrix(
            title=head_title(selection),
            subtitle=self.subtitle,
            notes=notes,
            values=values,
            mask=mask,
            rows=token_axis(self.stack.queries, Message(f"picture.{side}_rows")),
            columns=token_axis(self.stack.keys, Message(f"picture.{side}_columns")),
            scale=weight_scale(selection),
            view=selection.view,
            row=row,
            column=selection.key,
        )

    def caption(self, selection: Selection, can_link: bool = True) -> Message:
        """How to read the picture."""
        what = "attention.read_rollout" if selection.rollout else f"attention.is_{self.name}"
        silent = selection.view != "text" and not can_link
        how = "" if silent else Message(f"attention.read_{selection.view}")
        return Message("attention.caption", what=Message(what), how=how)

    def most_decided_row(self, values: Floats) -> int:
        """The query that looks hardest at a word, not counting a decoder's forced first row."""
        words = np.array([token.label.isalnum() for token in self.stack.keys])
        strengths = (values * words).max(axis=-1)
        return int(strengths[1:].argmax()) + 1 if len(strengths) > 1 else 0


def hiding_note(whole: Stack, rest: Stack, selection: Selection) -> Message:
    if whole.mask.shape == rest.mask.shape:
        return Message("picture.nothing_to_hide")
    rows = Message("picture.renormalised" if selection.renormalise else "picture.not_one")
    return Message(f"picture.hidden_{selection.hide}", rows=rows)


def weight_scale(selection: Selection) -> Scale:
    label = Message("picture.weight_boosted" if selection.boost else "picture.weight")
    return Scale(label, square_root=selection.boost)


def stack_title(name: str) -> Message:
    return Message(f"picture.stack_{name}")


def head_title(selection: Selection) -> Message:
    if selection.layer == "mean":
        return Message("picture.rollout_mean" if selection.rollout else "picture.model_mean")
    if selection.rollout:
        return Message("picture.rollout", layer=selection.layer)
    if selection.head == "mean":
        return Message("picture.layer_mean", layer=selection.layer)
    return Message("picture.head", layer=selection.layer, head=selection.head)


def head_names(trace: Trace, most: int = 8) -> str:
    several = len(trace.stacks) > 1
    names = [f"{f'{stack} ' * several}{layer}.{head}" for stack, layer, head in trace.ablated]
    return ", ".join(names[:most]) + (f" … ({len(names)})" if len(names) > most else "")


def difference(first: ShownStack, second: ShownStack, a: Matrix, b: Matrix) -> Matrix:
    """b − a, between the tokens that the two have in common."""
    rows_a, rows_b = matching_positions(first.stack.queries, second.stack.queries)
    columns_a, columns_b = matching_positions(first.stack.keys, second.stack.keys)
    if not rows_a or not columns_a:
        raise InputError("errors.nothing_in_common")
    in_a, in_b = np.ix_(rows_a, columns_a), np.ix_(rows_b, columns_b)
    values = b.values[in_b] - a.values[in_a]
    notes = list(dict.fromkeys([*first.notes, *second.notes]))
    if not values.shape == a.values.shape == b.values.shape:
        notes.append(Message("picture.shared_tokens_only"))
    sides = first.subtitle
    if second.subtitle != sides:
        sides = Message("picture.sides", a=sides, b=second.subtitle)
    assert a.mask is not None and b.mask is not None
    return Matrix(
        title=Message("picture.difference"),
        subtitle=Message("picture.subtitle", stack=a.title, model=sides),
        notes=notes,
        values=values,
        mask=a.mask[in_a] | b.mask[in_b],
        rows=replace(a.rows, labels=[a.rows.labels[i] for i in rows_a]),
        columns=replace(a.columns, labels=[a.columns.labels[i] for i in columns_a]),
        scale=Scale.around_zero(
            [np.abs(values).max(), LEAST_REACH], Message("picture.weight_change")
        ),
    )

"""Builds overlays on an image from a stack whose keys are its patches."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from viz_transformer.strings import Message, Text
from viz_transformer.trace import Floats, Photo
from viz_transformer.views.builders.attention import meaningful_answer
from viz_transformer.views.builders.media.base import MediaStackView, per_head_scale, percent
from viz_transformer.views.builders.selection import Mean, Selection
from viz_transformer.views.specs.base import Picture
from viz_transformer.views.specs.media import Detection, Overlay


@dataclass(frozen=True, eq=False)
class ImageStackView(MediaStackView):
    """The keys are an image's patches, and perhaps [CLS] and registers."""

    ramp = "glow"

    @property
    def views(self) -> dict[str, Message]:
        return {"heatmap": Message("overlay.view_photo"), "matrix": Message("overlay.view_matrix")}

    @property
    def backdrop(self) -> Photo:
        assert self.trace.photo
        return self.trace.photo

    @cached_property
    def patch_keys(self) -> NDArray[np.intp]:
        """(row, column) → key"""
        keys = np.zeros((self.backdrop.rows, self.backdrop.columns), np.intp)
        for index, token in enumerate(self.stack.keys):
            if token.patch:
                keys[token.patch] = index
        return keys

    @cached_property
    def detections(self) -> list[Detection]:
        """The most probable first."""
        answer = meaningful_answer(self.trace)
        return [
            Detection(f"{each.text} {percent(each.probability)}", each.box, each.query)
            for each in sorted(answer.outcomes if answer else (), key=lambda o: -o.probability)
            if each.box and each.query is not None
        ]

    @cached_property
    def first_query(self) -> int:
        """[CLS], or the most probable box's query, or the patch in the middle of that box."""
        if self.name == "cross":
            return self.detections[0].query if self.detections else 0
        if not self.stack.queries[0].patch:
            return 0
        box = np.reshape(self.detections[0].box if self.detections else (0, 0, 1, 1), (2, 2))
        (start, end), shape = np.reshape(self.backdrop.covered, (2, 2)), self.patch_keys.shape
        x, y = (box.mean(axis=0) - start) / (end - start)  # the grid may overhang the image
        row, column = np.clip(np.multiply((y, x), shape).astype(int), 0, np.subtract(shape, 1))
        return int(self.patch_keys[row, column])

    def query_of(self, selection: Selection) -> int:
        return self.first_query if selection.query is None else selection.query

    def thumbnail_query(self, selection: Selection) -> int | None:
        return self.query_of(selection)

    def thumbnail_weights(self, selection: Selection) -> Floats:
        return self.stack.weights[:, :, self.query_of(selection)][..., self.patch_keys]

    @cached_property
    def default_head(self) -> tuple[int, int | Mean]:
        """Of the later heads, the one whose weight most forms regions rather than specks."""
        if self.name == "cross" or self.stack.queries[0].patch:
            return len(self.stack.weights) - 1, "mean"  # each head of a detector sees only part
        first = len(self.stack.weights) * 2 // 3
        maps = self.thumbnail_weights(Selection())[first:]
        excess = maps - maps.mean(axis=(-2, -1), keepdims=True)
        down, across = excess[..., 1:, :] * excess[..., :-1, :], excess[..., 1:] * excess[..., :-1]
        alike = down.sum(axis=(-2, -1)) + across.sum(axis=(-2, -1))
        spread = np.maximum((excess**2).sum(axis=(-2, -1)), 1e-30)
        clarity = alike / spread * maps.sum(axis=(-2, -1))
        layer, head = np.unravel_index(clarity.argmax(), clarity.shape)
        return first + int(layer), int(head)

    def resolve(self, selection: Selection) -> Selection:
        if selection.boost is None and self.name == "cross":
            selection = replace(selection, boost=True)  # one corner would outshine the other three
        return super().resolve(selection)

    def axis_titles(self) -> tuple[Message, Message]:
        rows = "overlay.object_rows" if self.name == "cross" else "overlay.patch_rows"
        return Message(rows), Message("overlay.patch_columns")

    def picture(self, selection: Selection) -> Picture:
        if selection.view == "matrix":
            return self.matrix(selection)
        selection = self.resolve(selection)
        query = self.query_of(selection)
        row = self.values(selection, np.s_[query : query + 1])[0]
        values, notes = row[self.patch_keys], self.head_notes(selection)
        if self.is_removed(selection):
            values = np.full_like(values, np.nan)
        elif note := self.non_patch_note(row):
            notes.append(note)
        heading = "overlay.flows" if selection.rollout else "overlay.looks"
        return Overlay(
            title=self.title(selection),
            subtitle=self.subtitle,
            source=self.source(selection),
            notes=notes,
            backdrop=self.backdrop,
            values=values,
            scale=per_head_scale(values, selection, self.ramp),
            heading=Message(heading, query=self.query_name(query)),
            query=query,
            patch_queries=() if self.name == "cross" else self.patch_keys.ravel().tolist(),
            detections=self.detections if self.name == "cross" else (),
        )

    def query_name(self, query: int) -> Text:
        token = self.stack.queries[query]
        if token.patch:
            return Message("overlay.patch", row=token.patch[0], column=token.patch[1])
        if self.name != "cross":
            return token.label
        found = next((each.label for each in self.detections if each.query == query), None)
        return Message("overlay.object", query=query, found=found or Message("overlay.no_object"))

    def non_patch_note(self, row: Floats) -> Message | None:
        """States the weight on [CLS] and the registers, which the image cannot show."""
        added = [index for index, key in enumerate(self.stack.keys) if not key.patch]
        if not added:
            return None
        first, *registers = added
        shares = {"share": percent(row[first]), "token": self.stack.keys[first].label}
        if not registers:
            return Message("overlay.on_token", **shares)
        return Message("overlay.on_registers", **shares, registers=percent(row[registers].sum()))

    def caption(self, selection: Selection, can_link: bool = True) -> Message:
        if selection.view == "matrix":
            return Message("overlay.read_patch_matrix")
        what = Message("overlay.read_rollout" if selection.rollout else "overlay.read_photo")
        how = "overlay.click_patch" if can_link else "overlay.one_query"
        how = "overlay.click_box" if self.name == "cross" else how
        return Message("attention.caption", what=what, how=Message(how))

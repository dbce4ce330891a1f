"""Builds pictures on a time axis from a stack whose keys are audio frames."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viz_transformer.strings import Message
from viz_transformer.trace import Floats, Sound
from viz_transformer.views.builders.captions import token_axis
from viz_transformer.views.builders.media.base import MediaStackView, per_head_scale, percent
from viz_transformer.views.builders.selection import Mean, Selection
from viz_transformer.views.specs.base import Picture
from viz_transformer.views.specs.colours import Levels, Scale
from viz_transformer.views.specs.media import Timeline


@dataclass(frozen=True, eq=False)
class AudioStackView(MediaStackView):
    """The keys are audio frames. The input fills the first of them, and padding the rest."""

    @property
    def views(self) -> dict[str, Message]:
        return {"heatmap": Message("overlay.view_clip"), "matrix": Message("overlay.view_padded")}

    @property
    def sound(self) -> Sound:
        assert self.trace.sound
        return self.trace.sound

    @property
    def step(self) -> float:
        return self.stack.keys[1].seconds or 0.0

    @property
    def unpadded(self) -> tuple[slice, slice]:
        """The rows and columns that are not padding."""
        frames = slice(self.sound.positions)
        return slice(None) if self.name == "cross" else frames, frames

    @cached_property
    def spectrogram(self) -> Levels:
        """One column for each of the unpadded positions."""
        frames, positions = self.sound.spectrogram[::-1], self.sound.positions
        columns = frames[:, np.arange(positions) * frames.shape[1] // positions]
        low, high = float(columns.min()), float(columns.max())
        return Scale(low=low, high=max(high, low + 1e-6)).levels(columns)

    def thumbnail_weights(self, selection: Selection) -> Floats:
        return self.stack.weights[..., *self.unpadded]

    @cached_property
    def default_head(self) -> tuple[int, int | Mean]:
        """The head that best follows the speech: later in time from word to word."""
        words = [i for i, token in enumerate(self.stack.queries) if not token.special]
        if self.name != "cross" or len(words) < 2:
            return len(self.stack.weights) - 1, "mean"
        weights = self.thumbnail_weights(Selection())[:, :, words]
        onward = (np.diff(weights.argmax(axis=-1)) > 0).mean(axis=-1)
        # Only where the last layer agrees: an early head may attend to the token just read.
        clarity = np.sqrt(weights * weights[-1].mean(axis=0)).sum(axis=(-2, -1)) * onward
        layer, head = np.unravel_index(clarity.argmax(), clarity.shape)
        return int(layer), int(head)

    def axis_titles(self) -> tuple[Message, Message]:
        rows = "picture.cross_rows" if self.name == "cross" else "overlay.time_rows"
        return Message(rows), Message("overlay.time_columns")

    def picture(self, selection: Selection) -> Picture:
        selection = self.resolve(selection)
        padded, length = selection.view == "matrix", self.sound.positions
        values = self.values(selection, *(np.s_[:, :] if padded else self.unpadded))
        rows, columns = values.shape
        notes, removed = self.head_notes(selection), self.is_removed(selection)
        if length < len(self.stack.keys) and not removed:
            share = percent(max(0, 1 - values[self.unpadded].sum(axis=-1).mean()))
            note = "overlay.padding_shown" if padded else "overlay.padding_cut"
            notes.append(Message(note, seconds=self.sound.seconds, share=share))
        row_title, column_title = self.axis_titles()
        row = selection.query
        if row is None and self.name == "cross" and not removed:
            row = self.middle_word()
        return Timeline(
            title=self.title(selection),
            subtitle=self.subtitle,
            source=self.source(selection),
            notes=notes,
            values=values,
            mask=np.zeros(values.shape, np.bool_) if removed else None,
            removed=removed,
            rows=token_axis(self.stack.queries[:rows], row_title),
            columns=token_axis(self.stack.keys[:columns], column_title),
            scale=per_head_scale(values, selection),
            row=row if row is not None and row < rows else None,
            column=selection.key if selection.key in range(columns) else None,
            spectrogram=np.pad(self.spectrogram, ((0, 0), (0, columns - length))),
            peaks=np.stack([values.argmax(1) * self.step, values.max(1)], 1).astype(np.float32),
            step=self.step,
            row_start=None if self.name == "cross" else 0.0,
        )

    def middle_word(self) -> int | None:
        words = [i for i, token in enumerate(self.stack.queries) if token.label.isalnum()]
        return words[len(words) // 2] if words else None

    def caption(self, selection: Selection, can_link: bool = True) -> Message:
        return Message("overlay.read_speech" if self.name == "cross" else "overlay.read_sound")

"""`Report`: a model's scores on a whole file, with its prediction for every row."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from viz_transformer.decoding.settings import Settings
from viz_transformer.errors import InputError
from viz_transformer.explain import report_rows as rows_of
from viz_transformer.explain.report_data import EvalSet, eval_set
from viz_transformer.explain.report_rows import NO_ENTITY, Fields, Prediction
from viz_transformer.explain.result import Progress, Result
from viz_transformer.models.base import Model
from viz_transformer.models.fast_linear import with_fast_linear
from viz_transformer.models.smaller import check_text_model
from viz_transformer.strings import Message, Text
from viz_transformer.tasks.base import Evaluation
from viz_transformer.tasks.iob import entity_spans
from viz_transformer.tasks.tokenization import IdArray
from viz_transformer.trace import Floats
from viz_transformer.training.evaluation import Evaluator, model_for_task
from viz_transformer.training.label_matching import relabelled

ROWS_SHOWN = 10  # in a notebook
TRANSLATED_AT_ONCE = 96  # sentences; their key/value cache is most of the memory

# What a row's `score` is, by task. A class is simply right or wrong.
MEASURES = {
    **{"multi_label": "f1", "tagging": "f1", "question_answering": "f1"},
    **{"translation": "chrf", "regression": "error"},
    **dict.fromkeys(["language_model", "chat", "fill_mask"], "perplexity"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Report(Result):
    kind = "report"
    model: str
    task: str
    data: Text  # the name of the file or set
    examples: int  # how many were given, with any that were left out
    scores: dict[str, float]  # the task's metrics, the main one first, and the loss
    rows: Sequence[Prediction]  # in the file's order
    # The model's classes or entity types, then any that only the file has.
    labels: tuple[str, ...] = ()
    probabilities: Floats | None = None  # (row, the model's class)
    notes: tuple[Message, ...] = ()
    seconds: float = 0.0  # that a translator took to generate

    @property
    def measure(self) -> str:
        return MEASURES.get(self.task, "")

    @property
    def lower_is_better(self) -> bool:
        return self.measure in ("error", "perplexity")

    @cached_property
    def confusion(self) -> NDArray[np.int64] | None:
        """(expected, predicted) counts in the order of `labels`, for classes and entities."""
        if not any(row.cells for row in self.rows):
            return None
        index = {label: number for number, label in enumerate(self.labels)}
        counts = np.zeros((len(self.labels), len(self.labels)), np.int64)
        for row in self.rows:
            for expected, predicted in row.cells:
                counts[index[expected], index[predicted]] += 1
        return counts

    def worst_first(self) -> list[Prediction]:
        """The surest mistakes, down to the surest right answers. Or else the worst scores first."""

        def quality(row: Any) -> float:
            if row.correct is None:
                return -row.score if self.lower_is_better else row.score
            return 1 + row.probability if row.correct else -row.probability

        return sorted(self.rows, key=quality)

    def _repr_html_(self) -> str:
        """The figures, and under them the worst rows."""
        from tabulate import tabulate

        names = [
            "number",
            "text",
            "expected",
            "predicted",
            "score" if self.measure else "probability",
        ]
        rows = [[getattr(row, name) for name in names] for row in self.worst_first()[:ROWS_SHOWN]]
        table = tabulate(rows, names, "html", floatfmt=".3g", disable_numparse=[1, 2, 3])
        return super()._repr_html_() + table

    def __repr__(self) -> str:
        scores = ", ".join(f"{name}={value:.4g}" for name, value in self.scores.items())
        return f"Report({self.model!r}, rows={len(self.rows)}, {scores})"


def evaluate(
    model: Model, data: Any, beams: int = 1, progress: Progress | None = None, **options: Any
) -> Report:
    """See `Model.evaluate`."""
    Settings(beams)
    if beams != 1 and not model.task.is_seq2seq:
        raise InputError("report.no_beams", "beams", model=model.info.name)
    check_text_model(model).check_has_answer()
    chosen = eval_set(model, data, **options)
    if data is None and not options.get("run") and not chosen.fits(model):
        raise InputError("report.nothing_fits", "data", model=model.info.name)
    return Reporter(model, chosen, progress).report(beams)


class Reporter:
    """Runs the model once over the examples, a batch at a time, and keeps no activations.

    A translator's pass gives its loss. It then generates, as often as a report is asked for.
    """

    def __init__(self, model: Model, data: EvalSet, progress: Progress | None = None) -> None:
        self.model = model_for_task(model, data.examples[0].task)
        self.task, self.name, self.progress = self.model.task, data.name, progress
        examples, matched = relabelled(data.examples, self.task.labels)
        numbered = list(replace(data, examples=examples).numbered())
        self.numbers = {id(example): number for number, example in numbered}
        self.count = len(set(self.numbers.values()))
        fast = self.model.with_network(with_fast_linear(self.model.network))
        self.evaluator = Evaluator(fast, [example for _, example in numbered])
        self.notes = (*data.notes, *matched, *self.evaluator.notes)
        self.notes += model.info.notes if model.info.languages else ()

        # These run in step with the evaluator's rows, of which a long example may have several.
        self.examples: list[Any] = self.evaluator.data.examples
        self.rows = self.evaluator.rows
        self.predictions: dict[int, Prediction] = {}
        self.best_scores: dict[int, float] = {}  # of a passage's windows, by the first one
        self.probabilities = None
        if self.task.model_task == "classification" and self.task.name != "regression":
            self.probabilities = np.empty((len(self.rows), len(self.task.labels)), np.float32)
        # Generating a translation takes about three times as long as reading it.
        self.done, self.passes = 0, 4 if self.task.is_seq2seq else 1
        self.total = self.passes * sum(row.size for row in self.rows)
        self.loss, self.decided = self.evaluator.forward(self.rows, self.watch)

    def advance(self, tokens: int) -> None:
        self.done += tokens
        if self.progress:
            self.progress(self.done, self.total)

    def watch(self, index: int, logits: Tensor, chosen: IdArray) -> None:
        if self.task.name == "question_answering":
            self.read_window(index, logits)
        elif not self.task.is_seq2seq:
            self.keep(index, self.fields(index, logits, chosen))
        self.advance(self.rows[index].size)

    def fields(self, index: int, logits: Tensor, chosen: IdArray) -> Fields:
        task, example = self.task, self.examples[index]
        if task.scores_vocabulary:
            return rows_of.token_fields(self.model, self.rows[index], logits)
        if task.name == "tagging":
            return rows_of.entity_fields(self.model, example, logits, chosen)
        if self.probabilities is None:
            return rows_of.score_fields(example, logits)
        chances = self.probabilities[index] = task.log_probabilities(logits[0]).exp().numpy()
        if task.name == "multi_label":
            return rows_of.label_set_fields(task.labels, example, chances, chosen)
        return rows_of.class_fields(task.labels, example, chances, chosen[0])

    def keep(self, index: int, fields: Fields) -> None:
        example = self.examples[index]
        has_windows = self.task.scores_vocabulary and len(self.rows) > len(self.numbers)
        number = index + 1 if has_windows else self.numbers[id(example)]
        given = {"text": example.text, "pair": getattr(example, "pair", "")}
        self.predictions[index] = Prediction(number, **given | fields)

    def read_window(self, index: int, logits: Tensor) -> None:
        """A question's row has the best answer that any window of its passage has given so far."""
        example, first = self.examples[index], index
        while first and self.examples[first - 1] is example:
            first -= 1
        found = rows_of.window_answer(self.model, example, index - first, logits)
        if found is None and index == first:
            found = 0.0, self.model.answers([self.task.model_input(example)])[0]
        if found and (first not in self.best_scores or found[0] > self.best_scores[first]):
            self.best_scores[first] = found[0]
            self.keep(first, rows_of.answer_fields(example, found[1]))

    def translate(self, beams: int) -> float:
        """Returns the seconds that generating took."""
        order = sorted(range(len(self.rows)), key=lambda index: -len(self.rows[index].inputs))
        self.done, seconds = self.total // self.passes, 0.0
        for start in range(0, len(order), TRANSLATED_AT_ONCE):
            chosen, began = order[start : start + TRANSLATED_AT_ONCE], time.perf_counter()
            outputs = self.model.predict([self.examples[index].text for index in chosen], beams)
            seconds += time.perf_counter() - began
            for index, output in zip(chosen, outputs, strict=True):
                self.keep(index, rows_of.translation_fields(self.examples[index], output))
            self.advance((self.passes - 1) * sum(self.rows[index].size for index in chosen))
        return seconds

    def report(self, beams: int = 1) -> Report:
        seconds = self.translate(beams) if self.task.is_seq2seq else 0.0
        indices = sorted(self.predictions)
        rows, examples = [self.predictions[i] for i in indices], [self.examples[i] for i in indices]
        decided = [r.predicted for r in rows] if self.task.is_scored_by_predict else self.decided
        metrics = self.task.metrics(Evaluation(examples, self.rows, decided, self.loss))
        return Report(
            *(self.model.info.name, self.task.name, self.name, self.count),
            *(metrics | {"loss": self.loss}, rows, self.labels(rows), self.probabilities),
            *(self.notes, seconds),
        )

    def labels(self, rows: Iterable[Prediction]) -> tuple[str, ...]:
        own = list(self.task.labels) if self.probabilities is not None else []
        if self.task.name == "tagging":
            kinds = sorted({span[2] for tag in self.task.labels for span in entity_spans([tag])})
            own = [*kinds, NO_ENTITY]
        others = {label for row in rows for label, _ in row.cells}.difference(own)
        return (*own, *sorted(others))

"""What the worker does for a run that makes a model smaller."""

import math
import random
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from viz_transformer.models import smaller
from viz_transformer.models.base import Model
from viz_transformer.models.loading import download, load
from viz_transformer.models.native import own_model
from viz_transformer.trace import Head
from viz_transformer.training.examples import Splits
from viz_transformer.training.loop import Trainer
from viz_transformer.training.runs import base_model
from viz_transformer.training.runs.job import Job
from viz_transformer.training.runs.records import Cut, Findings, Measure, Shrinking, State, Status
from viz_transformer.training.runs.storage import write_json
from viz_transformer.training.runs.training_job import Throttle, TrainingJob
from viz_transformer.training.scoring import spread
from viz_transformer.training.settings import Settings
from viz_transformer.training.shrinking import importance, measuring, sets
from viz_transformer.training.shrinking.distilling import Distiller

STAGES = 12
TRACED = 16
MEASURING_STEPS = 4  # as `compare` takes for two models


def compare(
    names: Mapping[str, str | Path], data: Splits, findings: Findings, status: Status
) -> Iterator[None]:
    """Fill in `findings.measures`, step by step. `names` has each role, the original first."""
    models = [load(name, device="cpu") for name in names.values()]
    examples, is_scored = sets.sample(data.dev), sets.answers_fit(models[0], data)
    prompts = measuring.prompts_for(models, examples)
    scores, answers = [], []
    for model in models:
        scorer = measuring.scorer_of(model, examples) if is_scored else None
        scores.append(scorer.score().metrics if scorer else {})
        status.notes = list(dict.fromkeys([*status.notes, *(scorer.notes if scorer else ())]))
        answers.append(measuring.answers(model, prompts))
        yield
    torch.set_num_threads(1)  # this process is the run's own
    typical = sorted(prompts, key=lambda prompt: len(prompt.text))[len(prompts) // 2]
    alone = measuring.milliseconds(models, typical, 1)
    yield
    batched = measuring.milliseconds(models, typical, measuring.BATCH)
    findings.scored_on, findings.answered = sets.size_of(examples), len(prompts)
    findings.tokens = len(models[0].read(*typical))
    findings.measures = [
        Measure(
            role,
            model.info.name,
            measuring.parameters_of(model),
            model.info.nbytes,
            measuring.stored_bytes(download(name)),
            alone[index],
            batched[index],
            scores[index],
            100 * fmean(map(str.__eq__, answers[0], answers[index])) if answers[0] else None,
        )
        for index, ((role, name), model) in enumerate(zip(names.items(), models, strict=True))
    ]
    yield


class MeasurementJob(Job):
    """A run that trains nothing. It can be stopped between any two of its steps."""

    def __init__(self, wish: Shrinking, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.wish, self.data, self.findings = wish, self.run.data(), self.run.findings()
        self.base = base_model.source(self.run)
        self.original = load(self.base, device="cpu")

    @abstractmethod
    def plan(self) -> tuple[int, int]:
        """The steps that are done, and those in all."""

    @abstractmethod
    def steps(self) -> Iterator[None]: ...

    def follow(self) -> State:
        status = self.status
        status.step, status.steps = self.plan()
        self.report("training")
        for _ in self.steps():
            write_json(self.run.folder / "findings.json", self.findings)
            status.step, status.seconds = status.step + 1, time.monotonic() - self.started
            status.saved_step = len(self.findings.cuts)
            self.report("training")
            if status.step < status.steps and self.must_stop():
                return "stopped"
        return self.end()

    def comparison(self) -> Iterator[None]:
        names = {"original": self.base, self.wish.method: self.run.model}
        return compare(names, self.data, self.findings, self.status)


class QuantisationJob(MeasurementJob):
    def plan(self) -> tuple[int, int]:
        return 0, 2 + MEASURING_STEPS

    def steps(self) -> Iterator[None]:
        activations = self.wish.activations
        self.save_model(lambda folder: smaller.quantise(self.original, folder, activations))
        yield
        self.trace_both()
        yield
        del self.original  # `compare` opens it anew
        yield from self.comparison()

    def trace_both(self) -> None:
        rounded = load(self.run.model, device="cpu")
        prompts = spread(measuring.prompts_for([rounded], sets.sample(self.data.dev)), TRACED)
        self.findings.moved = measuring.attention_moved(self.original, rounded, prompts)
        self.findings.traced = len(prompts)


class PruningJob(MeasurementJob):
    """Heads are ranked anew at each stage: a head may matter only once its double is gone."""

    def counts(self) -> list[int]:
        if self.wish.measured:
            return [len(cut.heads) for cut in self.wish.measured.cuts]
        most = len(importance.removable(importance.present_heads(self.original.info)))
        return sorted({self.wish.heads, *(round(most * n / STAGES) for n in range(STAGES + 1))})

    def plan(self) -> tuple[int, int]:
        if known := self.wish.measured:
            self.findings = replace(known, measures=[])
        return len(self.findings.cuts), len(self.counts()) + 1 + MEASURING_STEPS

    def steps(self) -> Iterator[None]:
        cuts = self.findings.cuts
        for count in self.counts()[len(cuts) :]:
            cuts.append(self.next_cut(cuts[-1].places if cuts else [], count))
            yield
        kept = next(cut.places for cut in cuts if len(cut.heads) == self.wish.heads)
        self.save_model(lambda folder: smaller.prune(self.original, kept, folder))
        yield
        yield from self.comparison()

    def next_cut(self, gone: list[Head], count: int) -> Cut:
        findings = self.findings
        if count:
            examples = sets.sample(self.data.train, sets.RANKING_SHARE)
            found = importance.head_importance(self.without(gone), examples)
            if not gone:
                findings.importance = [(*head, value) for head, value in found.items()]
                findings.ranked_on = sets.size_of(examples)
            gone = [*gone, *importance.least_important(found, count - len(gone))]
        # A model that writes is slow to score.
        findings.shuffles = 3 if self.data.task in ("classification", "tagging") else 1
        model = self.without(gone)
        score = self.score(model)
        at_random = [
            self.score(self.without(self.shuffled(seed)[:count])) if count else score
            for seed in range(findings.shuffles)
        ]
        return Cut(gone, measuring.parameters_of(model), score, fmean(at_random))

    def shuffled(self, seed: int) -> list[Head]:
        heads = importance.present_heads(self.original.info)
        return importance.removable(random.Random(seed).sample(heads, len(heads)))

    def without(self, heads: list[Head]) -> Model:
        return own_model(self.run.name, smaller.pruned(self.original, heads))

    def score(self, model: Model) -> float:
        metrics = measuring.scorer_of(model, sets.sample(self.data.dev)).score().metrics
        self.findings.metric = self.run.order.metric or next(iter(metrics))
        return metrics[self.findings.metric]


class DistillationJob(TrainingJob):
    """One of two students. Whichever ends last measures both beside their teacher."""

    def __init__(self, wish: Shrinking, *arguments: Any) -> None:
        self.wish = wish
        super().__init__(*arguments)
        # However long it takes: curves with points at different steps would seem to differ.
        self.scoring = Throttle(share=math.inf)

    def new_trainer(self, data: Splits, settings: Settings) -> Trainer:
        wish, order = self.wish, self.run.order
        teacher = load(self.base, device=order.device)
        trainer = Distiller(
            teacher, data, settings, wish.temperature, wish.weight, order.device, wish.answers
        )
        trainer.ask_ahead(self.must_stop)
        return trainer

    def conclude(self) -> None:
        others = {run: run.status() for run in self.run.together if run != self.run}
        if any(status.active for status in others.values()):
            return
        names = {"teacher": self.base}
        for run in reversed(self.run.together):
            if run.shrinking and (run == self.run or others[run].state == "finished"):
                names["distil" if run.shrinking.weight else "alone"] = run.model
        findings = Findings()
        for _ in compare(names, self.data, findings, self.status):
            write_json(self.run.folder / "findings.json", findings)


COURSES: dict[str, Callable[..., Job]] = {
    "prune": PruningJob,
    "quantise": QuantisationJob,
    "distil": DistillationJob,
}

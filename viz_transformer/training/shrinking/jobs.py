"""The jobs of compression runs: what the worker does to prune, quantise or distil a model."""

import math
import random
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean
from typing import Any, cast

from viz_transformer.models import smaller
from viz_transformer.models.base import Model
from viz_transformer.models.loading import load
from viz_transformer.models.native.model import NativeModel
from viz_transformer.models.text import text_model
from viz_transformer.trace import Head
from viz_transformer.training.evaluation import Evaluator, evenly_spaced
from viz_transformer.training.examples import Splits
from viz_transformer.training.loop import Trainer
from viz_transformer.training.runs.eval_sets import subsample
from viz_transformer.training.runs.job import Job
from viz_transformer.training.runs.records import RunState
from viz_transformer.training.runs.training_job import Throttle, TrainingJob
from viz_transformer.training.settings import Settings
from viz_transformer.training.shrinking import benchmark, importance, sets
from viz_transformer.training.shrinking.distilling import Distiller
from viz_transformer.training.shrinking.records import (
    RESULTS_FILE,
    CompressionConfig,
    CompressionResults,
    PruningStage,
    compression_of,
    read_results,
)

STAGES = 12
TRACED_TEXTS = 16
BENCHMARK_STEPS = 4  # as `benchmark.compare` takes for two models


class MeasurementJob(Job):
    """A job that trains nothing. It can be stopped between any two of its steps."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.config = cast(CompressionConfig, self.run.kind)
        self.data, self.results = self.run.data(), read_results(self.run)
        if earlier := self.config.earlier_results:
            self.results = replace(earlier, benchmarks=[])
        self.original = load(self.base, device="cpu")

    @abstractmethod
    def step_count(self) -> int: ...

    @abstractmethod
    def steps(self) -> Iterator[None]:
        """Yields after each step. Only the stages of pruning are not repeated after a stop."""

    def execute(self) -> RunState:
        status = self.status
        status.step, status.steps = len(self.results.stages), self.step_count()
        self.report("training")
        for _ in self.steps():
            self.run.write(RESULTS_FILE, self.results)
            status.step, status.saved_step = status.step + 1, len(self.results.stages)
            self.report("training")
            if status.step < status.steps and self.should_stop():
                return "stopped"
        return self.finish()

    def compare(self) -> Iterator[None]:
        names = {"original": self.base, self.config.method: self.run.model}
        return benchmark.compare(names, self.data, self.results, self.status)


class QuantisationJob(MeasurementJob):
    def step_count(self) -> int:
        return 2 + BENCHMARK_STEPS

    def steps(self) -> Iterator[None]:
        activations = self.config.activations
        self.save_model(lambda folder: smaller.quantise(self.original, folder, activations))
        yield
        self.trace_both()
        yield
        del self.original  # `compare` loads it again
        yield from self.compare()

    def trace_both(self) -> None:
        quantised = text_model(load(self.run.model, device="cpu"))
        prompts = evenly_spaced(
            benchmark.prompts_for([quantised], subsample(self.data.dev)), TRACED_TEXTS
        )
        self.results.attention_shift = benchmark.attention_shift(self.original, quantised, prompts)
        self.results.traced_texts = len(prompts)


class PruningJob(MeasurementJob):
    """Iterative pruning: heads are ranked at each stage, as one may matter once others are gone."""

    def head_counts(self) -> list[int]:
        if earlier := self.config.earlier_results:
            return [len(stage.heads) for stage in earlier.stages]
        most = importance.max_removable(self.original)
        return sorted({self.config.heads, *(round(most * n / STAGES) for n in range(STAGES + 1))})

    def step_count(self) -> int:
        return len(self.head_counts()) + 1 + BENCHMARK_STEPS

    def steps(self) -> Iterator[None]:
        stages = self.results.stages
        for count in self.head_counts()[len(stages) :]:
            stages.append(self.next_stage(stages[-1].heads if stages else [], count))
            yield
        heads = next(stage.heads for stage in stages if len(stage.heads) == self.config.heads)
        self.save_model(lambda folder: smaller.prune(self.original, heads, folder))
        yield
        yield from self.compare()

    def next_stage(self, removed: list[Head], count: int) -> PruningStage:
        results = self.results
        if count:
            examples = subsample(self.data.train, sets.RANKING_SHARE)
            scores = importance.head_importance(self.without(removed), examples)
            if not removed:
                results.importance = [(*head, value) for head, value in scores.items()]
                results.ranked_on = sets.size_of(examples)
            removed = [*removed, *importance.least_important(scores, count - len(removed))]
        results.random_orders = 1 if self.original.task.generates else 3  # generation is slow
        model = self.without(removed)
        score = self.score(model)
        random_scores = [
            self.score(self.without(self.random_order(seed)[:count])) if count else score
            for seed in range(results.random_orders)
        ]
        return PruningStage(removed, benchmark.parameter_count(model), score, fmean(random_scores))

    def random_order(self, seed: int) -> list[Head]:
        heads = importance.present_heads(self.original.info)
        return importance.removable(random.Random(seed).sample(heads, len(heads)))

    def without(self, heads: list[Head]) -> Model:
        return NativeModel(self.run.name, smaller.pruned_checkpoint(self.original, heads))

    def score(self, model: Model) -> float:
        metrics = Evaluator(model, subsample(self.data.dev)).score().metrics
        self.results.metric = self.run.config.metric or next(iter(metrics))
        return metrics[self.results.metric]


class DistillationJob(TrainingJob):
    """One of two students. Whichever finishes last benchmarks both beside their teacher."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        # However long it takes: curves with points at different steps would seem to differ.
        self.evaluating = Throttle(share=math.inf)

    def new_trainer(self, data: Splits, settings: Settings) -> Trainer:
        config, device = cast(CompressionConfig, self.run.kind), self.run.config.device
        teacher, weight = load(self.base, device=device), config.teacher_weight
        trainer = Distiller(
            teacher, data, settings, config.temperature, weight, device, config.labelled
        )
        trainer.cache_teacher_logits(self.should_stop)
        return trainer

    def finish(self) -> RunState:
        others = {run: run.status() for run in self.run.group if run != self.run}
        if not any(status.active for status in others.values()):
            names, results = {"teacher": self.base}, CompressionResults()
            for run in reversed(self.run.group):
                is_done = run == self.run or others[run].state == "finished"
                if is_done and (config := compression_of(run)):
                    names[config.role] = run.model
            for _ in benchmark.compare(names, self.data, results, self.status):
                self.run.write(RESULTS_FILE, results)
        return super().finish()


JOBS: dict[str, type[Job]] = {
    "prune": PruningJob,
    "quantise": QuantisationJob,
    "distil": DistillationJob,
}

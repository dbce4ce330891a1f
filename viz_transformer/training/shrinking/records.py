"""`CompressionConfig`, the kind of run that compresses a model, and the results that it saves."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from viz_transformer.strings import Message, Text
from viz_transformer.trace import Head
from viz_transformer.training.runs.records import RunConfig, RunKind
from viz_transformer.training.settings import Settings

if TYPE_CHECKING:
    from viz_transformer.training.runs.folder import Run
    from viz_transformer.training.runs.job import Job

CompressionMethod = Literal["prune", "quantise", "distil"]
RESULTS_FILE = "findings.json"


@dataclass
class PruningStage:
    """A point on the curve of a pruning run."""

    heads: list[Head]  # removed so far, in order
    parameters: int
    score: float
    random_score: float  # with as many heads removed at random

    def __post_init__(self) -> None:
        self.heads = [Head(*head) for head in self.heads]  # JSON gives lists


@dataclass(frozen=True)
class ModelBenchmark:
    role: str  # original, teacher, alone, or the method that made it
    name: str
    parameters: int
    memory_bytes: int
    file_bytes: int
    milliseconds: float
    batch_milliseconds: float
    metrics: dict[str, float]  # empty if the data has no labels or targets for this model
    agreement: float | None  # the percentage of its predictions that are the original's


@dataclass
class CompressionResults:
    """What has been measured so far."""

    stages: list[PruningStage] = field(default_factory=list)
    importance: list[tuple[str, int, int, float]] = field(default_factory=list)  # before pruning
    metric: str = ""  # of the stages
    random_orders: int = 0  # that each `random_score` is the mean of
    ranked_on: Text = ""
    attention_shift: dict[str, list[list[float]]] = field(default_factory=dict)  # by stack
    traced_texts: int = 0  # for the attention shift
    benchmarks: list[ModelBenchmark] = field(default_factory=list)  # the original first
    scored_on: Text = ""
    compared_texts: int = 0  # for the agreement
    timed_tokens: int = 0


@dataclass(frozen=True)
class CompressionConfig(RunKind):
    method: CompressionMethod
    original: str  # a name that `vt.load` knows
    heads: int = 0  # to remove from the model that is saved
    earlier_results: CompressionResults | None = None  # the curve of an earlier pruning run
    temperature: float = 1.0
    teacher_weight: float = 0.0  # 0 for the baseline, the student that trains alone
    other_student: str = ""  # the name of its run
    activations: bool = False  # whether int8 layers quantise their inputs too
    labelled: int | None = None  # how many training examples keep their label; None for all

    def job_class(self) -> "type[Job]":
        from viz_transformer.training.shrinking.jobs import JOBS

        return JOBS[self.method]

    @property
    def trains(self) -> bool:
        return self.method == "distil"

    @property
    def role(self) -> str:
        return "alone" if self.trains and not self.teacher_weight else self.method

    def base_name(self, settings: Settings) -> str:
        return self.original

    def group(self, name: str) -> list[str]:
        """The baseline trains first."""
        if not self.other_student:
            return [name]
        return [self.other_student, name] if self.teacher_weight else [name, self.other_student]

    def origin(self, config: RunConfig, model: str) -> Message:
        key = f"shrinking.origin_{self.role}"
        return Message(key, model=model, source=config.data_name, heads=self.heads)

    def latest_metrics(self, run: "Run") -> dict[str, float]:
        if self.trains:
            return super().latest_metrics(run)
        benchmarks = read_results(run).benchmarks
        return benchmarks[-1].metrics if benchmarks else {}


def compression_of(run: "Run") -> CompressionConfig | None:
    return kind if isinstance(kind := run.kind, CompressionConfig) else None


def read_results(run: "Run") -> CompressionResults:
    """Of two students, only the last to finish has benchmarked both."""
    results = (each.read(RESULTS_FILE, CompressionResults()) for each in run.group)
    return max(results, key=lambda each: len(each.benchmarks))

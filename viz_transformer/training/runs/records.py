"""The records in a run's folder: its configuration, status, history and retention scores."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from viz_transformer.strings import Message, Text
from viz_transformer.tasks import TASKS
from viz_transformer.tasks.tokenization import Messages
from viz_transformer.training.examples import Example
from viz_transformer.training.settings import Settings

if TYPE_CHECKING:
    from viz_transformer.training.runs.folder import Run
    from viz_transformer.training.runs.job import Job

FROM_SCRATCH = ("tiny", "small", "base", "bert-base", "lstm")  # importing nn's would load torch

# No worker ever writes "interrupted": it is what any active state means once the worker is gone.
RunState = Literal[
    "queued", "preparing", "training", "saving", "finished", "stopped", "failed", "interrupted"
]
# Errors that may be gone at the next try. The same data and settings would meet any other again.
TRANSIENT_ERRORS = (
    *("runs.out_of_memory", "runs.disk_full", "runs.cannot_write", "runs.crashed"),
    *("hub.unreachable", "hub.offline", "hub.gated", "hub.refused", "hub.download_failed"),
    *("hub.too_large", "hub.bad_memory_setting", "errors.no_such_device"),
    *("errors.unknown_model", "hub.no_such_folder"),  # resuming looks for the base model again
)


@dataclass(frozen=True)
class RunKind:
    """What a run does. This one trains or fine-tunes a model; a subclass does something else."""

    def job_class(self) -> "type[Job]":
        """Imported when its turn comes, so that a waiting worker does without torch."""
        from viz_transformer.training.runs.training_job import TrainingJob

        return TrainingJob

    @property
    def trains(self) -> bool:
        return True

    def base_name(self, settings: Settings) -> str:
        """The model that the run starts from. Empty for a run from scratch."""
        return "" if settings.model in FROM_SCRATCH else settings.model

    def group(self, name: str) -> list[str]:
        """The runs that start, stop and resume with the run `name`, in the order that they work."""
        return [name]

    def origin(self, config: "RunConfig", model: str) -> Message:
        """How the run's model was made from `model`, its base or preset."""
        settings = config.settings
        if settings.model in FROM_SCRATCH:
            key = "train.origin_scratch"
        elif settings.random_weights:
            key = "train.origin_twin"
        else:
            uses_lora = TASKS[config.task].prefers_lora if settings.lora is None else settings.lora
            key = "train.origin_lora" if uses_lora else "train.origin_tuned"
        return Message(key, model=model, source=config.data_name)

    def latest_metrics(self, run: "Run") -> dict[str, float]:
        latest = run.history().latest
        return latest.metrics if latest else {}


TRAINING = RunKind()


@dataclass(frozen=True)
class TwinRuns(RunKind):
    """A fine-tune and its untrained twin, the same network from random weights."""

    names: tuple[str, str]

    def group(self, name: str) -> list[str]:
        return list(self.names)


@dataclass(frozen=True)
class ProbeInput:
    """The probe: one fixed text whose attention is recorded as training goes on."""

    text: str
    target: str | None = None  # a fixed translation keeps the rows the same from step to step
    stack: str | None = None  # the one to show first
    head_score: str | None = None  # the score that finds the head to show first
    pair: str | None = None  # the second text, or a question's passage


@dataclass(frozen=True)
class RunConfig:
    """All that was asked for, besides the examples. It never changes."""

    settings: Settings
    task: str
    probe: ProbeInput
    data_name: Text = ""
    notes: list[Message] = field(default_factory=list)  # what reading the data left out
    lesson: Text = ""  # what to watch for
    metric: str | None = None  # the main one, if not the task's default
    visitor: str = ""  # a digest of who started it on a shared server; empty for the owner
    max_seconds: float | None = None
    device: str = "auto"
    holds_out: bool = True  # False: no validation set, so the training set is evaluated
    kind: RunKind = TRAINING


@dataclass(frozen=True)
class BaseModelInfo:
    """The model that a run starts from, as it was when the run was created."""

    checksum: str = ""  # of its weights; empty for a Hub id, of which a run keeps no copy
    has_weights: bool = True  # False if the copy has only its configuration and tokenizer


@dataclass
class RunStatus:
    state: RunState = "interrupted"
    pid: int = 0
    queued_at: float = 0.0
    step: int = 0
    steps: int = 0  # 0 until the worker has seen the data
    saved_step: int = 0  # of the last checkpoint
    seconds: float = 0.0  # spent so far, not counting the queue
    seconds_left: float | None = None
    device: str = ""
    threads: int = 0  # rounding depends on it, so a resumed run must use as many
    hyperparameters: dict[str, Any] = field(default_factory=dict)  # with the defaults filled in
    untrained_head: bool = False
    notes: list[Message] = field(default_factory=list)
    error: Message | None = None

    @property
    def active(self) -> bool:
        return self.state in ("queued", "preparing", "training", "saving")

    @property
    def resumable(self) -> bool:
        is_final = self.error and self.error.key not in TRANSIENT_ERRORS
        return self.state in ("stopped", "failed", "interrupted") and not is_final

    def add_notes(self, *notes: Message) -> None:
        self.notes = list(dict.fromkeys([*self.notes, *notes]))


@dataclass(frozen=True)
class TrainLog:
    """Means over the steps since the log before."""

    step: int
    loss: float
    learning_rate: float
    gradient_norm: float


@dataclass(frozen=True)
class EvalLog:
    step: int
    loss: float
    metrics: dict[str, float]


@dataclass(frozen=True)
class Sample:
    """An example of any task as strings, for a table."""

    text: str
    reference: str
    pair: str = ""
    messages: Messages = field(default_factory=list, hash=False)  # of a chat; `text` is the last

    @property
    def model_input(self) -> Any:
        return self.messages or ((self.text, self.pair) if self.pair else self.text)


@dataclass(frozen=True)
class Snapshot:
    """A step at which the probe's attention was recorded."""

    step: int
    outputs: list[str]  # one for each of the history's samples


@dataclass
class History:
    logs: list[TrainLog] = field(default_factory=list)
    evals: list[EvalLog] = field(default_factory=list)  # on part of the validation set
    snapshots: list[Snapshot] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    validation_size: int = 0
    before: EvalLog | None = None  # these two on the whole validation set
    after: EvalLog | None = None

    @property
    def latest(self) -> EvalLog | None:
        return self.after or (self.evals[-1] if self.evals else None)

    def truncate(self, step: int) -> None:
        """Drop what came after a checkpoint, since those steps will be taken again."""
        self.logs = [log for log in self.logs if log.step <= step]
        self.evals = [log for log in self.evals if log.step <= step]
        self.snapshots = [snapshot for snapshot in self.snapshots if snapshot.step <= step]
        self.after = None


@dataclass(frozen=True)
class RetentionScore:
    """A model's score on a `RetentionSet`, and its outputs for the samples."""

    score: float
    outputs: list[str]
    output_scores: list[float]  # 100 for a right output, and less the further off it is


@dataclass
class RetentionSet:
    """Examples on which a model is evaluated before and after it is fine-tuned."""

    name: Text
    examples: list[Example]  # empty where the only reference is the model's earlier output
    samples: list[Sample]
    metric: str
    before: RetentionScore
    after: RetentionScore | None = None


@dataclass
class Retention:
    new: RetentionSet | None = None  # of the training examples
    old: list[RetentionSet] = field(default_factory=list)  # of what the model could do before

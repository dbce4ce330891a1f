"""What a run's folder holds, as plain values."""

from dataclasses import dataclass, field
from typing import Any, Literal

from viz_transformer.strings import Message, Text
from viz_transformer.trace import Head
from viz_transformer.training.examples import Example, TrainingTask
from viz_transformer.training.settings import Settings

# No worker ever writes "interrupted": it is what any active state means once the worker is gone.
State = Literal[
    "queued", "preparing", "training", "saving", "finished", "stopped", "failed", "interrupted"
]
ACTIVE = ("queued", "preparing", "training", "saving")
# Problems that may be gone at the next try. The same data and settings would meet any other again.
PASSING = (
    *("runs.out_of_memory", "runs.disk_full", "runs.cannot_write", "runs.crashed"),
    *("hub.unreachable", "hub.offline", "hub.gated", "hub.refused", "hub.download_failed"),
    *("hub.too_large", "hub.bad_memory_setting", "errors.no_such_device"),
    *("errors.unknown_model", "hub.no_such_folder"),  # base_model.obstacle looks for the base anew
)
Method = Literal["prune", "quantise", "distil"]


@dataclass(frozen=True)
class Probe:
    """The text whose attention is recorded as training goes."""

    text: str
    target: str | None = None  # a fixed translation keeps the rows the same from step to step
    stack: str | None = None  # the one to show first
    sought: str | None = None  # the head score that finds the head to show first


@dataclass(frozen=True)
class Order:
    """What was asked for. It never changes."""

    settings: Settings
    task: TrainingTask
    probe: Probe
    source: Text = ""  # the name of the data
    notes: list[Message] = field(default_factory=list)  # what reading the data left out
    lesson: Text = ""  # what to watch for
    metric: str | None = None  # the one to lead with, if not the task's usual one
    visitor: str = ""  # a digest of who started it on a shared server; empty for the owner
    most_seconds: float | None = None
    device: str = "auto"
    holds_out: bool = True  # False: every example is trained on, and those are what is scored


@dataclass(frozen=True)
class Base:
    """The model that a run starts from, as it was then."""

    checksum: str = ""  # of its weights; empty for a Hub id, of which a run keeps no copy
    has_weights: bool = True  # False if the copy has only its shape and tokenizer


@dataclass
class Status:
    state: State = "interrupted"
    pid: int = 0
    queued_at: float = 0.0
    step: int = 0
    steps: int = 0  # 0 until the worker has seen the data
    saved_step: int = 0  # of the last checkpoint
    seconds: float = 0.0  # spent so far, not counting the queue
    seconds_left: float | None = None
    device: str = ""
    threads: int = 0  # sums depend on it, so a resumed run must use as many
    plan: dict[str, Any] = field(default_factory=dict)  # the settings that were left open
    untrained_head: bool = False
    notes: list[Message] = field(default_factory=list)
    problem: Message | None = None

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    @property
    def resumable(self) -> bool:
        is_final = self.problem and self.problem.key not in PASSING
        return self.state in ("stopped", "failed", "interrupted") and not is_final


@dataclass(frozen=True)
class Point:
    """Means over the steps since the point before."""

    step: int
    loss: float
    learning_rate: float
    gradient_norm: float


@dataclass(frozen=True)
class Score:
    step: int
    loss: float
    metrics: dict[str, float]


@dataclass(frozen=True)
class Sample:
    text: str
    wanted: str


@dataclass(frozen=True)
class Moment:
    """A step at which the probe's attention was recorded."""

    step: int
    outputs: list[str]  # one for each sample


@dataclass
class History:
    points: list[Point] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)  # on some of the held-out examples
    moments: list[Moment] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    held_out: int = 0
    before: Score | None = None  # these two on all of them
    after: Score | None = None

    @property
    def latest(self) -> Score | None:
        return self.after or (self.scores[-1] if self.scores else None)

    def go_back_to(self, step: int) -> None:
        """Forget what came after a checkpoint, since those steps will be taken again."""
        self.points = [point for point in self.points if point.step <= step]
        self.scores = [score for score in self.scores if score.step <= step]
        self.moments = [moment for moment in self.moments if moment.step <= step]
        self.after = None


@dataclass(frozen=True)
class Attempt:
    """A model's answers to the samples of a `Check`."""

    score: float
    outputs: list[str]
    marks: list[float]  # for each output: 100 if it is right, and less the further off it is


@dataclass
class Check:
    """The same examples, put to a model before and after it is fine-tuned."""

    source: Text
    examples: list[Example]  # empty where the only right answer known is the model's earlier one
    samples: list[Sample]
    metric: str
    before: Attempt
    after: Attempt | None = None


@dataclass
class Retention:
    learnt: Check | None = None  # on the training examples
    forgotten: list[Check] = field(default_factory=list)  # on what the model could do before


@dataclass(frozen=True)
class Cut:
    """A point on the curve of a pruning run."""

    heads: list[Head]  # removed, in order
    parameters: int
    score: float
    at_random: float  # the score without as many heads, chosen by chance

    @property
    def places(self) -> list[Head]:
        return [Head(*head) for head in self.heads]  # JSON gives lists


@dataclass(frozen=True)
class Measure:
    role: str  # original, teacher, alone, or the method that made it
    name: str
    parameters: int
    memory_bytes: int
    file_bytes: int
    milliseconds: float
    batch_milliseconds: float
    metrics: dict[str, float]  # empty if the data has no answers for this model
    agreement: float | None  # the percentage of its answers that are the original's


@dataclass
class Findings:
    """What a run that shrinks a model has measured so far."""

    cuts: list[Cut] = field(default_factory=list)
    importance: list[tuple[str, int, int, float]] = field(default_factory=list)  # before any cut
    metric: str = ""  # of the cuts
    shuffles: int = 0  # random orders
    ranked_on: Text = ""
    moved: dict[str, list[list[float]]] = field(default_factory=dict)  # stack → (layer, head)
    traced: int = 0  # texts
    measures: list[Measure] = field(default_factory=list)  # the original first
    scored_on: Text = ""
    answered: int = 0  # texts, for the agreement
    tokens: int = 0  # of the text that was timed


@dataclass(frozen=True)
class Shrinking:
    """What a run that shrinks a model was asked for, beyond its order."""

    method: Method
    original: str  # a name that `vt.load` knows
    heads: int = 0  # to remove from the model that is kept
    measured: Findings | None = None  # the curve of an earlier run
    temperature: float = 1.0
    weight: float = 0.0  # of the teacher; 0 for the student that trains alone
    twin: str = ""  # the run of the other student
    activations: bool = False  # whether int8 layers round their inputs too
    answers: int | None = None  # how many training examples keep theirs; None for all

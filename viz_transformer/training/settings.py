"""Everything that decides a training run besides its data."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from viz_transformer.errors import InputError
from viz_transformer.models.native.normalization import NORMALIZERS, Normalization

WeightsOrigin = Literal["scratch", "masked_lm", "shipped", "hub", "lora"]
SCHEDULES = ("linear", "inverse_sqrt")

LIMITS = {
    "steps": (1, 10_000_000),
    "batch_size": (1, 65_536),
    "learning_rate": (1e-9, 1e9),
    "warmup_steps": (0, 10_000_000),
    "label_smoothing": (0, 0.9),
    "clip": (0, 1e9),
    "weight_decay": (0, 10),
    "seed": (0, 2**32 - 1),
    "lora_rank": (1, 1024),
    "vocabulary_size": (0, 200_000),
    "consistency": (0, 100),
    "averaging": (0, 0.99999),
    "unknown_rate": (0, 0.9),
    "reconstruction": (0, 100),
    "unpunctuated": (0, 1),
    "entity_swaps": (0, 100),
    "back_translations": (0, 20),
    "rehearsal": (0, 100),
}
COUNTS = (
    "steps",
    "batch_size",
    "warmup_steps",
    "seed",
    "lora_rank",
    "vocabulary_size",
    "entity_swaps",
    "back_translations",
)


@dataclass(frozen=True)
class Settings:
    """Plain values, so that they fit in TOML or JSON. None means: choose for me (`completed`)."""

    model: str = "small"  # a preset or "lstm" from scratch; else a name that `vt.load` knows
    random_weights: bool = False  # only the shape and the tokenizer of that model, untrained
    lora: bool | None = None  # by default only for chat
    lora_rank: int = 16
    steps: int | None = None
    batch_size: int | None = None  # examples, or windows of running text
    learning_rate: float | None = None  # at its peak
    warmup_steps: int | None = None
    schedule: str = "linear"  # after warm-up: down to 0, or the paper's "inverse_sqrt"
    label_smoothing: float | None = None
    clip: float = 1.0  # the largest gradient norm; 0 for no limit
    weight_decay: float = 0.01
    seed: int = 0

    # For a multilingual translator, such as NLLB, in its own codes.
    source_language: str = ""
    target_language: str = ""

    # For our own networks.
    network: dict[str, Any] = field(default_factory=dict)  # changes to the preset's nn.Config
    look_ahead_mask: bool = True  # False lets the decoder see the token that it must predict
    vocabulary_size: int | None = None  # 0: characters. A trained model keeps its own if None
    source_cleaning: Normalization = "verbatim"
    target_cleaning: Normalization = "verbatim"

    # Ways to get more from little data.
    consistency: float = 0.0  # the weight of R-Drop; doubles a step's work
    averaging: float = 0.0  # keep an exponential moving average of the weights, with this decay
    unknown_rate: float = 0.0  # token dropout: the share of input tokens read as <unk>
    reconstruction: float = 0.0  # the weight of an auxiliary masked-LM loss
    unpunctuated: float = 0.0  # the share of texts that lose their closing punctuation
    entity_swaps: int = 0  # copies of each sentence with other names in it
    back_translations: int = 0  # paraphrases of each text, by way of the other language
    rehearsal: float | None = None  # the weight of staying as it was on other sentences

    def __post_init__(self) -> None:
        for name, (least, most) in LIMITS.items():
            value = getattr(self, name)
            kinds = int if name in COUNTS else (int, float)
            is_open = value is None and getattr(Settings, name) is None
            if not is_open and not (isinstance(value, kinds) and least <= value <= most):
                key = "training.bad_count" if name in COUNTS else "training.bad_number"
                raise InputError(key, name, name=name, value=value, least=least, most=most)
        choices = {
            "schedule": SCHEDULES,
            "source_cleaning": NORMALIZERS,
            "target_cleaning": NORMALIZERS,
        }
        for name, allowed in choices.items():
            if getattr(self, name) not in tuple(allowed):
                raise InputError("training.bad_choice", name, name=name, choices=", ".join(allowed))


class DefaultHyperparameters(NamedTuple):
    learning_rate: float
    at_width: int  # the widest model that this rate suits
    batch_size: int
    epochs: int
    least_steps: int
    most_steps: int


DEFAULTS: dict[WeightsOrigin, DefaultHyperparameters] = {
    "scratch": DefaultHyperparameters(3e-3, 128, 64, 20, 600, 10_000),
    # Our own masked LM with a new head: at a fine-tune's usual rate it loses to random weights.
    "masked_lm": DefaultHyperparameters(3e-3, 128, 32, 8, 150, 5_000),
    "shipped": DefaultHyperparameters(7e-4, 256, 32, 8, 150, 5_000),
    "hub": DefaultHyperparameters(2e-4, 512, 32, 3, 60, 5_000),
    "lora": DefaultHyperparameters(1e-3, 768, 32, 3, 100, 5_000),
}
# A chat model takes up a new voice within a few steps, and each of them is costly.
CHAT_DEFAULTS = DEFAULTS["lora"]._replace(batch_size=8, least_steps=24)
# A trained model that keeps its task has memorised a few examples after so many epochs, and from
# then on it only forgets.
MAX_EPOCHS = 80
FEW_EXAMPLES = 100  # of fewer, the user wants each one learnt, and a tenth would measure nothing
GENTLE_RATE = 4e-4  # enough to learn a few examples, and less is forgotten
REHEARSAL, MAX_ROWS_TO_REHEARSE = 3.0, 1000
TOKENS_PER_BATCH = 2048  # long rows get smaller batches, so that a step fits a laptop's memory


class Hyperparameters(NamedTuple):
    """The settings that may be left open, decided."""

    steps: int
    batch_size: int
    learning_rate: float
    warmup_steps: int
    label_smoothing: float
    rehearsal: float


def choose_hyperparameters(
    settings: Settings,
    start: WeightsOrigin,
    width: int,
    lengths: list[int],
    smoothing: float,
    keeps_task: bool = False,
    can_rehearse: bool = False,
    is_chat: bool = False,
) -> Hyperparameters:
    """`lengths` are those of the training rows, and `width` is the model's d_model."""
    usual = CHAT_DEFAULTS if is_chat and start == "lora" else DEFAULTS[start]
    fitting = max(4, TOKENS_PER_BATCH * len(lengths) // sum(lengths))
    batch_size = settings.batch_size or min(usual.batch_size, fitting)
    epoch, least = math.ceil(len(lengths) / batch_size), usual.least_steps
    if start == "shipped" and keeps_task:
        least = min(least, MAX_EPOCHS * epoch)
    steps = settings.steps or max(least, min(usual.most_steps, usual.epochs * epoch))
    # Wider layers sum more updates into each output, so they need smaller ones.
    rate = usual.learning_rate * min(1, usual.at_width / width) ** 1.5
    rehearsal = REHEARSAL if can_rehearse and len(lengths) < MAX_ROWS_TO_REHEARSE else 0.0
    if rehearsal and settings.rehearsal != 0 and len(lengths) < FEW_EXAMPLES:
        rate = min(rate, GENTLE_RATE)
    chosen = {name: getattr(settings, name) for name in Hyperparameters._fields}
    return Hyperparameters(steps, batch_size, rate, steps // 10, smoothing, rehearsal)._replace(
        **{name: value for name, value in chosen.items() if value is not None}
    )


def with_hyperparameters(settings: Settings, plan: Hyperparameters) -> Settings:
    return replace(settings, **plan._asdict())

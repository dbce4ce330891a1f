"""`NativeModel`: a text model made of an `nn` network and its tokenizer, from a checkpoint."""

from viz_transformer import nn
from viz_transformer.models.catalog import Script
from viz_transformer.models.info import SCORE_POINTS, Intermediates, ModelInfo
from viz_transformer.models.input_warnings import script_of
from viz_transformer.models.native.backend import NativeBackend
from viz_transformer.models.native.checkpoint import INT8_NOTE, Checkpoint
from viz_transformer.models.native.processor import NativeProcessor
from viz_transformer.models.text import TextModel
from viz_transformer.nn.int8 import is_quantised
from viz_transformer.tasks import TASKS, Task
from viz_transformer.trace import Head

STACKS = {"encoder_decoder": ("encoder", "decoder", "cross"), "language_model": ("decoder",)}
PER_HEAD_POINTS = ("q", "k", "v", "heads", "joined")
D_MODEL_POINTS = (
    *("embeddings", "positions", "input", "attention_input", "attention_output"),
    *("after_attention", "feed_forward_input", "feed_forward_output", "output", "pooled"),
    "token_types",
)


class NativeModel(TextModel):
    """It computes on whichever device the checkpoint's network is."""

    def __init__(self, name: str, checkpoint: Checkpoint) -> None:
        self.checkpoint, config = checkpoint, checkpoint.network.config
        backend, processor = components(checkpoint)
        stacks = STACKS.get(config.architecture, ("encoder",))
        info = ModelInfo(
            name,
            backend.task.name,
            dict.fromkeys(stacks, (config.layers, config.heads)),
            config.max_length,
            backend.nbytes,
            notes=(INT8_NOTE,) if is_quantised(checkpoint.network) else (),
            takes_pair=bool(config.token_types),
            mask_token=getattr(backend.task, "mask_token", ""),
            removed=tuple(Head(*head) for head in config.removed),
            scripts=source_scripts(checkpoint),
        )
        options = len(backend.task.labels) or config.vocab_size
        super().__init__(info, intermediates(config, options), backend, processor)


def components(
    checkpoint: Checkpoint, task: Task | None = None
) -> tuple[NativeBackend, NativeProcessor]:
    architecture, vocabulary = checkpoint.network.config.architecture, checkpoint.vocabulary
    task = (task or task_of(architecture)).with_settings(
        **checkpoint.text.head,
        labels=checkpoint.text.labels,
        mask_id=vocabulary.mask_id,
        vocab_size=len(vocabulary),
    )
    processor = NativeProcessor(vocabulary, checkpoint.text, architecture)
    return NativeBackend(checkpoint.network, task), processor


def task_of(architecture: str) -> Task:
    return next(task for task in TASKS.values() if task.architecture == architecture)


def intermediates(config: nn.Config, options: int) -> Intermediates:
    return Intermediates(
        (*SCORE_POINTS, "bias") if config.positions == "alibi" else SCORE_POINTS,
        dict.fromkeys(PER_HEAD_POINTS, config.heads * config.d_head)
        | dict.fromkeys(D_MODEL_POINTS, config.d_model)
        | {"feed_forward_hidden": config.d_ff},
        options,
    )


def source_scripts(checkpoint: Checkpoint) -> tuple[Script, ...]:
    """A translator's vocabulary holds both languages. Its normalization tells which is Chinese."""
    if checkpoint.text.source.startswith("chinese"):
        return ("chinese",)
    pieces = checkpoint.vocabulary.pieces()
    generates_chinese = checkpoint.text.target.startswith("chinese")
    found = {script_of(letter) for letter in set("".join(pieces)) if letter.isalpha()}
    return tuple(sorted(found - {"chinese"} if generates_chinese else found))

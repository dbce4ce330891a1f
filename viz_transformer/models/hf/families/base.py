"""What the models of photos and sound share: finding their heads, and recording a pass."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NoReturn

from torch import nn

from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.hf import attention
from viz_transformer.models.hf.families import FAMILIES
from viz_transformer.models.hf.hooks import install_hooks
from viz_transformer.models.hf.probe import use_attention
from viz_transformer.models.info import Intermediates, ModelInfo
from viz_transformer.models.recorder import Recorder
from viz_transformer.nn.hooks import HookPoint, observing
from viz_transformer.strings import Message
from viz_transformer.trace import Task, Token

PER_TOKEN = ("q", "k", "v", "heads", "input", "output")


class MediaModel(Model):
    """Its families are listed, not surveyed as text models are: one run may take gigabytes."""

    task: ClassVar[Task]
    network: Any
    pad_id = 0
    wrapped = False  # the weights are the user's, and may be trained between two calls

    def __init__(
        self, name: str, network: Any, processor: Any, notes: Sequence[Message] = ()
    ) -> None:
        """Takes `network` over: it gets our attention function and our hooks."""
        self.network, self.processor = network, processor
        config = network.config
        self.labels: Mapping[int, str] = config.id2label or {}
        found = self.attention_modules()
        attention.register()
        use_attention(network, attention.IMPLEMENTATION)
        taps: dict[nn.Module, list[HookPoint]] = {
            module: [HookPoint(stack, layer)]
            for stack, (modules, _) in found.items()
            for layer, module in enumerate(modules)
        }
        install_hooks(network, taps)
        self.info = ModelInfo(
            name,
            self.task,
            {stack: (len(modules), heads) for stack, (modules, heads) in found.items()},
            self.longest_text(),
            sum(parameter.nbytes for parameter in network.parameters()),
            config.model_type,
            notes=tuple(notes),
            inputs=FAMILIES[config.model_type],
        )
        width = getattr(config, "vision_config", config).hidden_size
        self.intermediates = Intermediates(
            ("scores", "scaled", "masked"),
            dict.fromkeys(PER_TOKEN, width),
            getattr(config, "vocab_size", len(self.labels)),
        )

    def attention_modules(self) -> dict[str, tuple[list[nn.Module], int]]:
        """stack → (its attention module in each layer, heads)"""
        body, config = self.network.base_model, self.network.config
        if not config.is_encoder_decoder:
            return {"encoder": (attention_in(body), config.num_attention_heads)}
        layers, heads = body.decoder.layers, config.decoder_attention_heads
        return {
            "encoder": (attention_in(body.encoder), config.encoder_attention_heads),
            "decoder": ([layer.self_attn for layer in layers], heads),
            "cross": ([layer.encoder_attn for layer in layers], heads),
        }

    def longest_text(self) -> int:
        """In tokens: of a caption, or of a transcript."""
        return 0

    def refuse_text(self, *arguments: Any, **options: Any) -> NoReturn:
        raise self.wrong_input("text")

    read = logits = run = refuse_text

    def tokens_of_ids(self, ids: Sequence[int]) -> list[Token]:
        self.refuse_text()

    def check_room(self, needed: int) -> None:
        if needed > (limit := self.max_trace_bytes):
            raise InputError(
                "media.trace_too_large",
                self.info.inputs[0],
                model=self.info.name,
                needed=needed / 1e6,
                limit=limit / 1e6,
            )

    def replay_size(self, longest: int) -> int:
        return 1


def attention_in(body: nn.Module) -> list[nn.Module]:
    """transformers' attention functions ask their module whether it `is_causal`."""
    found = [module for module in body.modules() if hasattr(module, "is_causal")]
    if not found:
        raise ValueError("no attention layers were found in it")
    return found


@contextmanager
def recording(recorder: Recorder) -> Iterator[None]:
    with attention.writing_into(recorder), observing(recorder.record):
        yield


def several(sources: Any, is_one: bool) -> Sequence[Any]:
    """`predict` takes a lone photo or clip as a list of one, as it does a lone text."""
    return [sources] if is_one else list(sources)

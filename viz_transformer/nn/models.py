"""Five models from the same parts. Each takes token ids, padded on the right, and gives logits."""

import math

from torch import Tensor, nn

from viz_transformer.nn.cache import KeyValueCache
from viz_transformer.nn.config import Config
from viz_transformer.nn.dropout import Dropout
from viz_transformer.nn.hooks import HookPoint
from viz_transformer.nn.masks import causal_mask, padding_mask
from viz_transformer.nn.stacks import Decoder, Encoder


class Embedding(nn.Embedding):
    """Weight tying: one matrix embeds the tokens and computes their logits (section 3.4)."""

    def scores(self, x: Tensor) -> Tensor:
        return x @ self.weight.T


class Network(nn.Module):
    """The base class: the embedding, the output projection and the masks."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.embedding = Embedding(config.vocab_size, config.d_model)
        # Times √d_model in `embed`, the entries have variance 1: about the size of the positions.
        nn.init.normal_(self.embedding.weight, std=config.d_model**-0.5)

    def embed(self, ids: Tensor) -> Tensor:
        """(batch, length) → (batch, length, d_model)"""
        return self.embedding(ids) * math.sqrt(self.config.d_model)

    def unembed(self, x: Tensor) -> Tensor:
        """(batch, length, d_model) → (batch, length, vocab)"""
        return HookPoint("decoder")("logits", self.embedding.scores(x))

    def source_mask(self, ids: Tensor) -> Tensor:
        return padding_mask(ids, self.config.pad_id)

    def target_mask(self, ids: Tensor, cache: KeyValueCache | None) -> Tensor:
        """Padding comes last, so the causal mask already hides it from every real token."""
        length = ids.size(1)
        if not self.config.look_ahead and cache is None:
            return padding_mask(ids, self.config.pad_id)
        return causal_mask(length, length + (cache.length if cache else 0), ids.device)


class EncoderDecoder(Network):
    """The paper's sequence-to-sequence model, from a source sentence to a target sentence."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.encoder = Encoder(config)
        self.decoder = Decoder(config)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """→ (batch, target length, vocab). Row t scores the token that follows target[t]."""
        return self.decode(target, self.encode(source), self.source_mask(source))

    def encode(self, source: Tensor) -> Tensor:
        return self.encoder(self.embed(source), self.source_mask(source))

    def decode(
        self,
        target: Tensor,
        memory: Tensor,
        memory_mask: Tensor,
        cache: KeyValueCache | None = None,
    ) -> Tensor:
        mask = self.target_mask(target, cache)
        return self.unembed(self.decoder(self.embed(target), mask, memory, memory_mask, cache))


class LanguageModel(Network):
    """A decoder-only model, like GPT, which predicts the next token."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.decoder = Decoder(config)

    def forward(self, ids: Tensor, cache: KeyValueCache | None = None) -> Tensor:
        """→ (batch, length, vocab). Row t scores the token that follows ids[t]."""
        mask = self.target_mask(ids, cache)
        return self.unembed(self.decoder(self.embed(ids), mask, cache=cache))


class TokenClassifier(Network):
    """An encoder-only model, with logits for each token: for tags, or a span's start and end."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.encoder = Encoder(config)
        self.head = nn.Sequential(
            Dropout(config.dropout), nn.Linear(config.d_model, config.classes)
        )

    def forward(self, ids: Tensor, type_ids: Tensor | None = None) -> Tensor:
        """→ (batch, length, classes)"""
        x = self.encoder(self.embed(ids), self.source_mask(ids), type_ids)
        return HookPoint("encoder")("logits", self.head(x))


class SequenceClassifier(Network):
    """An encoder-only model, like BERT, which labels a text from its first token, [CLS]."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.encoder = Encoder(config)
        self.pooler = nn.Sequential(nn.Linear(config.d_model, config.d_model), nn.Tanh())
        self.head = nn.Sequential(
            Dropout(config.dropout), nn.Linear(config.d_model, config.classes)
        )

    def forward(self, ids: Tensor, type_ids: Tensor | None = None) -> Tensor:
        """→ (batch, classes)"""
        x = self.encoder(self.embed(ids), self.source_mask(ids), type_ids)
        pooled = HookPoint("encoder")("pooled", self.pooler(x[:, 0]))
        return HookPoint("encoder")("logits", self.head(pooled))


class MaskedLanguageModel(Network):
    """An encoder alone, as BERT is pre-trained: predicts the tokens that [MASK] hides."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.encoder = Encoder(config)
        # Fine-tuning drops this layer, so the encoder need not specialise in predicting tokens.
        width = config.d_model
        self.head = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width))

    def forward(self, ids: Tensor, positions: Tensor | None = None) -> Tensor:
        """→ (batch, length, vocab), or (count, 1, vocab) where the mask `positions` is True"""
        x = self.encoder(self.embed(ids), self.source_mask(ids))
        x = x if positions is None else x[positions][:, None]
        return HookPoint("encoder")("logits", self.embedding.scores(self.head(x)))


def build(config: Config) -> Network:
    """A new, untrained model."""
    architectures: dict[str, type[Network]] = {
        "encoder_decoder": EncoderDecoder,
        "language_model": LanguageModel,
        "tagger": TokenClassifier,
        "masked_lm": MaskedLanguageModel,
        "span_extractor": TokenClassifier,
        "classifier": SequenceClassifier,
    }
    return architectures[config.architecture](config)

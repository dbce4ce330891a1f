"""The texts of a `Contrast`: their tokens, a start-of-text token, and where two of them differ."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import torch

from viz_transformer.decoding.settings import Settings
from viz_transformer.errors import InputError
from viz_transformer.models import limits
from viz_transformer.models.experiments.rerun import with_fast_layers
from viz_transformer.models.text import TextModel, text_and_pair
from viz_transformer.trace import Token

Input = str | tuple[str, str]  # a text, or a text and its pair

END_OF_TEXT = "<|endoftext|>"  # lies between the documents of pre-training, in GPT-2 and its heirs
MAX_TOKENS_QUOTED = 8
MAX_CORRUPTIONS_TRIED = 8


class Reading(NamedTuple):
    """What the network is given for one text."""

    text: str  # as typed, after any start-of-text token
    pair: str | None
    tokens: Sequence[Token]
    decoder_tokens: Sequence[Token] = ()

    def queries(self, stack: str) -> Sequence[Token]:
        return self.tokens if stack == "encoder" else self.decoder_tokens or self.tokens


def read(model: TextModel, given: Input, start_token: bool, field: str = "text") -> Reading:
    text, pair = text_and_pair(given)
    limits.check_text(text, field)
    if start_token and not text.startswith(start := missing_start_token(model)):
        text = start + text
    try:
        tokens = model.tokenize(text, pair)
    except InputError as error:
        error.field = field if error.field == "text" else error.field
        raise
    # BART labels a text by reading it twice: its decoder gets it again, one position later.
    first = None if model.task.generates else model.backend.decoder_start_for_labels(tokens)
    shifted = [] if first is None else [*model.processor.tokens_of_ids([first]), *tokens[:-1]]
    return Reading(text, pair or None, tokens, shifted)


def missing_start_token(model: TextModel) -> str:
    """The token that a language model's text can begin with, if its tokenizer adds none.

    Heads with nothing to do attend to the first token, so a word there is treated unlike any other.
    """
    tokenizer = getattr(model.processor, "tokenizer", None)  # our own are trained without one
    if not (tokenizer and model.task.continues_text) or model.tokenize("a")[0].special:
        return ""
    if END_OF_TEXT in tokenizer.get_added_vocab():
        return END_OF_TEXT
    return tokenizer.bos_token or tokenizer.eos_token or ""


def greedy_output(model: TextModel, tokens: Sequence[Token]) -> tuple[list[Token], list[Token]]:
    """What a translator's decoder reads, and what it predicts: the same tokens, one apart."""
    generator, greedy, source = model.generator, Settings(beams=1), tuple(t.id for t in tokens)
    output = generator.tokens_of_ids(generator.generate([source], greedy)[0])
    start = generator.tokens_of_ids(generator.rules(source, greedy).context[:1])
    return start + output[:-1], output


def common_prefix(one: Sequence[Token], other: Sequence[Token]) -> int:
    """How many tokens both begin with."""
    pairs = zip(one, other, strict=False)
    return len(list(takewhile(lambda pair: pair[0].id == pair[1].id, pairs)))


def differing_parts(one: Sequence[Token], other: Sequence[Token]) -> tuple[range, range]:
    """The positions in each text between the tokens that both begin with and both end with."""
    start = common_prefix(one, other)
    end = common_prefix(one[start:][::-1], other[start:][::-1])
    return range(start, len(one) - end), range(start, len(other) - end)


def check_comparable(model: TextModel, clean: Sequence[Token], corrupt: Sequence[Token]) -> None:
    """An activation is copied to the same position, which must mean the same in both texts."""
    parts = differing_parts(clean, corrupt)
    if len(clean) != len(corrupt):
        raise InputError(
            "heads.different_lengths",
            "corrupt",
            clean=len(clean),
            corrupt=len(corrupt),
            position=parts[0].start,
            clean_part=quoted(clean, parts[0]),
            corrupt_part=quoted(corrupt, parts[1]),
        )
    if not parts[0]:
        raise InputError("heads.same_texts", "corrupt")
    if model.task.decision_positions(clean) != model.task.decision_positions(corrupt):
        raise InputError("heads.different_masks", "corrupt", mask=model.info.mask_token)


def quoted(tokens: Sequence[Token], part: range) -> str:
    """Such as "… , [Ma | ria] gave …": the part in brackets, between its neighbours."""
    labels = [token.label for token in tokens]
    inside = labels[part.start : part.stop]
    inside = [*inside[:MAX_TOKENS_QUOTED], "…"] if inside[MAX_TOKENS_QUOTED:] else inside
    before, after = labels[: part.start][-2:], labels[part.stop :][:2]
    return " ".join([*before, f"[{' | '.join(inside)}]", *after])


@torch.inference_mode()
def suggest_corruption(model: TextModel, given: Input, start_token: bool = False) -> str | None:
    """The text with one token replaced by another of its own, so as to change the answer most.

    It is a start for someone who has typed only one text. None if no such text has as many tokens.
    """
    (text, pair), clean = text_and_pair(given), read(model, given, start_token)
    words = [t.text.strip() for t in clean.tokens if not t.special and t.text.strip().isalnum()]
    words = list(dict.fromkeys(word for word in words if word in text))
    spread = words[:: -(-len(words) // MAX_CORRUPTIONS_TRIED)] if words else []
    readings = {}
    for word, other in zip(spread, [*spread[1:], *spread[:1]], strict=True):
        before, _, after = text.rpartition(word)
        candidate = before + other + after
        try:
            reading = read(model, (candidate, pair), start_token)
            check_comparable(model, clean.tokens, reading.tokens)
        except InputError:
            continue
        readings[candidate] = reading
    shifted = greedy_output(model, clean.tokens)[0] if readings and model.task.is_seq2seq else ()
    fast = with_fast_layers(model)

    def probabilities(reading: Reading) -> torch.Tensor:
        logits = fast.logits([reading.tokens], shifted or reading.decoder_tokens)
        return logits if logits.size(-1) == 1 else model.task.log_probabilities(logits).exp()

    own = probabilities(clean)
    changes = {text: (probabilities(each) - own).abs().sum() for text, each in readings.items()}
    return max(changes, key=lambda text: changes[text].item(), default=None)

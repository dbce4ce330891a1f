"""The Heads tab's parameters, and the two texts and two answers that they lead to."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from viz_transformer.errors import InputError
from viz_transformer.explain.contrast import Contrast, find_contrast
from viz_transformer.explain.contrast_texts import check_comparable, read, suggest_corruption
from viz_transformer.explain.patching import Over, Replacement, chosen_stack
from viz_transformer.models.text import TextModel
from viz_transformer.ui.context import RequestContext

TIED_TO_TEXT = ("corrupt", "answer", "against", "decision")
MAX_TOKENS_TO_SUGGEST = 64  # a suggestion takes several passes, before anything is on screen

# For the catalog's examples: (words of the text, what replaces them in the corrupt text)
CORRUPTIONS = (
    ("store, John gave", "store, Mary gave"),
    ("我的老师。", "我的朋友。"),
    ("她把她的书", "他把她的书"),
    ("I saw him", "I saw her"),
    ("七点叫醒我", "七点提醒我"),
    ("北京大学任教", "北京郊区任教"),
    ("that is the que", "that is the qua"),
    ("capital of France", "capital of Italy"),
    ("warm, funny film that I would gladly", "cold, boring film that I would never"),
    ("not good at all", "not bad at all"),
    ("left Warsaw", "left Pierre"),
    ("Where was Marie", "When was Marie"),
    ("read the book", "read the letter"),
)


@dataclass(frozen=True)
class HeadsParams:
    corrupt: str | None = None
    answer: str | None = None
    against: str | None = None
    decision: Annotated[int, Field(ge=0)] | None = None
    start_token: bool = False
    ablation: Literal["none"] | Replacement = "none"  # with none, direct attribution is shown
    over: Over = "heads"
    stack: str | None = None


@dataclass(frozen=True)
class HeadsState:
    context: RequestContext
    options: HeadsParams
    model: TextModel
    corrupt: str  # the user's, or else the app's; empty if it has none to suggest
    problem: InputError | None  # why the corrupt text cannot be used
    contrast: Contrast  # without that text, if so
    key: tuple[Any, ...]  # all that decides the contrast

    @property
    def stack(self) -> str:
        asked = self.options.stack if self.options.stack in self.model.info.stacks else None
        return asked or chosen_stack(self.model, None, self.options.over)

    def with_pair(self, text: str) -> str | tuple[str, str]:
        return (text, self.context.pair) if self.context.pair else text


def read_state(context: RequestContext, model: TextModel) -> HeadsState:
    options, text, pair = context.read(HeadsParams), context.text, context.pair
    start = options.start_token
    clean = read(model, (text, pair), start)
    corrupt = options.corrupt or context.cached(
        model, ("corrupt", text, pair, start), lambda: default_corruption(model, text, pair, start)
    )
    problem = None
    try:
        if corrupt:
            other = read(model, (corrupt, pair), start, "corrupt")
            check_comparable(model, clean.tokens, other.tokens)
    except InputError as error:
        problem = error
    usable = (corrupt, pair) if corrupt and not problem else None
    key = ((text, pair), usable, options.answer, options.against, options.decision, start)
    contrast = context.cached(model, ("contrast", *key), lambda: find_contrast(model, *key))
    return HeadsState(context, options, model, corrupt, problem, contrast, key)


def default_corruption(model: TextModel, text: str, pair: str, start_token: bool) -> str:
    tokens = model.tokenize(text, pair)
    for words, replacement in CORRUPTIONS:
        if words in text:
            with suppress(InputError):  # another tokenizer may split them differently
                corrupt = text.replace(words, replacement)
                check_comparable(model, tokens, model.tokenize(corrupt, pair))
                return corrupt
    if len(tokens) > MAX_TOKENS_TO_SUGGEST:
        return ""
    return suggest_corruption(model, (text, pair), start_token) or ""

"""The tab's two cards: what each head adds on one text, and what it carries between two."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Any, TypeVar, get_args

import numpy as np

from viz_transformer.errors import InputError
from viz_transformer.explain.contrast_texts import differing_parts, read
from viz_transformer.explain.contributions import contributions
from viz_transformer.explain.patching import Over, ablate_heads, longest, patch
from viz_transformer.explain.result import Progress, Result
from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import (
    Block,
    Change,
    Chip,
    Chips,
    Choice,
    Figure,
    Group,
    Paragraph,
)
from viz_transformer.ui.components.sharing import call
from viz_transformer.ui.pages.explain.background import computed, offer_csv
from viz_transformer.ui.pages.explain.heads.state import HeadsParams, HeadsState
from viz_transformer.ui.server import quotas
from viz_transformer.views.builders.captions import token_label
from viz_transformer.views.builders.explain import result_pictures
from viz_transformer.views.builders.explain.contrast import number
from viz_transformer.views.specs.matrix import Matrix

Found = TypeVar("Found", bound=Result)

MAX_SUPPORTING, MAX_OPPOSING = 4, 2  # heads that are named under a grid
TOKENS_AROUND = 6  # shown on each side of the place where two texts part


def one_text_card(page: HeadsState) -> Block:
    chosen = page.options.ablation
    methods = {"none": Message("heads.method_direct")}
    methods |= {name: Message(f"heads.method_{name}") for name in ("mean", "zero")}
    blocks: list[Block] = [
        Choice("ablation", Message("heads.method"), chosen, methods, show_label=False)
    ]
    model, contrast = page.model, page.contrast
    if chosen == "none":
        parts = result_of(page, blocks, "contributions", lambda _: contributions(model, contrast))
        if parts:
            # An encoder has no direct part, and the picture says so.
            stack = "cross" if parts.cross_heads.size and page.stack != "decoder" else parts.stack
            figure = {"figure": stack} if parts.cross_heads.size else {}
            blocks += head_blocks(page, parts, stack, Message("heads.about_direct"), **figure)
            add_python(page, parts, "contributions", {}, **figure)
    else:
        work = partial(ablate_heads, model, contrast, chosen, (), page.stack)
        if falls := result_of(page, blocks, "ablation", work, chosen, page.stack):
            blocks += head_blocks(page, falls, falls.stack, Message(f"heads.about_{chosen}"))
            add_python(page, falls, "ablate_heads", {"replacement": chosen, "stack": falls.stack})
    return Group("card", blocks)


def patching_card(page: HeadsState) -> Block:
    over = page.options.over
    overs = {name: Message(f"heads.over_{name}") for name in get_args(Over)}
    blocks: list[Block] = [Choice("over", Message("heads.over"), over, overs)]
    work = partial(patch, page.model, page.contrast, over, page.stack)
    if page.problem:
        blocks += [Paragraph(page.problem.message, "error"), *parting_tokens(page)]
    elif not page.corrupt:
        blocks.append(Paragraph(Message("heads.needs_corrupt"), "notice"))
    elif shares := result_of(page, blocks, "patching", work, over, page.stack):
        if over == "heads":
            blocks += head_blocks(page, shares, shares.stack, Message("heads.about_patching"))
        else:
            opens = {**to_attention(page, shares.stack), "head": "mean", "query": None}
            picture, caption = result_pictures(shares)["patching"], Message("heads.about_positions")
            picks = ("layer", "query")
            blocks.append(Figure("patching", picture, caption, "fill", picks, clicks=[opens]))
        add_python(page, shares, "patch", {"over": over, "stack": shares.stack})
    return Group("card", blocks)


def result_of(
    page: HeadsState, blocks: list[Block], name: str, work: Callable[[Progress], Found], *key: Any
) -> Found | None:
    """Until there is one, `blocks` get the progress or the reason. The other card stays usable."""
    context, label = page.context, Message(f"heads.working_{name}")
    steps = computed(context, page.model, (name, *page.key, *key), label, work)
    try:
        tokens = longest(page.contrast.clean)
        if name != "contributions" and not context.is_owner and tokens > quotas.SWEEP_TOKENS:
            raise InputError("heads.sweep_too_long", tokens=tokens, limit=quotas.SWEEP_TOKENS)
        while True:
            blocks.append(next(steps))
    except StopIteration as end:
        if end.value:
            offer_csv(context, end.value, name)
        return end.value
    except InputError as error:
        blocks.append(Paragraph(error.message, "notice"))
        return None


def head_blocks(
    page: HeadsState, result: Result, stack: str, caption: Message, figure: str = ""
) -> list[Block]:
    """The grid, and its largest cells by name. A click on either opens that head's attention."""
    picture: Any = result_pictures(result)[figure or result.kind]
    heads, opens = page.model.info.stacks[stack][1], to_attention(page, stack)
    # The MLP has no attention, so its column opens the mean of its layer's heads.
    positions = [*range(heads), "mean"]
    picture = replace(picture, columns=replace(picture.columns, positions=positions))
    grid = Figure(result.kind, picture, caption, "fill", ("layer", "head"), clicks=[opens])
    label = Paragraph(Message("heads.leaders"), "label")
    return [grid, Group("leaders row", [label, leaders(picture, heads, opens)])]


def leaders(picture: Matrix, heads: int, opens: Change) -> Chips:
    ranked = sorted(np.ndenumerate(picture.values[:, :heads]), key=lambda cell: -cell[1])
    supporting = [cell for cell in ranked[:MAX_SUPPORTING] if cell[1] > 0]
    opposing = [cell for cell in ranked[-MAX_OPPOSING:] if cell[1] < 0]
    return Chips(
        [
            Chip(f"{layer}.{head}", number(score), change={**opens, "layer": layer, "head": head})
            for (layer, head), score in supporting + opposing
        ]
    )


def to_attention(page: HeadsState, stack: str) -> Change:
    """The Attention page on the very same tokens, with the row that gives the answer marked."""
    clean, contrast = page.contrast.clean, page.contrast
    positions = page.model.task.decision_positions(clean.tokens)
    query = positions[contrast.decision] if positions else None
    if page.model.info.task == "tagging" or (contrast.output and stack != "encoder"):
        query = contrast.decision
    own = dict.fromkeys(["view", "target", *(field.name for field in fields(HeadsParams))])
    shown = {"text": clean.text, "pair": clean.pair, "stack": stack, "query": query}
    return {**own, "page": "attention", **shown}


def parting_tokens(page: HeadsState) -> list[Block]:
    """Both texts' tokens, with those that differ marked."""
    if not page.problem or page.problem.message.key != "heads.different_lengths":
        return []
    corrupt = read(page.model, page.with_pair(page.corrupt), page.options.start_token)
    texts = page.contrast.clean.tokens, corrupt.tokens
    rows: list[Block] = []
    parts = differing_parts(*texts)
    for name, tokens, part in zip(("clean", "corrupt"), texts, parts, strict=True):
        shown = range(len(tokens))[max(0, part.start - TOKENS_AROUND) :][: 4 * TOKENS_AROUND]
        chips = [Chip(token_label(tokens[i]), str(i), style="marked" * (i in part)) for i in shown]
        rows += [Paragraph(Message(f"heads.{name}"), "label"), Chips(chips)]
    return rows


def add_python(
    page: HeadsState, result: Result, method: str, settings: dict[str, object], **saving: str
) -> None:
    """With the answers as numbers, which no default of a later version can change."""
    context, contrast, info = page.context, page.contrast, page.model.info
    if not context.python_lines:
        loaded = call("vt.load", context.model_name)
        loaded = call(f"{loaded}.in_language", *info.translates) if info.languages else loaded
        chosen: dict[str, object] = dict(zip(("answer", "against"), contrast.options, strict=False))
        chosen |= {"decision": contrast.decision} if len(contrast.decisions) > 1 else {}
        chosen |= {"start_token": True} if page.options.start_token else {}
        labels = [option.label for option in (contrast.answer, contrast.against) if option]
        context.python_lines = [
            f"model = {loaded}",
            f"text = {page.with_pair(context.text)!r}",
            f"contrast = {call('dict', **chosen)}  # {', '.join(map(repr, labels))}",
        ]
    given = ["text", repr(page.with_pair(page.corrupt))] if method == "patch" else ["text"]
    given += [f"{name}={value!r}" for name, value in settings.items()]
    saving |= {} if context.language == "en" else {"lang": context.language}
    context.python_lines += [
        f"result = model.{method}({', '.join(given)}, **contrast)",
        call("result.save", f"{result.kind}.svg", **saving),
    ]

"""The overview of all heads, with the controls that sort, rank and ablate them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from viz_transformer.analysis import heads as analysis
from viz_transformer.formatting import decimals_to_rank
from viz_transformer.strings import Message
from viz_transformer.trace import Floats, Head
from viz_transformer.ui.components.bar import reset_except
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Change,
    Chip,
    Chips,
    Choice,
    Figure,
    Group,
    Paragraph,
    Progress,
)
from viz_transformer.ui.pages.attention.compare import head_changes
from viz_transformer.ui.pages.attention.state import (
    CLEAR_MARKS,
    AttentionState,
    Effects,
    can_rank,
    format_heads,
)
from viz_transformer.ui.parameters import INPUT
from viz_transformer.ui.server.jobs import JobStatus
from viz_transformer.views.builders.captions import stack_name, token_label
from viz_transformer.views.builders.overview import HeadGrid, HeadIndex
from viz_transformer.views.text import format_number

TOP_HEADS_SHOWN = 4


class HeadRanking(NamedTuple):
    scores: Floats  # (layer, head)
    title: Message
    caption: Message


def reset_head(page: AttentionState) -> Change:
    return {**page.clear_marks, "layer": None, "head": None}


def with_top_head(page: AttentionState, order: HeadRanking | None) -> AttentionState:
    """Until the user chooses a head, a sorted overview shows its first one large."""
    linking = page.selection.query is not None and page.selection.key is not None
    if order is None or linking or page.head_is_chosen:
        return page
    scores = order.scores.copy()
    for place in page.shown.removed:
        scores[place] = float("-inf")
    layer, head = divmod(int(scores.argmax()), scores.shape[1])
    return replace(page, selection=replace(page.selection, layer=layer, head=head))


def heads_card(page: AttentionState, order: HeadRanking | None) -> Block:
    job, ranked = page.ranking, page.effects
    top = Group("row", [stack_choice(page), sort_menu(page)])
    blocks = [top, overview_figure(page, order)]
    if ranked and page.options.sort == "effect" and len(page.trace.stacks) > 1:
        blocks.append(top_heads(ranked))
    if ranked and page.options.sort == "effect" and page.model.info.inputs == ("text",):
        blocks.append(contrast_link(page))
    if job and not ranked and not job.stopped:
        blocks.append(ranking_progress(job))
    elif not (page.selection.rollout or page.model.info.weights_only):
        blocks.append(ablation_controls(page))
    return Group("card", blocks)


def stack_choice(page: AttentionState) -> Block | None:
    if len(page.trace.stacks) == 1:
        return None
    names = {stack: stack_name(stack) for stack in page.trace.stacks}
    reset = {**CLEAR_MARKS, "rollout": None}
    everywhere = ("entropy",) if page.context.media_kind else analysis.CROSS_SCORES
    if page.options.sort not in (*everywhere, "effect", "change", "layer"):
        reset["sort"] = None
    if page.context.media_kind or len(set(page.trace.shapes.values())) > 1:
        reset |= {"layer": None, "head": None}
    return Choice(
        "stack", Message("attention.stack"), page.shown.name, names, show_label=False, also=reset
    )


def sort_menu(page: AttentionState) -> Block | None:
    if page.selection.rollout:
        return None
    names = ["layer", *analysis.score_names(page.trace, page.shown.name)]
    names += ["effect"] * can_rank(page.model, page.intact)
    names += ["change"] * (head_changes(page) is not None)
    options = {name: Message(f"attention.sort_{name}") for name in names}
    chosen = sort_of(page) if sort_of(page) in options else "layer"
    return Choice("sort", Message("attention.sort"), chosen, options, "menu", also=reset_head(page))


def sort_of(page: AttentionState) -> str:
    return page.options.sort or ("change" if page.options.comparing else "layer")


def ablation_controls(page: AttentionState) -> Block:
    clicks = {mode: Message(f"attention.click_{mode}") for mode in ("select", "switch")}
    rank = Button(Message("attention.rank"), {"sort": "effect", **reset_head(page)})
    return Group(
        "row",
        [
            Choice("click", Message("attention.click"), page.options.click, clicks),
            rank if can_rank(page.model, page.intact) and not page.ranking else None,
        ],
    )


def overview_figure(page: AttentionState, order: HeadRanking | None) -> Block:
    grid, selection = head_grid(page), page.selection
    if order:
        picture, places = grid.by_score(selection, order.scores)
        notes = list(picture.notes)
        if page.is_ablating or page.trace.ablated:  # before the first click, as it takes a line
            notes.append(Message("attention.scored_intact"))
        picture, caption = replace(picture, title=order.title, notes=notes), order.caption
    else:
        picture, places = grid.by_layer(selection)
        caption = Message("attention.overview_caption")
        if lacks_repeats(page):
            picture = replace(picture, notes=[Message("attention.no_repeats")])
    choices = [place and {"layer": place[0], "head": place[1]} for place in places]
    is_ablating = page.is_ablating
    return Figure(
        "overview",
        picture,
        Message("attention.switch_caption") if is_ablating else caption,
        style="fill",
        choices=choices,
        clicks=[place and toggle_ablation(page, place) for place in places] if is_ablating else (),
        previews=True,
    )


def head_grid(page: AttentionState) -> HeadGrid:
    shown = page.shown
    key = ("grid", shown.thumbnail_query(page.selection))
    return page.context.cached(shown, key, lambda: HeadGrid.of(page.trace, shown, page.selection))


def head_ranking(page: AttentionState) -> HeadRanking | None:
    """What the heads are sorted by: two marked tokens, or else the score in the menu."""
    if page.selection.rollout:
        return None
    (query, key), sort = page.shown.marked(page.selection), sort_of(page)
    # Ablation may change generated rows. It then clears the marks, so their order would not last.
    if query is not None and key is not None and (page.has_fixed_tokens or not page.is_ablating):
        stack = (page.shown_intact if page.has_fixed_tokens else page.shown_weights).stack
        tokens = {"query": token_label(stack.queries[query]), "key": token_label(stack.keys[key])}
        title = Message("attention.linking", **tokens)
        return HeadRanking(stack.weights[:, :, query, key], title, Message("attention.about_link"))
    if sort == "effect" and page.effects:
        scores = ablation_scores(page, page.effects)
    elif sort == "change" and (changes := head_changes(page)) is not None:
        scores = changes
    elif sort in ("layer", "effect", "change") or lacks_repeats(page):
        return None
    else:
        name = page.shown.name
        scores = page.context.cached(
            page.intact, (name, sort), lambda: analysis.checked_scores(page.intact, name, sort)
        )
    area = "attention" if page.is_text or sort == "effect" else "overlay"
    return HeadRanking(scores, Message(f"attention.sort_{sort}"), Message(f"{area}.about_{sort}"))


def lacks_repeats(page: AttentionState) -> bool:
    """Whether the chosen score needs a repeated token, and the text has none."""
    stack = page.intact.stack(page.shown.name)
    return page.options.sort in analysis.NEEDS_REPEATS and not analysis.duplicates(stack).any()


def toggle_ablation(page: AttentionState, place: HeadIndex) -> Change | None:
    """Ablates the head, or restores it if it is ablated."""
    layer, head = place
    if layer == "mean" or head == "mean" or place in page.shown.removed:
        return None
    off = set(page.trace.ablated) ^ {Head(page.shown.name, layer, head)}
    unmark = {} if page.has_fixed_tokens else page.clear_marks
    return {"layer": layer, "head": head, "off": format_heads(off), **unmark}


def ablation_scores(page: AttentionState, effects: Effects) -> Floats:
    """(layer, head) for the stack on screen: how far the answer's log-probability falls."""
    falls = np.zeros(page.intact.shapes[page.shown.name], np.float32)
    for stack, layer, head, change in effects:
        if stack == page.shown.name:
            falls[layer, head] = -change
    return falls


def ranking_progress(job: JobStatus[Effects]) -> Block:
    done, total = job.progress or (0, 0)
    label = Message("attention.ranking", done=done, total=total or "…")
    stop = Button(Message("attention.stop"), {"sort": None}, action="stop ranking")
    return Group("row", [Progress(label, done / total if total else None), stop])


def top_heads(effects: Effects) -> Block:
    """The overview shows one stack, and these few show which of the stacks matters most."""
    decimals = decimals_to_rank(change for *_, change in effects[:TOP_HEADS_SHOWN])
    chips = [
        Chip(
            Message("attention.leader", stack=stack_name(stack), layer=layer, head=head),
            format_number(-change, f".{decimals}f"),
            change={"stack": stack, "layer": layer, "head": head, **CLEAR_MARKS},
        )
        for stack, layer, head, change in effects[:TOP_HEADS_SHOWN]
    ]
    return Group("row", [Paragraph(Message("attention.leaders"), "label"), Chips(chips)])


def contrast_link(page: AttentionState) -> Block:
    to_heads = {**reset_except(page.context, *INPUT), "page": "explain", "view": "heads"}
    hint = Paragraph(Message("attention.about_contrast"), "hint")
    return Group("contrast row", [hint, Button(Message("attention.to_contrast"), to_heads)])

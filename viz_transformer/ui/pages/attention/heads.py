"""The overview, with the means to find a head and to switch it off."""

from dataclasses import replace

from viz_transformer.analysis import heads as analysis
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Floats, Head
from viz_transformer.ui.blocks import Block, Button, Change, Choice, Figure, Group
from viz_transformer.ui.pages.attention import effects
from viz_transformer.ui.pages.attention.state import Page, format_heads
from viz_transformer.views.attention import token_label
from viz_transformer.views.overview import BADGES, HeadGrid, Place


def heads_card(page: Page) -> Block:
    job = effects.effects_job(page)
    ranked = job.result(patience=0.2 if page.visit.action else 0) if job else None
    blocks = [stack_choice(page), overview_figure(page, ranked)]
    if ranked and page.options.sort == "effect" and len(page.trace.stacks) > 1:
        blocks.append(effects.leaders(ranked))
    if job and not ranked and not job.stopped:
        blocks.append(effects.ranking_progress(job))
    elif not page.selection.rollout:
        blocks.append(tools(page, bool(ranked)))
    return Group("card", blocks)


def stack_choice(page: Page) -> Block | None:
    if len(page.trace.stacks) == 1:
        return None
    names = {stack: effects.stack_name(stack) for stack in page.trace.stacks}
    forget = dict.fromkeys(["query", "key", "rollout"])
    if page.options.sort not in (*analysis.CROSS_SCORES, "effect"):
        forget["sort"] = None
    if len(set(page.trace.shapes.values())) > 1:
        forget |= {"layer": None, "head": None}
    return Choice("stack", Message("attention.stack"), page.shown.name, names, also=forget)


def tools(page: Page, is_ranked: bool) -> Block:
    orders = ["layer", *analysis.scores_for(page.shown.name), *(["effect"] * is_ranked)]
    options = {order: Message(f"attention.sort_{order}") for order in orders}
    order = page.options.sort if page.options.sort in options else "layer"
    unlink = {"query": None, "key": None}
    blocks: list[Block] = [
        Choice("sort", Message("attention.sort"), order, options, "menu", also=unlink)
    ]
    if not page.model.info.weights_only:
        clicks = {mode: Message(f"attention.click_{mode}") for mode in ("select", "switch")}
        blocks.append(Choice("click", Message("attention.click"), page.options.click, clicks))
        if page.intact.answer and not is_ranked:
            blocks.append(Button(Message("attention.rank"), {"sort": "effect", **unlink}, "rank"))
    return Group("row", blocks)


def overview_figure(page: Page, ranked: effects.Effects | None) -> Block:
    grid, selection = head_grid(page), page.selection
    ordering = None if selection.rollout else scores_and_title(page, ranked)
    if ordering:
        scores, title, caption = ordering
        picture, places = grid.by_score(selection, scores)
    else:
        picture, places = grid.by_layer(selection)
        layers, heads = page.trace.shapes[page.shown.name]
        title = Message("attention.all_heads", heads=layers * heads)
        if selection.rollout:
            title = Message("attention.all_depths")
        caption = Message("attention.overview_caption")
        if lacks_repeats(page):
            picture = replace(picture, notes=[Message("attention.no_repeats")])
    choices = [place and {"layer": place[0], "head": place[1]} for place in places]
    switching = page.options.click == "switch" and not selection.rollout
    return Figure(
        "overview",
        replace(picture, title=title, legend=badge_legend(grid)),
        Message("attention.switch_caption") if switching else caption,
        style="fill",
        choices=choices,
        clicks=[place and switch(page, place) for place in places] if switching else (),
        previews=True,
    )


def head_grid(page: Page) -> HeadGrid:
    def make() -> HeadGrid:
        # From the model's own tokens, so that hiding or merging changes no badge.
        stack, name = page.trace.stack(page.shown.name), page.shown.name
        badges = {} if page.selection.rollout else analysis.badges(stack, name)
        return HeadGrid.of(page.shown, page.selection, badges)

    return page.visit.derive(page.shown, "grid", make)


def scores_and_title(
    page: Page, ranked: effects.Effects | None
) -> tuple[Floats, Message, Message] | None:
    """What the heads are sorted by, and the title and caption that say so."""
    query, key, sort = page.selection.query, page.selection.key, page.options.sort
    if query is not None and key is not None:
        stack = page.shown.stack
        tokens = {"query": token_label(stack.queries[query]), "key": token_label(stack.keys[key])}
        title = Message("attention.linking", **tokens)
        return stack.weights[:, :, query, key], title, Message("attention.about_link")
    if sort == "effect" and ranked:
        scores = effects.harm(page, ranked)
    elif sort in (None, "layer", "effect") or lacks_repeats(page):
        return None
    else:
        name = page.shown.name
        scores = page.visit.derive(
            page.trace, (name, sort), lambda: analysis.checked_scores(page.trace, name, str(sort))
        )
    return scores, Message(f"attention.sort_{sort}"), Message(f"attention.about_{sort}")


def lacks_repeats(page: Page) -> bool:
    """Whether the chosen score needs a repeated token, and the text has none."""
    stack = page.trace.stack(page.shown.name)
    return page.options.sort in analysis.NEEDS_REPEATS and not analysis.duplicates(stack).any()


def badge_legend(grid: HeadGrid) -> list[tuple[str, Text]]:
    present = set(grid.badges.values())
    return [
        (sign, Message(f"attention.sort_{name}"))
        for name, sign in BADGES.items()
        if name in present
    ]


def switch(page: Page, place: Place) -> Change | None:
    """Off if it is on, and on if it is off."""
    layer, head = place
    if layer == "mean" or head == "mean":
        return None
    off = set(page.trace.ablated) ^ {Head(page.shown.name, layer, head)}
    return {"layer": layer, "head": head, "off": format_heads(off), "query": None, "key": None}

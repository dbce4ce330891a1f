"""The attention that produced the selected token, on that very hypothesis."""

from dataclasses import replace

from viz_transformer.decoding.rules import Ids
from viz_transformer.decoding.settings import MAX_NEW_TOKENS
from viz_transformer.errors import InputError
from viz_transformer.strings import Message, Text
from viz_transformer.trace import Trace
from viz_transformer.ui.components.blocks import Block, Button, Choice, Figure, Group, Paragraph
from viz_transformer.ui.pages.decoding.state import RESET_TREE, DecodingState
from viz_transformer.views.builders.attention import StackView
from viz_transformer.views.builders.captions import stack_title
from viz_transformer.views.builders.selection import Selection
from viz_transformer.views.specs.matrix import Matrix

STACKS = ("cross", "decoder")
MORE_TOKENS = 20  # when continuing from the length limit


def node_card(page: DecodingState) -> Block:
    ids = page.node.ids
    title = Message("decoding.node_title", token=page.result.tree.labels[ids])
    header = Group("row", [Paragraph(title, "heading"), continue_button(page, ids)])
    try:
        body = attention_blocks(page, ids)
    except InputError as error:  # a trace may be too large, and the search is still worth seeing
        reset = Button(Message("decoding.reset_head"), dict.fromkeys(["stack", "layer", "head"]))
        body = [Paragraph(error.message, "error"), reset]
    return Group("node-card card", [header, *body])


def continue_button(page: DecodingState, ids: Ids) -> Block:
    change = {**RESET_TREE, "forced": ".".join(map(str, ids)), "prefix": None}
    limit = page.result.settings.max_new_tokens
    if limit and len(ids) >= limit:
        change["max_new_tokens"] = min(limit + MORE_TOKENS, MAX_NEW_TOKENS)
    at_end = ids[-1] in page.result.tree.eos_ids
    return Button(Message("decoding.continue"), change, style="primary end", disabled=at_end)


def node_view(page: DecodingState, ids: Ids, stack: str) -> StackView:
    """A trace whose last row predicts the last of `ids`."""
    if audio := page.context.media_file:
        return audio_node_view(page, audio.id, ids, stack)
    # An encoder-decoder's trace predicts its whole target. A language model's predicts one more.
    target = ids if page.model.task.is_seq2seq else ids[:-1]
    trace = page.context.trace(page.model, page.result.text, target=target)
    return page.context.stack_view(trace, Selection(stack))


def audio_node_view(page: DecodingState, audio_id: str, ids: Ids, stack: str) -> StackView:
    """Without the encoder's weights, which are a hundred times the rest and are not shown here."""

    def run() -> Trace:
        trace = page.model.trace(target=ids, **page.context.media_inputs())
        return replace(trace, by_stack={name: trace.stack(name) for name in STACKS})

    trace = page.context.cached(page.model, (audio_id, ids), run)
    return page.context.stack_view(trace, Selection(stack))


def whole_output(page: DecodingState, ids: Ids) -> Ids:
    """One that begins with `ids`, if there is one: its trace then serves all of its nodes."""
    outputs = (tuple(each.ids) for each in (*page.result.beams, *page.result.outputs.values()))
    return next((output for output in outputs if output[: len(ids)] == ids), ids)


def attention_blocks(page: DecodingState, ids: Ids) -> list[Block]:
    stacks = [name for name in STACKS if name in page.model.info.stacks]
    asked = page.context.read(Selection)
    if asked.stack not in (None, *stacks):  # the encoder, as left by another page
        asked = Selection()
    stack = asked.stack or stacks[0]
    selection = Selection(stack, asked.layer, asked.head).within(page.model.info.stacks, stack)
    if stack == "decoder" and (asked.layer, asked.head) == (None, None):
        selection = replace(selection, layer="mean")  # no one head suits every node
    # The app chooses its head on the best beam, so that it stays put from node to node.
    selection = node_view(page, tuple(page.result.beams[0].ids), stack).resolve(selection)
    if (asked.layer, asked.head) == (None, None):  # and in the address, from search to search
        page.context.update_address(stack=stack, layer=selection.layer, head=selection.head)
    generated = whole_output(page, ids) if page.context.media_file and stack == "cross" else ids
    shown = node_view(page, generated, stack)
    if stack == "cross":
        # Counted from the end, since a prompt's rows may come first.
        row = len(shown.stack.queries) - 1 - (len(generated) - len(ids))
        picture = shown.picture(replace(selection, query=row))
    else:
        picture = last_row(shown.matrix(replace(selection, view="text", boost=True)))
    caption = Message(f"decoding.read_{stack}", token=page.result.tree.labels[ids])
    page.context.drawn = len(shown.stack.keys)
    return [head_menus(page, selection, stacks), Figure("node", picture, caption)]


def last_row(matrix: Matrix) -> Matrix:
    rows = matrix.rows.take([len(matrix.values) - 1])
    mask = None if matrix.mask is None else matrix.mask[-1:]  # it hatches a pruned head
    return replace(matrix, values=matrix.values[-1:], mask=mask, rows=rows, row=0)


def head_menus(page: DecodingState, selection: Selection, stacks: list[str]) -> Block:
    stack = selection.stack or stacks[0]
    place = {"stack": stack, "layer": selection.layer, "head": selection.head}
    titles = {name: stack_title(name) for name in stacks}
    label, reset = Message("decoding.stack"), {"layer": None, "head": None}
    menus: list[Block | None] = [
        Choice("stack", label, stack, titles, show_label=False, also=reset) if stacks[1:] else None
    ]
    for name, count in zip(("layer", "head"), page.model.info.stacks[stack], strict=True):
        options: dict[str, Text] = {str(index): str(index) for index in range(count)}
        options["mean"] = Message("decoding.mean")
        if name == "layer" or selection.layer != "mean":
            label = Message(f"decoding.{name}")
            menus.append(Choice(name, label, place[name], options, "menu", also=place))
    return Group("row", menus)

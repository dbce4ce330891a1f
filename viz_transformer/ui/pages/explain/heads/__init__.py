"""The Heads tab: which heads and MLPs make the model prefer one answer to another."""

from collections.abc import Iterator

from viz_transformer.errors import InputError
from viz_transformer.explain.contrast_texts import missing_start_token
from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import Block, Choice, Group, TextField, Toggle
from viz_transformer.ui.components.experiments import not_applicable_card
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.explain.heads.cards import one_text_card, patching_card
from viz_transformer.ui.pages.explain.heads.state import TIED_TO_TEXT, HeadsState, read_state
from viz_transformer.views.builders.captions import stack_name

__all__ = ["TIED_TO_TEXT", "render"]


def render(context: RequestContext) -> Iterator[Block]:
    if context.media_kind:
        yield not_applicable_card(context, Message("heads.only_text"))
        return
    model = context.text_model()
    try:
        model.check_has_answer()
        model.check_takes_hooks()
    except InputError as error:
        yield not_applicable_card(context, error.message)
        return
    page = read_state(context, model)
    yield contrast_row(page)
    yield Group("circuit panels", [one_text_card(page), patching_card(page)])


def contrast_row(page: HeadsState) -> Block:
    """An empty field shows what the model chose."""
    options, contrast = page.options, page.contrast
    against = contrast.against.label if contrast.against else "–"
    start, hint = missing_start_token(page.model), Message("heads.corrupt_placeholder")
    start_label = Message("heads.start_token", token=start)
    return Group(
        "contrast dials row",
        [
            TextField("answer", Message("heads.why"), options.answer, contrast.answer.label),
            TextField("against", Message("heads.and_not"), options.against, against),
            decision_menu(page),
            stack_choice(page),
            Toggle("start_token", start_label, options.start_token) if start else None,
            TextField("corrupt", Message("heads.corrupt"), page.corrupt, hint),
        ],
    )


def decision_menu(page: HeadsState) -> Block | None:
    names = page.contrast.decisions
    if len(names) == 1:
        return None
    numbered = {str(i): Message("heads.numbered", number=i, name=n) for i, n in enumerate(names)}
    label, reset = Message("heads.decision"), {"answer": None, "against": None}
    return Choice("decision", label, page.contrast.decision, numbered, "menu", also=reset)


def stack_choice(page: HeadsState) -> Block | None:
    if len(stacks := page.model.info.stacks) == 1:
        return None
    names = {stack: stack_name(stack) for stack in stacks}
    return Choice("stack", Message("attention.stack"), page.stack, names, show_label=False)

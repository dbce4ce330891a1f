"""The tab for a whole file: where the model goes wrong, and what its heads do over many rows."""

from collections.abc import Iterator

from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import Block, Choice, Group, Paragraph
from viz_transformer.ui.components.experiments import not_applicable_card
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.explain.file import head_scores, predictions
from viz_transformer.ui.pages.explain.file.source import FileParams, chosen_source

TIED_TO_TEXT: tuple[str, ...] = ()


def render(context: RequestContext) -> Iterator[Block]:
    if context.media_kind:
        yield not_applicable_card(context, Message("report.text_only", model=context.model_name))
        return
    model, params = context.text_model(), context.read(FileParams)
    source = chosen_source(context, model)
    # A user's own file is tried in any case, so that the error can say what does not fit.
    can_score = model.task.has_answer and not (source.is_builtin and not source.fits(model))
    part = params.part if can_score else "heads"
    parts = {name: Message(f"report.part_{name}") for name in ("predictions", "heads")}
    switch = Choice("part", Message("report.parts"), part, parts, show_label=False)
    yield Group("file-source card", source.blocks(switch if can_score else None))
    if source.data is None:
        return
    if not can_score:
        key = "report.only_heads" if model.task.has_answer else "report.no_answers"
        yield Paragraph(Message(key, model=model.info.name), "notice")
    yield from (head_scores if part == "heads" else predictions).render(context, model, source)

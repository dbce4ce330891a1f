"""The page of one run, while it trains and after."""

from collections.abc import Iterator

from viz_transformer.errors import InputError
from viz_transformer.strings import Message
from viz_transformer.training.runs import messages, untrained_baseline
from viz_transformer.training.runs.folder import Run, readable_runs
from viz_transformer.training.runs.records import History, RunStatus
from viz_transformer.training.shrinking.records import compression_of
from viz_transformer.ui.components.blocks import Block, Button, Fold, Group, Paragraph
from viz_transformer.ui.components.runs import curves
from viz_transformer.ui.components.runs.cards import (
    address_of,
    back_button,
    delete_menu,
    error_line,
    model_buttons,
    run_buttons,
    state_line,
)
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.pages.train import before_after, pretraining
from viz_transformer.ui.pages.train.replay import Replay, replay_card, samples_card

MAX_OVERLAID = 7  # with the run itself, as many as there are colours


def run_page(context: RequestContext, name: str) -> Iterator[Block]:
    run = context.run_owner.find(name)
    try:
        _, status, history = run.config, run.status(), run.history()
    except InputError as error:
        row = Group("row", [back_button(), delete_menu(context, run)])
        yield Group("card", [Paragraph(error.message, "error"), row])
        return
    yield summary_card(context, run, status, history)
    if compression_of(run):
        yield Group("row", [Button(Message("shrinking.see_findings"), address_of(context, run))])
    if card := pretraining.twins_card(context, run) or pretraining.offer_card(context, run, status):
        yield card
    if history.evals:
        yield from progress_blocks(context, run, status, history)
    elif status.active and run.kind.trains:
        yield Paragraph(Message("train.nothing_yet"), "notice")
    if details := details_card(run, status):
        yield details


def progress_blocks(
    context: RequestContext, run: Run, status: RunStatus, history: History
) -> Iterator[Block]:
    histories = {run: history} | {other: other.history() for other in overlaid(context, run)}
    replay = Replay.of(context, run, history) if history.snapshots else None
    main = Group("curves card", [*curves.loss_figures(histories), curves.metric_figure(histories)])
    yield Group(
        "watch overlaid" if len(histories) > 1 else "watch",
        [main, replay_card(replay) if replay else None],
    )
    if retention := before_after.retention_card(run):  # not above: it must not push the slider away
        yield retention
    scores = before_after.scores_card(run, status, history)
    yield Group("results", [scores, samples_card(replay) if replay else None])
    if replay and len(history.snapshots) > 1 and not status.active:
        yield before_after.change_card(replay)
    yield Group("optimizer card", [Group("columns", curves.optimizer_figures(histories))])


def summary_card(context: RequestContext, run: Run, status: RunStatus, history: History) -> Block:
    tools = [
        *model_buttons(context, run),
        overlay_menu(context, run),
        *run_buttons(context, run, status),
    ]
    title = [
        back_button(),
        Paragraph(run.name, "large"),
        Paragraph(messages.description(run), "hint"),
    ]
    return Group(
        "summary card",
        [
            Group("row", [*title, Group("row end", tools)]),
            None if untrained_baseline.twins_of(run) else state_line(context, run, status, history),
            error_line(context, run, status),
            Paragraph(run.config.lesson, "hint") if run.config.lesson else None,
        ],
    )


def comparable(context: RequestContext, run: Run) -> list[Run]:
    others = (other for other in readable_runs() if other != run and other.kind.trains)
    return list(filter(context.run_owner.may_see, others))


def overlaid(context: RequestContext, run: Run) -> list[Run]:
    """A run that was deleted, or is someone else's, is simply not drawn. A twin always is."""
    names = context.parameters.get("overlay", "").split(",")[-MAX_OVERLAID:]
    names = [*(twin.name for twin in untrained_baseline.twins_of(run)), *names]
    others = {other.name: other for other in comparable(context, run)} if any(names) else {}
    return [others[name] for name in dict.fromkeys(names) if name in others][:MAX_OVERLAID]


def overlay_menu(context: RequestContext, run: Run) -> Block | None:
    shown = [other.name for other in overlaid(context, run)]
    items = []
    for other in comparable(context, run):
        is_shown = other.name in shown
        names = [name for name in shown if name != other.name] + [other.name] * (not is_shown)
        style = "item selected" if is_shown else "item"
        change = {"overlay": ",".join(names) or None}
        items.append(Button(other.name, change, style=style, detail=messages.description(other)))
    return Fold(Message("train.overlay"), items, popup=True, style="overlay end") if items else None


def details_card(run: Run, status: RunStatus) -> Block | None:
    blocks = [Paragraph(note, "remark") for note in (*run.config.notes, *status.notes)]
    if used := messages.hyperparameters(run, status):
        blocks.append(Paragraph(used, "hint"))
    return Group("card", blocks) if blocks else None
